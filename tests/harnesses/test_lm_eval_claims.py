"""What an lm-eval log is held to, and what is read from it."""

import math
import statistics
from importlib.util import find_spec
from pathlib import Path

import pytest

from evalrepro.findings.wording import second_look_of
from evalrepro.runs.setup import ChatSetup, DecodingSetup, ModelSetup, ShotsSetup
from evalrepro.scoring.tools.lm_eval import Flexible, Strict
from tests.support.lm_eval_logs import Log, choice_row, errors, generation_row, hashed, statuses

CODE = "def score(doc, results):\n    return {'exact_match': 1}\n"


@pytest.fixture
def log():
    return Log().add_generation().add_choice()


def set_in_both_rows(**fields):
    return lambda log: [log.rows["sums"][index].update(fields) for index in (2, 8)]


def rehash_a_new_target(log):
    for index in (2, 8):
        row = log.rows["sums"][index]
        log.rows["sums"][index] = hashed(row | {"doc": row["doc"] | {"answer": "9"}, "target": "9"})


EDITS = {
    "score": (lambda log: log.results["results"]["sums"].update({"exact_match,strict": 4 / 6}), "score-mismatch"),
    "output": (set_in_both_rows(resps=[["#### 8"]]), "score-mismatch"),
    "output of one filter": (lambda log: log.rows["sums"][8].update(resps=[["#### 2"]]), "checksum-mismatch"),
    "answer": (lambda log: log.rows["sums"][8].update(filtered_resps=["8"]), "score-mismatch"),
    "item score": (lambda log: log.rows["odd"][3].update(acc=1.0), "score-mismatch"),
    "likelihood": (lambda log: log.rows["odd"][0]["resps"][0][0].__setitem__(0, "-0.5"), "score-mismatch"),
    "target": (set_in_both_rows(target="9"), "checksum-mismatch"),
    "target and its hashes": (rehash_a_new_target, "checksum-mismatch"),
    "document": (lambda log: log.rows["odd"][1]["doc"].update(answer=0), "checksum-mismatch"),
    "prompt": (
        lambda log: log.rows["odd"][1]["arguments"]["gen_args_0"].update(arg_0="Q: Is 1 odd?\nA: "),
        "checksum-mismatch",
    ),
    "doubled row": (lambda log: log.rows["sums"].append(log.rows["sums"][0]), "items-duplicated"),
    "removed item": (lambda log: log.rows["odd"].pop(), "items-missing"),
    "removed row of one filter": (lambda log: log.rows["sums"].pop(), "items-missing"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_an_error_with_one_cause(log, tmp_path, name):
    edit, rule = EDITS[name]
    edit(log)
    report = log.verify(tmp_path)
    assert (report.exit_code, errors(report)) == (1, {rule})
    assert set(statuses(report)) != {"reproduced"}


def test_a_finding_points_at_its_line(log, tmp_path):
    log.results["results"]["odd"]["acc_norm,none"] = 0.5
    place = log.verify(tmp_path).findings[0].location
    assert '"acc_norm,none": 0.5' in next(tmp_path.glob("results*")).read_text().splitlines()[place.line - 1]


def test_without_hashes_a_target_is_held_to_its_document(log, tmp_path):
    set_in_both_rows(target="9")(log)
    for row in log.rows["sums"]:
        del row["target_hash"]
    del log.results["task_hashes"]
    assert errors(log.verify(tmp_path)) == {"score-mismatch"}


def test_a_score_that_is_no_number_does_not_pass(log, tmp_path):
    log.results["results"]["odd"]["acc,none"] = "high"
    assert log.verify(tmp_path).exit_code == 1


def test_chosen_samples_are_not_missing_items(tmp_path):
    rows = [choice_row(number, [-1.0, -9.0]) for number in (3, 8, 20)]
    log = Log().add("odd", rows, output_type="multiple_choice", doc_to_choice="choices")
    log.results["n-samples"]["odd"] = {"original": 30, "effective": 30}
    assert errors(log.verify(tmp_path)) == {"items-missing"}
    log.results["lm_eval_version"] = "0.4.9"
    assert log.verify(tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("config", "status", "words"),
    [
        ({"process_results": CODE}, "consistent", "process_results"),
        ({"process_results": "<function score at 0x7f00>"}, "consistent", "process_results"),
        ({"class": "<class 'Squad'>"}, "consistent", "Python class"),
        ({"metric_list": [{"metric": "def exact_match(a): 1", "aggregation": "mean"}]}, "consistent", "custom code"),
        ({"metric_list": [{"metric": "exact_match", "strip": True}]}, "consistent", "options unlike"),
        ({"metric_list": [{"metric": "exact_match", "aggregation": CODE}]}, "unchecked", "aggregation"),
        ({"metric_list": [{"metric": "exact_match", "aggregation": "bypass"}]}, "unchecked", "placeholder"),
    ],
)
def test_custom_code_is_never_taken_for_the_built_in(tmp_path, config, status, words):
    report = Log().add_generation(inverted=True, **config).verify(tmp_path)
    assert (report.exit_code, statuses(report)) == (3, [status] * 2)
    assert words in report.scores[0].reason


@pytest.mark.parametrize(
    "config",
    [
        {"process_results": CODE},
        {"process_results": "<function score at 0x7f00>"},
        {"class": "<class 'Squad'>"},
        {"metric_list": [{"metric": "def exact_match(a): 1", "aggregation": "mean"}]},
        {"metric_list": [{"metric": "exact_match", "strip": True}]},
    ],
)
def test_custom_code_that_marks_as_ours_does_is_inferred(tmp_path, config):
    report = Log().add_generation(**config).verify(tmp_path)
    assert (report.exit_code, statuses(report)) == (0, ["reproduced"] * 2)
    assert "inferred" in second_look_of(report.scores[0])


def test_a_custom_scorers_total_and_answers_are_still_checked(tmp_path):
    for name in ("score", "output"):
        log = Log().add_generation(process_results=CODE)
        EDITS[name][0](log)
        assert errors(log.verify(tmp_path)) == {"score-mismatch"}


@pytest.mark.parametrize("trim", [str.strip, str.lstrip, lambda text: text.removeprefix(" ")])
def test_each_releases_remove_whitespace_is_reproduced(tmp_path, trim):
    rows = [generation_row(n, text, trim(text), "trim") for n, text in enumerate([" 0", "  1", "2 ", "x"])]
    pipeline = {"name": "trim", "filter": [{"function": "remove_whitespace"}, {"function": "take_first"}]}
    log = Log().add("sums", rows, output_type="generate_until", filter_list=[pipeline])
    del log.results["lm_eval_version"]
    assert log.verify(tmp_path).exit_code == 0
    rows[3]["resps"] = [["y"]]
    assert errors(log.verify(tmp_path)) == {"score-mismatch"}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3)], ids=["appended", "interleaved"])
