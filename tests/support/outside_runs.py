"""Small runs in other tools' formats. Their stored scores are given by each test, never computed here."""

import json
import math
import random
import shutil
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from evalrepro.checks.verify import verify
from evalrepro.runs.reader import ReadOptions

STAMP = "2025-01-02T03-04-05.678901"


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")
    return path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def edit_json(path, change):
    value = json.loads(path.read_text(encoding="utf-8"))
    change(value)
    write_json(path, value)


def checked(path, **options):
    return verify(path, options=ReadOptions(**options))


def errors(report):
    return {finding.rule for finding in report.findings if finding.severity == "error"}


def statuses(report):
    return [score.status for score in report.scores]


def score_of(report, metric, split=None):
    (score,) = (score for score in report.scores if (score.metric, score.split) == (metric, split))
    return score


def places(value):
    """Each container in a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def assert_sound(report, healthy):
    """For a damaged copy of `healthy`: no score is passed at a new value, and each exit status has its evidence."""
    values = [score.recomputed for score in healthy.scores]
    for score in report.scores:
        if score.status in ("reproduced", "consistent"):
            assert score.recomputed == pytest.approx(score.claimed), score
            assert pytest.approx(score.recomputed) in values, score
    assert all(problem.location and problem.fix for problem in report.unreadable), report.unreadable
    assert (report.exit_code == 2) == bool(report.unreadable)
    if report.exit_code == 1:
        assert errors(report)
    if report.exit_code == 0:
        assert "reproduced" in statuses(report)
        assert not errors(report)


def inspect_sample(item_id, output, target, score, epoch=1, scorer="match", **fields):
    """`score` is a value, or a value and further fields of the score."""
    value, extra = score if isinstance(score, tuple) else (score, {})
    reply = {"role": "assistant", "content": output, "source": "generate"}
    return {
        "id": item_id,
        "epoch": epoch,
        "input": f"Question {item_id}",
        "target": target,
        "messages": [{"role": "user", "content": f"Question {item_id}"}, reply],
        "output": {"model": "tiny-2025-01-01", "choices": [{"message": reply, "stop_reason": "stop"}]},
        "scores": {scorer: {"value": value, "answer": output.strip(), "explanation": output, **extra}},
        **fields,
    }


def inspect_log(samples, claimed, scorer="match", params=None, version="0.3.298", reducer=None, solver="generate"):
    ids = list(dict.fromkeys(sample["id"] for sample in samples))
    metrics = {"accuracy": {"name": "accuracy", "value": claimed, "params": {}}}
    total = {"name": scorer, "scorer": scorer, "reducer": reducer, "params": params or {}, "metrics": metrics}
    return {
        "version": 2,
        "status": "success",
        "eval": {
            "task": "quiz",
            "task_version": 1,
            "dataset": {"name": "quiz", "sample_ids": ids},
            "model": "openai/tiny",
            "config": {"epochs": max(sample["epoch"] for sample in samples)},
            "packages": {"inspect_ai": version},
        },
        "plan": {"steps": [{"solver": solver, "params": {}}], "config": {"temperature": 0}},
        "results": {"total_samples": len(samples), "scores": [total]},
        "samples": samples,
    }


def healthy_inspect_log():
    rows = [("It is Paris.", "paris", "C"), ("Rome", "Oslo", "I"), ("Bern", ["Basel", "Bern"], "C"), ("", "Riga", "I")]
    return inspect_log([inspect_sample(number, *row) for number, row in enumerate(rows, 1)], 0.5)


def write_eval(path, log, module=zipfile, compression=zipfile.ZIP_DEFLATED, finished=True):
    header = {key: value for key, value in log.items() if key != "samples"}
    with module.ZipFile(path, "w", compression) as archive:
        archive.writestr("_journal/start.json", json.dumps({key: log[key] for key in ("version", "eval", "plan")}))
        for sample in log["samples"]:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
        if finished:
            archive.writestr("header.json", json.dumps(header))
    return path


def helm_stat(name, mean, split="test", perturbation=None):
    context = {"name": name, "split": split, **({"perturbation": perturbation} if perturbation else {})}
    return {"name": context, "count": 1, "sum": mean, "sum_squared": mean * mean, "mean": mean}


def helm_request(item_id, output, right, wrong=(), split="test", perturbation=None, **fields):
    references = [{"output": {"text": text}, "tags": ["correct"] if text == right else []} for text in (right, *wrong)]
    instance = {"id": item_id, "input": {"text": f"Question {item_id}"}, "references": references, "split": split}
    outputs = output if isinstance(output, list) else [(output, 0)]
    return {
        "instance": instance | ({"perturbation": perturbation} if perturbation else {}),
        "train_trial_index": 0,
        "request": {"prompt": f"Question {item_id}\nAnswer:"},
        "result": {
            "success": True,
            "completions": [{"text": text, "logprob": lp, "tokens": []} for text, lp in outputs],
        },
        "num_train_instances": 0,
        **fields,
    }


def write_helm(folder, scored, stats, **adapter):
    """`scored` pairs each request with its stored scores."""
    adapter = {"method": "generation", "model": "openai/gpt2", "max_train_instances": 0, "temperature": 0.0} | adapter
    names = sorted({name for _, scores in scored for name in scores})
    metric = {"class_name": "helm.benchmark.metrics.basic_metrics.BasicGenerationMetric", "args": {"names": names}}
    spec = {"name": "quiz:model=gpt2", "scenario_spec": {"class_name": "a.Quiz", "args": {}}, "adapter_spec": adapter}
    write_json(folder / "run_spec.json", spec | {"metric_specs": [metric]})
    write_json(folder / "scenario_state.json", {"adapter_spec": adapter, "request_states": [r for r, _ in scored]})
    write_json(folder / "per_instance_stats.json", [_helm_item_stats(*each) for each in scored if each[1]])
    write_json(folder / "stats.json", stats)
    return folder


def _helm_item_stats(request, scores):
    instance = request["instance"]
    return {
        "instance_id": instance["id"],
        "perturbation": instance.get("perturbation"),
        "train_trial_index": request["train_trial_index"],
        "stats": [helm_stat(name, value, instance["split"]) for name, value in scores.items()],
    }


def healthy_helm(folder):
    scored = [
        (helm_request("id1", " Paris", "Paris"), {"exact_match": 1, "bleu_1": 0.5}),
        (helm_request("id2", " Rome", "Oslo"), {"exact_match": 0, "bleu_1": 0.25}),
        (helm_request("id3", " Bern", "Bern", split="valid"), {"exact_match": 1}),
    ]
    stats = [helm_stat("exact_match", 0.5), helm_stat("bleu_1", 0.375), helm_stat("num_instances", 2)]
    return write_helm(folder, scored, [*stats, helm_stat("exact_match", 1, "valid")])


def lighteval_row(item_id, choices, gold, scores, text=(), logprobs=()):
    doc = {"id": item_id, "query": f"Question {item_id}", "choices": choices, "gold_index": gold}
    return {"doc": doc, "model_response": {"text": list(text), "logprobs": list(logprobs)}, "metric": scores}


def write_lighteval(folder, rows, scores, function, task="quiz|0", **config):
    metrics = [{"metric_name": name, "sample_level_fn": function, "corpus_level_fn": "mean"} for name in scores]
    document = {
        "config_general": {"lighteval_sha": "?", "model_name": "org/tiny"},
        "results": {task: scores, "all": scores},
        "config_tasks": {task: {"metrics": metrics, "version": 1, **config}},
    }
    details = folder / "details/org/tiny" / STAMP / f"details_{task.replace('|', '_')}_{STAMP}.parquet"
    details.parent.mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), details)
    return write_json(folder / "results/org/tiny" / f"results_{STAMP}.json", document), details


def healthy_lighteval(folder):
    rows = [
        lighteval_row("0", [" Paris"], [0], {"em": 1}, text=["Paris "]),
        lighteval_row("1", [" Oslo"], [0], {"em": 0}, text=["oslo"]),
    ]
    options = "aggregation_function=max, normalize_gold=None, normalize_pred=None, strip_strings=True"
    return write_lighteval(folder, rows, {"em": 0.5}, f"ExactMatches({options}, type_exact_match=full)")


def mt_pair(question_id, first, second, winners, **fields):
    prompt = "[User Question]\nWhy?\n\n[The Start of Assistant A's Answer]\n{}\n[The End of Assistant A's Answer]"
    return {
        "question_id": question_id,
        "model_1": "new",
        "model_2": "old",
        "g1_winner": winners[0],
        "g2_winner": winners[1],
        "judge": ["gpt-4", "pair-v2"],
        "g1_user_prompt": prompt.format("Because."),
        "g1_judgment": first,
        "g2_user_prompt": prompt.format("No idea."),
        "g2_judgment": second,
        "turn": 1,
        **fields,
    }


def healthy_mt_pairs():
    """Two wins, a loss, a pair whose verdict follows the order, and a failed judgment."""
    return [
        mt_pair(1, "[[A]]", "[[B]]", ("model_1", "model_1")),
        mt_pair(2, "Verdict: [[A]]", "[[B]]", ("model_1", "model_1")),
        mt_pair(3, "[[B]]", "[[A]]", ("model_2", "model_2")),
        mt_pair(4, "[[A]]", "[[A]]", ("model_1", "model_2")),
        mt_pair(5, "$ERROR$", "[[C]]", ("error", "tie")),
    ]


def annotation(instruction, preference, raw=None, output="Mine."):
    return {
        "instruction": instruction,
        "output_1": "Theirs.",
        "generator_1": "old",
        "output_2": output,
        "generator_2": "new",
        "annotator": "judge",
        "preference": preference,
        "raw_completion": raw,
    }


def soft(instruction, share, seed=0):
    """An annotation in which the judge gives the model this share, in the order that AlpacaEval draws."""
    model_first = random.Random(f"is_switched_outputs{instruction}{seed}").choices([False, True])[0]
    first = share if model_first else 1 - share
    top = [{"token": "m", "logprob": math.log(first)}, {"token": "M", "logprob": math.log(1 - first)}]
    return annotation(instruction, 1 + share, {"logprobs": {"content": [{"top_logprobs": top}]}})


def own_run(folder):
    shutil.copytree(Path(__file__).parents[1] / "release/formats/1/results/said", folder, dirs_exist_ok=True)
