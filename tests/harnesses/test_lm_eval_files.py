"""Finding and pairing lm-eval's files, in every layout, whole or damaged."""

import json
import random

import pytest

from evalrepro.checks.verify import verify
from tests.support.lm_eval_logs import STAMP, Log, errors, statuses
from tests.support.outside_runs import assert_sound, places

OTHER_STAMP = "2025-06-07T08-09-10.111213"
RESULTS, SAMPLES = f"results_{STAMP}.json", f"samples_sums_{STAMP}.jsonl"


@pytest.fixture
def log():
    return Log().add_generation()


def assert_reproduced(path, count=2):
    report = verify(path)
    assert (report.exit_code, statuses(report)) == (0, ["reproduced"] * count)


def as_before_0_4_3(log):
    for name in ("n-samples", "task_hashes", "lm_eval_version", "chat_template"):
        del log.results[name]
    for row in log.rows["sums"]:
        row["arguments"] = [list(request.values()) for request in row["arguments"].values()]
        for name in ("filter", "metrics", "doc_hash", "prompt_hash", "target_hash"):
            del row[name]
    return log


@pytest.mark.parametrize("name", ["", RESULTS, SAMPLES])
def test_any_file_of_a_run_names_it(log, tmp_path, name):
    assert_reproduced(log.write(tmp_path) / name)


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: json.dumps(rows, indent=2).encode(),
        lambda rows: json.dumps({"sums": rows}).encode(),
        lambda rows: "\n".join(json.dumps(row, indent=row["doc_id"] or None) for row in rows).encode(),
        lambda rows: "\r\n\r\n".join(map(json.dumps, rows)).encode("utf-8-sig"),
        lambda rows: "\n".join(map(json.dumps, rows)).encode("utf-16"),
        lambda rows: "\n".join(map(json.dumps, sorted(rows, key=lambda row: -row["doc_id"]))).encode(),
    ],
    ids=["array", "by-task", "spread", "windows", "utf-16", "reordered"],
)
def test_samples_as_people_save_them(log, tmp_path, saved):
    (log.write(tmp_path) / SAMPLES).write_bytes(saved(log.rows["sums"]))
    assert_reproduced(tmp_path)


@pytest.mark.parametrize(
    ("results", "samples"),
    [
        ("mine.json", SAMPLES),
        (f"mine_{STAMP}.json", SAMPLES),
        (RESULTS, "sums.jsonl"),
        ("results.json", "samples.jsonl"),
        ("a.json", "b.jsonl"),
        ("scores.txt", "rows"),
        ("results (1).json", f"samples_sums_{STAMP} (1).jsonl"),
    ],
)
def test_renamed_files(log, tmp_path, results, samples):
    log.write(tmp_path)
    (tmp_path / RESULTS).rename(tmp_path / results)
    (tmp_path / SAMPLES).rename(tmp_path / samples)
    assert_reproduced(tmp_path)
    assert_reproduced(tmp_path / samples)


def test_nameless_samples_are_told_by_the_task_hash(tmp_path):
    Log().add_generation().add_choice().write(tmp_path)
    for number, path in enumerate(sorted(tmp_path.iterdir())):
        path.rename(tmp_path / f"{number}.json")
    assert_reproduced(tmp_path, count=4)


@pytest.mark.parametrize(("name", "code"), [("b.jsonl", 0), ("samples_odd.jsonl", 3), ("pretrained__a_odd.jsonl", 3)])
def test_without_hashes_a_lone_file_is_taken_unless_it_names_another_task(log, tmp_path, name, code):
    (as_before_0_4_3(log).write(tmp_path) / SAMPLES).rename(tmp_path / name)
    assert verify(tmp_path).exit_code == code


def test_a_backup_of_the_results_does_not_take_the_samples(log, tmp_path):
    results = (log.write(tmp_path) / RESULTS).rename(tmp_path / "results.json")
    (tmp_path / "results.json.bak").write_bytes(results.read_bytes())
    assert_reproduced(results)


@pytest.mark.parametrize("has_hashes", [True, False])
def test_nameless_samples_of_another_task_are_not_taken(log, tmp_path, has_hashes):
    log = log if has_hashes else as_before_0_4_3(log)
    log.results["configs"]["sums"]["doc_to_text"] = "Sum: {{question}}"
    (log.write(tmp_path) / SAMPLES).write_text("\n".join(map(json.dumps, Log().add_choice().rows["odd"])))
    (tmp_path / SAMPLES).rename(tmp_path / "b.jsonl")
    assert statuses(verify(tmp_path / RESULTS)) == ["unchecked"] * 2


def test_samples_in_a_subfolder(log, tmp_path):
    (tmp_path / "samples").mkdir()
    (log.write(tmp_path) / SAMPLES).rename(tmp_path / "samples" / SAMPLES)
    assert_reproduced(tmp_path)


def test_a_copy_of_the_run_in_a_subfolder_keeps_its_samples(log, tmp_path):
    log.write(tmp_path / "copy")
    (log.write(tmp_path) / SAMPLES).unlink()
    assert statuses(verify(tmp_path / RESULTS)) == ["unchecked"] * 2