def test_requests_without_a_context_are_no_choices(tmp_path, order):
    rows = [choice_row(number, [-2.0, -4.0]) | {"acc_mutual_info": float(number)} for number in range(2)]
    for row in rows:
        requests = [*row["arguments"].values(), {"arg_0": "", "arg_1": "no"}, {"arg_0": "", "arg_1": "yes"}]
        pairs = [*row["filtered_resps"], ["-1.0", "False"], ["-9.0", "False"]]
        row["arguments"] = {f"gen_args_{place}": requests[index] for place, index in enumerate(order)}
        row.update(resps=[[pairs[i]] for i in order], filtered_resps=[pairs[i] for i in order])
        row["metrics"].append("acc_mutual_info")
    listed = [{"metric": name} for name in rows[0]["metrics"]]
    log = Log().add("odd", rows, output_type="multiple_choice", doc_to_choice="choices", metric_list=listed)
    log.results["lm_eval_version"] = "0.4.8"
    assert statuses(log.verify(tmp_path)) == ["reproduced"] * 3
    rows[0]["acc"] = 0.0
    explained = any("up to 0.4.8" in finding.message for finding in log.verify(tmp_path).findings)
    assert explained == (order == (0, 1, 2, 3))


def ifeval_log(source, instruction):
    rows = []
    for number, output in enumerate(["<think>a, b</think> none here", "one, two"]):
        followed = "," not in (output.partition("</think>")[2] or output)
        row = generation_row(number, output, output, "none")
        row["doc"] |= {"prompt": "Say it.", "instruction_id_list": [instruction], "kwargs": [{}]}
        rows.append(hashed(row) | {"metrics": ["prompt_level_strict_acc"], "prompt_level_strict_acc": float(followed)})
    listed = [{"metric": "prompt_level_strict_acc", "aggregation": "mean"}]
    return Log().add("ifeval", rows, output_type="generate_until", process_results=source, metric_list=listed)


