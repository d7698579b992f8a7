"""Every recorded setting is compared, unless it is known to be harmless."""

import json

import pytest

from evalrepro.checks.diff import diff
from evalrepro.runs.settings import SettingKeys
from tests.support import outside_runs as runs
from tests.support.lm_eval_logs import Log
from tests.support.pairs import compared, fields, sums_run

SCORER = 'def process_results(doc, results):\n    return {"exact_match": float(results[0] == doc["answer"])}\n'
KEY = "sk-abcdefghij0123456789"


def lm_eval(folder, arguments="", model="org/model", top=None, **config):
    log = Log().add_generation(**config)
    given = f"pretrained={model},{arguments}" if isinstance(arguments, str) else {"pretrained": model, **arguments}
    log.results["config"] |= {"model_args": given, "model_sha": model.encode().hex().ljust(40, "0")}
    log.results |= top or {}
    return log.write(folder)


def inspect(folder, *steps, config=None, **spec):
    log = runs.healthy_inspect_log()
    log["plan"]["steps"] += [{"solver": name, "params": params} for name, params in steps]
    log["plan"]["config"] |= config or {}
    log["eval"] |= spec
    return runs.write_json(folder / "log.json", log)


def helm(folder, **adapter):
    scored = [(runs.helm_request("id1", " Paris", "Paris"), {"exact_match": 1})]
    return runs.write_helm(folder, scored, [runs.helm_stat("exact_match", 1)], **adapter)


def lighteval(folder, **model):
    results, _ = runs.healthy_lighteval(folder)
    runs.edit_json(results, lambda document: document["config_general"].update(model_config=model))
    return results


def both(tmp_path, write, a, b):
    return [write(tmp_path / name, *each.pop("steps", ()), **each) for name, each in (("a", dict(a)), ("b", dict(b)))]


DRIFT = {
    "settings.model_args.steps": (lm_eval, {"arguments": "steps=8"}, {"arguments": "steps=9"}),
    "settings.model_args.enable_thinking": (lm_eval, {}, {"arguments": "enable_thinking=False", "model": "org/other"}),
    "settings.model_args.stats_path": (lm_eval, {"arguments": "stats_path=a/x"}, {"arguments": "stats_path=a/y"}),
    "settings.model_args.ends": (lm_eval, {"arguments": "ends=[1,2]"}, {"arguments": "ends=[1,3]"}),
    "settings.task.metadata.lengths": (lm_eval, {"metadata": {"lengths": [4096]}}, {"metadata": {"lengths": [512]}}),
    "model.tokenizer": (lm_eval, {"arguments": "tokenizer=a"}, {"arguments": "tokenizer=b"}),
    "model.context_window": (lm_eval, {"top": {"max_length": 512}}, {"top": {"max_length": 2048}}),
    "version": (lm_eval, {}, {"top": {"versions": {"sums": 2.0}}}),
    "parser": (lm_eval, {"process_results": SCORER}, {"process_results": SCORER.replace("==", "in")}),
    "settings.plan.steps": (inspect, {}, {"steps": [("use_tools", {"tools": [{"name": "bash"}]})]}),
    "settings.task_args.hints": (inspect, {"task_args": {"hints": 1}}, {"task_args": {"hints": 2}}),
    "settings.sandbox.type": (inspect, {}, {"sandbox": {"type": "docker"}}),
    "decoding.reasoning_effort": (inspect, {}, {"config": {"reasoning_effort": "high"}}),
    "decoding.max_tokens": (inspect, {}, {"config": {"max_tokens": 5}}),
    "decoding.num_outputs": (helm, {}, {"num_outputs": 5}),
    "decoding.repetition_penalty": (lighteval, {}, {"generation_parameters": {"repetition_penalty": 1.2}}),
}
HARMLESS = {
    "paths and devices": (lm_eval, {"arguments": "cache_dir=/a,device=cpu"}, {"arguments": "batch_size=2,seed=3"}),
    "one file elsewhere": (lm_eval, {"arguments": "stats_path=a/x"}, {"arguments": "stats_path=C:\\b\\x"}),
    "text or typed": (lm_eval, {"arguments": "steps=8,fast=True"}, {"arguments": {"steps": 8, "fast": True}}),
    "a copy in the task": (lm_eval, {"arguments": "steps=8"}, {"arguments": "steps=8", "metadata": {"steps": 8}}),
    "a key": (lm_eval, {"arguments": f"api_key={KEY}"}, {}),
    "another model's own": (lm_eval, {"top": {"eot_token_id": 1}}, {"top": {"eot_token_id": 2}, "model": "org/other"}),
    "one scorer's source": (lm_eval, {"process_results": SCORER}, {"process_results": SCORER, "model": "org/other"}),
    "retries": (inspect, {"run_id": "a"}, {"run_id": "b", "config": {"max_connections": 3, "seed": None}}),
    "sampling when greedy": (inspect, {}, {"config": {"top_p": 0.5}}),
    "a default that is logged": (helm, {}, {"num_trials": 1, "multi_label": False}),
    "null": (lighteval, {}, {"generation_parameters": {"min_p": None}, "cache_dir": "~"}),
}