def test_old_runs_in_one_folder_are_paired_by_model(tmp_path):
    for model, output in (("a", "#### 0"), ("b", "#### 0, surely")):
        log = as_before_0_4_3(Log().add_generation())
        log.results["config"]["model_args"] = f"pretrained=org/{model}"
        log.rows["sums"][0]["resps"] = log.rows["sums"][6]["resps"] = [[output]]
        (tmp_path / f"{model}.json").write_text(json.dumps(log.results))
        (tmp_path / f"pretrained__org__{model}_sums.jsonl").write_text(json.dumps(log.rows["sums"], indent=2))
    assert_reproduced(tmp_path, count=4)


@pytest.mark.parametrize("lost", [{2}, {5}, {2, 3, 4, 5}], ids=["gap", "last", "same-share"])
def test_an_old_run_with_no_count_still_shows_missing_items(log, tmp_path, lost):
    log.rows["sums"] = [row for row in as_before_0_4_3(log).rows["sums"] if row["doc_id"] not in lost]
    report = log.verify(tmp_path)
    assert (errors(report), report.scores[0].n) == ({"items-missing"}, 6)


def test_an_old_runs_edited_score_is_not_taken_for_missing_items(tmp_path):
    log = Log().add_choice(count=10, right=1)
    del log.results["n-samples"]
    log.results["results"]["odd"]["acc,none"] = 0.5  # 13 of 26 would have the same standard error
    assert errors(log.verify(tmp_path)) == {"score-mismatch"}


def test_each_results_file_gets_its_own_samples(tmp_path):
    Log().add_choice("odd", right=1).add_choice("odd_2").add_choice("very_odd", right=2).write(tmp_path)
    Log().add_choice("odd", right=4).write(tmp_path, OTHER_STAMP)
    report = verify(tmp_path, metrics=["acc"])
    assert (report.exit_code, [score.recomputed for score in report.scores]) == (0, [0.25, 0.75, 0.5, 1.0])


def test_samples_of_another_time_are_not_taken(log, tmp_path):
    (log.write(tmp_path) / SAMPLES).rename(tmp_path / SAMPLES.replace(STAMP, OTHER_STAMP))
    assert verify(tmp_path).exit_code == 3
    report = verify(tmp_path / RESULTS)
    assert statuses(report) == ["unchecked"] * 2
    assert OTHER_STAMP in report.scores[0].reason


def test_a_renamed_results_file_does_not_guess_between_samples(log, tmp_path):
    log.write(log.write(tmp_path), OTHER_STAMP)
    (tmp_path / f"results_{OTHER_STAMP}.json").unlink()
    report = verify((tmp_path / RESULTS).rename(tmp_path / "results.json"))
    assert report.exit_code == 3
    assert "2 files could hold its samples" in report.scores[0].reason


@pytest.mark.parametrize(
    ("gone", "words"), [(SAMPLES, "--log_samples"), (RESULTS, "no results file")], ids=["samples", "results"]
)
def test_half_a_run_is_not_a_pass(log, tmp_path, gone, words):
    (log.write(tmp_path) / gone).unlink()
    report = verify(tmp_path)
    assert report.exit_code == 3
    assert all(words in score.reason for score in report.scores)


@pytest.mark.parametrize("name", [RESULTS, SAMPLES])
def test_a_truncated_file_is_named(log, tmp_path, name):
    path = log.write(tmp_path) / name
    path.write_bytes(path.read_bytes()[:-40])
    report = verify(tmp_path)
    (problem,) = report.unreadable
    assert (report.exit_code, "truncated" in problem.message, problem.location.path.endswith(name)) == (2, True, True)


def test_a_file_from_0_3_says_so(tmp_path):
    old = {"results": {"piqa": {"acc": 0.6, "acc_stderr": 0.01}}, "versions": {"piqa": 0}, "config": {"model": "gpt2"}}
    (tmp_path / "piqa.json").write_text(json.dumps(old, indent=2))
    report = verify(tmp_path)
    assert report.exit_code == 2
    assert "lm-eval 0.3" in report.unreadable[0].message


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("resps", "x", "`resps`"), ("arguments", 3, "`arguments`"), ("filter", "other", "the filter 'other'")],
)
def test_a_row_of_another_shape_is_named_with_its_line(log, tmp_path, field, value, words):
    log.rows["sums"][2][field] = value
    (problem,) = log.verify(tmp_path).unreadable
    assert words in problem.message
    assert problem.location.line == 3


def grouped():
    log = Log().add_generation().add_choice()
    log.results["group_subtasks"]["all"] = ["odd", "sums"]
    log.results["results"]["all"] = {"acc,none": 0.75, "acc_stderr,none": 0.25}
    return log


@pytest.mark.parametrize("rounds", [100, pytest.param(1500, marks=pytest.mark.full)])
def test_random_damage_gives_a_finding_or_a_clean_error(tmp_path, rounds):
    rng = random.Random(rounds)
    junk = [None, True, -1, 0, 1e308, 10**30, float("nan"), float("inf"), "", "(", "{{", "\ud800", [], [[]], {}]
    junk += [[None], ["a", 1], {"a": None}, [{}], "def f(x): pass"]
    healthy, codes = grouped().verify(tmp_path), set()
    for _ in range(rounds):
        log = grouped()
        part = rng.choice([log.results, log.results["configs"], log.rows["sums"][:1], log.rows["odd"][:1]])
        parent, key = rng.choice(list(places(part)))
        if rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(junk)
        report = log.verify(tmp_path)
        assert not any("not laid out as" in problem.message for problem in report.unreadable), report.unreadable
        assert_sound(report, healthy)
        codes.add(report.exit_code)
    assert codes >= {0, 1, 2}