def test_ifeval_is_recomputed_only_for_its_own_scorer_and_instructions(tmp_path):
    module = (Path(find_spec("lm_eval").origin).parent / "tasks/ifeval/utils.py").read_text()
    stock = module[module.index("def process_results") : module.index("def agg_inst_level_acc")]
    cut = 'response = re.sub(r".*?<\\/think>(\\\\n)*", "", response, flags=re.DOTALL).strip()\n'
    after_thinking = stock.replace("out_strict =", cut + "out_strict =")
    changed = stock.replace("results[0]", "results[0].lower()")
    for source, instruction, status in [
        (stock, "punctuation:no_comma", "differs"),  # it sees the comma among the thoughts
        (after_thinking, "punctuation:no_comma", "reproduced"),
        (changed, "punctuation:no_comma", "consistent"),
        (stock, "es:punctuation:no_comma", "consistent"),
    ]:
        assert statuses(ifeval_log(source, instruction).verify(tmp_path)) == [status]


def test_gsm8ks_pipelines_mean_what_our_parsers_do(tmp_path):
    options = {"ignore_case": True, "regexes_to_ignore": [",", "\\$", "(?s).*#### ", "\\.$"]}
    log = Log().add_generation(metric_list=[{"metric": "exact_match", **options}])
    strict, flexible = (entry["filter"][0] for entry in log.results["configs"]["sums"]["filter_list"])
    strict["regex_pattern"] = "#### (\\-?[0-9\\.\\,]+)"
    flexible.update(regex_pattern="(-?[$0-9.,]{2,})|(-?[0-9]+)", group_select=-1)
    meanings = [claim.method.parser.meaning() for claim in log.read(tmp_path).claims]
    assert meanings == [Strict().meaning(), Flexible().meaning()]


@pytest.mark.parametrize(
    ("chat", "delimiter", "choices"),
    [(None, " ", ("no", "yes")), ("{{ x }}", "", (" no", " yes")), ("{{ x }}", " ", ("no", "yes"))],
)
def test_choices_lose_only_a_delimiter_that_was_added(tmp_path, chat, delimiter, choices):
    rows = [choice_row(number, [-2.0, -2.8], choices, delimiter) for number in range(3)]
    log = Log().add("odd", rows, output_type="multiple_choice", doc_to_choice="{{ choices | list }}")
    log.results["chat_template"] = chat
    assert log.read(tmp_path).tasks[0].items[0].choices == choices
    assert log.verify(tmp_path).exit_code == 0


def test_the_set_up_and_items_are_read(log, tmp_path):
    log.results["configs"]["odd"].update(doc_to_text="<function text at 0x7f12ab>", fewshot_split="dev")
    log.results["n-shot"]["odd"], log.results["config"]["fewshot_seed"] = 5, 1234
    log.results.update(max_length=2048)
    run = log.read(tmp_path)
    sums, odd = run.tasks
    assert sums.setup.model == ModelSetup("org/model", "a" * 40, None, "", "hf", 2048)
    assert sums.setup.decoding == DecodingSetup(temperature=0.0, max_tokens=256, stops=("\n\n",), repeats=1)
    assert sums.setup.chat == ChatSetup(False, "", "", False)
    assert (odd.setup.prompt.template, odd.setup.shots) == (
        "<function text>",
        ShotsSetup(5, False, "default", 1234, "dev"),
    )
    assert (sums.items[1].question, sums.items[1].targets, sums.items[1].line) == ("Q: What is 1 × 1?\nA:", ("1",), 2)
    assert (odd.items[1].question, odd.items[1].gold, odd.items[1].continuations) == (None, (1,), (" no", " yes"))
    assert (run.runtime["batch_size"], run.has_digests, len(run.files), sums.declared) == (8, True, 3, 6)