@pytest.mark.parametrize("field", DRIFT)
def test_a_setting_that_differs_is_named_until_it_is_varied(tmp_path, field):
    a, b = both(tmp_path, *DRIFT[field])
    for pair in ((a, b), (b, a)):
        report = diff(*pair)
        assert (report.comparable, len(report.drift), field in fields(report)) == (False, 1, True)
    assert diff(a, b, vary=[field]).comparable is diff(a, a).comparable is not False


@pytest.mark.parametrize("case", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_setting_is_let_through(tmp_path, case):
    a, b = both(tmp_path, *case)
    assert diff(a, b).comparable is (None if case[0] is lighteval else True)  # that sample holds no prompts


def test_varying_one_setting_excuses_no_other(tmp_path):
    pair = lm_eval(tmp_path / "a", "steps=8,block=1,same=1"), lm_eval(tmp_path / "b", "steps=9,block=2,same=1")
    verdicts = {name: diff(*pair, vary=[name]).comparable for name in ("steps", "same", "model", "steps,block")}
    assert verdicts == {"steps": False, "same": False, "model": False, "steps,block": True}
    assert diff(*pair, vary=["model_args"]).comparable and diff(*pair, vary=["settings"]).comparable


def test_keys_within_a_setting_are_hidden(tmp_path):
    a, b = (
        lm_eval(tmp_path / "a"),
        lm_eval(tmp_path / "b", {"proxy": f"https://me:{KEY}@host", "extra": [{"token": "t0p"}]}),
    )
    text = json.dumps(diff(a, b).to_dict())
    assert "model_args.proxy" in text and KEY not in text and "t0p" not in text


def test_a_function_that_is_only_named_stays_unknown(tmp_path):
    a, b = (lm_eval(tmp_path / name, process_results=f"<function score at 0x{name}>") for name in "ab")
    assert diff(a, b).comparable is None


def test_a_setting_counts_against_another_tool_unless_that_records_none():
    odd = sums_run(settings={"model_args.steps": 8})
    assert compared(odd, sums_run(tool="other", settings={})).drift == ["settings-drift"]
    assert compared(odd, sums_run(tool="other")).comparable


def test_our_own_runs_record_theirs(project, scripted, cli):
    for name, extra in (("a", []), ("b", ["model.add_bos_token=true"])):
        assert cli("run", "model=tiny", "task=adding", f"name={name}", *extra).code == 0
    assert fields(diff("results/a", "results/b")) == ["settings.model_args.add_bos_token"]


def test_a_section_is_harmless_for_the_reason_given():
    keys = SettingKeys(harmless={"a label": "about x.*_id"})
    assert keys.settings({"about": {"a": 1}, "x": {"run_id": 1, "y": {"z": 0}, "none": None}}) == {"x.y.z": 0}
    assert [keys.reason(key) for key in ("about.a", "x.y.z")] == ["a label", None]
