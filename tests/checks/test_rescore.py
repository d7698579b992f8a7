import csv
import json
from pathlib import Path

import pytest

from evalrepro.checks.rescore import rescore
from evalrepro.checks.verify import verify
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.tools.lm_eval import Pipeline, Step
from tests.support import runs
from tests.support.project import build

ROWS = [
    {"id": "a", "output": "#### 18.00", "target": "18"},
    {"id": "b", "output": "So 7, I think.", "target": "7"},
    {"id": "c", "output": "−3", "target": "3"},
    {"id": "d", "output": "4", "target": "4"},
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predictions(rows=ROWS, name="sums.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def figures(report):
    assert not report.unreadable
    return {(score.task, score.parser, score.metric): score.recomputed for score in report.scores}


@pytest.fixture
def rescore_run(monkeypatch):
    """For a run built in memory."""

    def call(run, *args, **options):
        monkeypatch.setattr("evalrepro.checks.checker.open_run", lambda *_: run)
        return rescore("run", *args, **options)

    return call


def test_the_new_figure_is_recomputed_and_claimed_by_nobody(cli):
    before = Path(predictions()).read_bytes()
    done = cli("rescore", "sums.jsonl", "parser=number", "--format", "json")
    [score], [change] = done.json["scores"], done.json["changes"]
    assert (done.code, score["claimed"], score["recomputed"], score["n"]) == (0, None, 0.75, 4)
    assert score["status"] != "differs"
    assert (change["old"], change["gained"], change["lost"]) == (0.25, ["a", "b"], [])
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("sums.jsonl", before)]


def test_the_terminal_shows_both_scores_and_the_flips_as_text(cli):
    rows = [*ROWS, {"id": "\x1b[2J", "output": "five", "target": "five"}]
    done = cli("rescore", predictions(rows), "parser=strict")
    assert "0.4000" in done.out and "0.0000" in done.out
    assert "lost 2 items: d, \\x1b[2J" in done.out
    assert 'item d: 1 -> 0, answer "4" -> nothing, target "4"' in done.out
    assert "\x1b" not in done.out


def test_lists_give_every_combination():
    assert figures(rescore(predictions(), "strict,flexible", ["exact_match", "prefix_match"])) == {
        ("sums", "strict", "exact_match"): 0,
        ("sums", "strict", "prefix_match"): 0.25,
        ("sums", "flexible", "exact_match"): 0.75,
        ("sums", "flexible", "prefix_match"): 1,
    }


def test_plain_predictions_take_the_parsers_own_match():
    assert figures(rescore(predictions(), "gauntlet@1")) == {("sums", "gauntlet@1", "prefix_match"): 0.5}


@pytest.mark.parametrize(
    "overrides",
    [
        [r"parser.regex_pattern=(?:So |#### )(\d{1,2})[,.]"],
        ["parser=regex", r"+parser.regex_pattern='(\d+)[,.]'"],
        [r"parser.regex_pattern=[0-9]+(?=[,.])", "parser.group_select=-1", "parser.regexes_to_ignore=[x, y]"],
    ],
)
def test_a_regex_is_taken_as_typed(cli, overrides):
    assert cli("rescore", predictions(), *overrides, "--format", "json").json["scores"][0]["recomputed"] == 0.5


def test_the_projects_parser_wins():
    Path("conf/parser").mkdir(parents=True)
    Path("conf/parser/strict.yaml").write_text("use: number@1\n")
    assert figures(rescore(predictions(), "strict")) == {("sums", "strict", "exact_match"): 0.75}


def test_reducers(cli):
    file = predictions([{"output": ["1", "2", "2", "1", "1"], "target": "2"}])
    done = cli("rescore", file, "parser=number", "reducer=majority,pass_at", "reducer.k=3", "--format", "json")
    found = {score["metric"]: score["recomputed"] for score in done.json["scores"]}
    assert found == {"exact_match/majority@3": 1, "exact_match/pass@3": pytest.approx(0.9)}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "no parser or metric"),
        (["number"], "KEY=VALUE"),
        (["parser=numbr"], "`number`"),
        (["metric=rougel"], "`rouge_l`"),
        (["parser=number", "parser=trim"], "twice"),
        (["parser=trim", "parser.ignorecase=true"], "`ignore_case`"),
        (["parser=trim", "parser.ignore_case=perhaps"], "ignore_case"),
        (["parser.ignore_case=true"], "no parser is named"),
        (["parser.regex_pattern=("], "does not compile"),
        (["parser=number", "shots=5"], "not part of scoring"),
        (["metric=acc"], "none of the raw outputs"),
        (["metric=prompt_level_strict_acc"], "instruction_id_list"),
        (["reducer=pass_at", "reducer.k=2"], "pass@2"),
        (["parser=number", "--metric", "bleu"], "no such score"),
        (["parser=number", "--items", "items.xlsx"], ".csv"),
        (["parser=number", "--items", "sums.jsonl"], "would change the stored run"),
        (["parser=number", "-o", "."], "already exists"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(cli, arguments, named):
    before = Path(predictions()).read_bytes()
    done = cli("rescore", "sums.jsonl", *arguments)
    assert done.code == 2
    assert named in done.text
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_the_function_reports_what_it_cannot_read(capsys):
    report = rescore("absent.jsonl", "number")
    assert (report.exit_code, report.unreadable[0].location.path) == (2, "absent.jsonl")
    assert capsys.readouterr() == ("", "")


def test_items_as_json_lines():
    rescore(predictions(), "number", items_file="out/items.jsonl")
    rows = [json.loads(line) for line in Path("out/items.jsonl").read_text().splitlines()]
    assert [(row["id"], row["old_score"], row["score"], row["answer"]) for row in rows] == [
        ("a", 0, 1, "18.00"),
        ("b", 0, 1, "7"),
        ("c", 0, 0, "−3"),
        ("d", 1, 1, "4"),
    ]


def test_a_spreadsheet_gets_formulas_as_text():
    outputs = ["=1+1", " @SUM(A1)", "-2+3", "-2", "a,\n緑"]
    rescore(predictions([{"output": output, "target": "1"} for output in outputs]), "trim", items_file="items.csv")
    with Path("items.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["output"] for row in csv.DictReader(file)] == ["'=1+1", "' @SUM(A1)", "'-2+3", "-2", "a,\n緑"]


def test_the_new_run_is_reproduced_without_its_source_and_can_be_scored_again():
    assert rescore(predictions(), "number", "exact_match,rouge_l", new_run="new").written == ["new"]
    Path("sums.jsonl").unlink()
    checked = verify("new")
    assert (checked.exit_code, checked.scores[0].claimed, checked.scores[0].status) == (0, 0.75, "reproduced")
    assert rescore("new", "strict", metrics=["exact_match"], new_run="newer").changes[0].old == 0.75
    assert verify("newer").exit_code == 0


def test_a_registered_run_by_its_name(cli, project, scripted):
    project.declare("base", "model=tiny", "task=adding")
    build(cli, "base")
    [change] = rescore("base", "flexible", new_run="loose").changes
    assert (change.old, change.new, change.gained) == (0.5, 0.8, ["5", "6", "7"])
    assert verify("loose").exit_code == verify("base").exit_code == 0
    project.edit("results/base/outputs.jsonl", "#### 0", "#### 108")
    assert "checksum-mismatch" in {finding.rule for finding in rescore("base", "flexible").findings}


def test_averages_are_rebuilt_and_likelihood_tasks_keep_their_scoring(rescore_run):
    sums = runs.task([runs.item(1, "It is 4", "4"), runs.item(2, "#### 5", "5")])
    picks = runs.task([runs.choice_item(1, [-1, -2], 1)], "picks")
    members = [runs.claim(sums, parser="strict"), runs.claim(picks, "acc")]
    inner = runs.average("inner", members)
    run = runs.build_run(sums, picks, claims=[runs.average("outer", [inner]), inner, *members])
    report = rescore_run(run, "number")
    assert figures(report) == {
        ("sums", "number", "exact_match"): 1,
        ("picks", "none", "acc"): 0,
        ("inner", "number", "average"): 0.5,
        ("outer", "number", "average"): 0.5,
    }
    assert (report.exit_code, report.changes[-1].old) == (0, 0.25)
    partly = rescore_run(run, metric="rouge_l")
    assert (partly.exit_code, figures(partly)["outer", None, "rouge_l"]) == (3, None)


def test_likelihoods_take_another_metric_but_no_parser(rescore_run):
    run = runs.build_run(runs.task([runs.choice_item(1, [-3, -8], 1, ["no", "not at this time"])]), metric="acc")
    assert rescore_run(run, metric="acc_norm").changes[0].gained == ["1"]
    assert "plays no part" in rescore_run(run, "number").unreadable[0].message


def test_items_without_references_are_not_scored_as_wrong(rescore_run):
    report = rescore_run(runs.build_run(runs.task([runs.item(1, "4", [])])), "number")
    assert "needs reference answers" in report.unreadable[0].message


@pytest.mark.parametrize(
    ("declared", "changed", "rule"), [(9, {}, "items-missing"), (1, {"stored": [0.0]}, "score-mismatch")]
)
def test_damaged_evidence_is_an_error_and_makes_no_run(rescore_run, declared, changed, rule):
    sums = runs.task([runs.item(1, "4", "4")], declared=declared)
    report = rescore_run(runs.build_run(sums, claims=[runs.claim(sums, **changed)]), "number", new_run="new")
    assert (report.exit_code, [finding.rule for finding in report.findings]) == (1, [rule])
    assert not Path("new").exists()


def test_without_items_nothing_is_scored(rescore_run):
    run = runs.build_run(runs.task([]), claims=[runs.bare_claim("sums", "exact_match", 0.5)])
    assert rescore_run(run, "number", allow=["unchecked"]).exit_code == 3


def test_each_run_of_a_folder_is_scored():
    for name in ("one", "two"):
        rescore(predictions(), "strict", new_run=f"runs/{name}")
    assert [score.recomputed for score in rescore("runs", "number").scores] == [0.75, 0.75]
    assert "holds 2 runs" in rescore("runs", "number", new_run="new").unreadable[0].message


@pytest.mark.parametrize(
    ("name", "parser", "expected"),
    [
        ("scripted-strict5", "flexible", 0.8),
        ("scripted-flex5", "strict", 0.5),
        ("scripted-edited-score", "strict", 0.5),
    ],
)
def test_lm_evals_runs(shared, name, parser, expected):
    report = rescore(shared / "reference" / name, parser, new_run="new")
    assert ([score.recomputed for score in report.scores], report.exit_code) == ([pytest.approx(expected)], 0)
    # The copy keeps a claim of its source that does not hold.
    assert [score.status for score in verify("new").scores] == ["reproduced", *["differs"] * ("edited" in name)]


def test_the_first_of_four_solutions_scores_as_published(shared):
    report = rescore(shared / "reference/gsm8k-gpt3-solutions", "number")
    assert (report.exit_code, report.scores[0].recomputed) == (0, 742 / 1319)


def test_an_lm_eval_pipelines_choice_among_repeats_outlives_its_parser(rescore_run):
    sums = runs.task([runs.item(1, ["1", "2.0", "2", "1", "1"], "2")])
    first, vote = (
        runs.claim(sums, parser=Pipeline(steps=steps), key=ScoreKey("sums", "exact_match", name))
        for name, steps in [
            ("first", (Step("take_first"),)),
            ("maj@3", (Step("take_first_k", k=3), Step("majority_vote"), Step("take_first"))),
        ]
    )
    assert figures(rescore_run(runs.build_run(sums, claims=[first, vote]), "number")) == {
        ("sums", "number", "exact_match"): 0,
        ("sums", "number", "exact_match/majority@3"): 1,
    }
    every_repeat = rescore_run(runs.build_run(sums, claims=[first]), reducer="mean")
    assert figures(every_repeat) == {("sums", "first", "exact_match/mean"): 0.2}


def test_another_tools_loose_match_does_not_follow_a_careful_parser(rescore_run):
    sums = runs.task([runs.item(1, "It is 311", "11")])
    old = runs.claim(sums, "inspect_match", key=ScoreKey("sums", "accuracy", "match"))
    [change] = rescore_run(runs.build_run(sums, claims=[old]), "number").changes
    assert (change.metric, change.old, change.new) == ("accuracy", 1, 0)


def test_a_run_that_was_never_scored(rescore_run):
    run = runs.build_run(runs.task([runs.item(1, "It is 4", "4")]), claims=[])
    assert figures(rescore_run(run, "number")) == {("sums", "number", "exact_match"): 1}


def test_edited_outputs_are_reported(shared):
    assert rescore(shared / "reference/scripted-edited-outputs", "flexible").exit_code == 1