SCORES = {"size": 5 / 14, "equal": (0.75 + 0.2) / 2}
VARIANCES = [statistics.variance([1] * 3 + [0]), statistics.variance([1] * 2 + [0] * 8)]
STDERRS = {
    "size": math.sqrt((3 * VARIANCES[0] + 9 * VARIANCES[1]) / 12 / 14),
    "equal": math.sqrt(VARIANCES[0] / 4 + VARIANCES[1] / 10) / 2,
}


def grouped(score, stderr, version="0.4.13"):
    log = Log().add_choice("small", 4, right=3).add_choice("large", 10, right=2)
    log.results["group_subtasks"] = {"all": ["small", "inner"], "inner": ["large"]}
    log.results["results"] |= {"all": {"acc,none": score, "acc_stderr,none": stderr}, "inner": {" ": " "}}
    log.results["lm_eval_version"] = version
    return log


@pytest.mark.parametrize(
    ("weighting", "formula", "version"),
    [("size", "size", "0.4.13"), ("equal", "equal", "0.4.13"), ("equal", "size", "0.4.9")],
)
def test_a_groups_weighting_is_inferred(tmp_path, weighting, formula, version):
    log = grouped(SCORES[weighting], STDERRS[formula], version)
    group = log.read(tmp_path).claims[-1]
    assert (group.average.weighting, group.recomputed_stderr) == (weighting, pytest.approx(STDERRS[formula]))
    # Before 0.4.13, nothing but the total shows the kind of mean.
    assert log.verify(tmp_path).scores[-1].status == ("reproduced" if version == "0.4.13" else "consistent")


@pytest.mark.parametrize(("score", "formula"), [(SCORES["equal"], "size"), (SCORES["size"], "equal"), (0.4, "size")])
def test_the_other_weighting_does_not_excuse_an_edited_group(tmp_path, score, formula):
    report = grouped(score, STDERRS[formula]).verify(tmp_path)
    assert (errors(report), statuses(report)[-1]) == ({"score-mismatch"}, "differs")


def test_a_group_whose_member_is_gone_does_not_pass(tmp_path):
    log = grouped(0.75, 0.25)
    del log.results["results"]["large"], log.rows["large"]
    report = log.verify(tmp_path)
    assert (errors(report), statuses(report)[-1]) == ({"benchmark-missing"}, "unchecked")


def test_groups_from_before_0_4_2_are_found_by_their_indentation(tmp_path):
    log = grouped(SCORES["size"], 0.3)
    aliases = {"all": "all", "small": " - small", "inner": " - inner", "large": "  - large"}
    log.results["results"] = {name: log.results["results"][name] | {"alias": alias} for name, alias in aliases.items()}
    del log.results["group_subtasks"], log.results["lm_eval_version"], log.results["n-samples"]
    report = log.verify(tmp_path)
    assert (report.exit_code, report.scores[-1].task, report.scores[-1].n) == (0, "all", 14)


@pytest.mark.parametrize(
    ("total", "copy", "status"), [(0.5, 0.5, "reproduced"), (0.5, 0.75, "differs"), (0.75, 0.5, "differs")]
)
def test_both_copies_of_a_groups_score_must_hold(tmp_path, total, copy, status):
    log = Log().add_choice("a", right=1).add_choice("b", right=3)
    log.results["group_subtasks"]["both"] = ["a", "b"]
    log.results["results"]["both"] = {"acc,none": total}
    log.results["groups"] = {"both": {"acc,none": copy}}
    group = log.verify(tmp_path).scores[-1]
    assert (group.status, group.claimed) == (status, max(total, copy))


def test_a_config_with_other_shots_than_are_shown(tmp_path):
    assert errors(Log().add_choice(num_fewshot=5).verify(tmp_path)) == {"shot-count-not-applied"}
