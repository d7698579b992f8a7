import shutil

import pyarrow.parquet
import pytest
import xxhash

from tests.support.outside_runs import (
    checked,
    edit_json,
    errors,
    healthy_lighteval,
    lighteval_row,
    statuses,
    write_lighteval,
)

CHARACTERS = "LoglikelihoodAcc(logprob_normalization=LogProbCharNorm(name='norm', ignore_first_space={}))"


def test_any_part_of_a_run_finds_the_rest(tmp_path):
    for path in (*healthy_lighteval(tmp_path), tmp_path):
        assert [(s.task, s.recomputed, s.status) for s in checked(path).scores] == [("quiz|0", 0.5, "reproduced")]


def test_details_of_another_time_are_not_used(tmp_path):
    results, _ = healthy_lighteval(tmp_path)
    (score,) = checked(results.rename(results.with_name("results_2025-06-06T01-01-01.5.json"))).scores
    assert score.status == "unchecked"
    assert "--save-details" in score.reason


@pytest.mark.parametrize(
    ("function", "output", "gold", "value"),
    [
        ("ExactMatches(strip_strings=False, type_exact_match=full)", "cat ", "cat", 0),
        ("ExactMatches(strip_strings=True, type_exact_match=suffix)", "a cat", "cat", 1),
        ("ExactMatches(normalize_gold=helm_normalizer, normalize_pred=helm_normalizer)", "The X-ray!", "x ray", 1),
        (
            "ExactMatches(normalize_gold=gsm8k_normalizer, normalize_pred=gsm8k_normalizer)",
            "#### 1,200",
            "#### 1200",
            1,
        ),
        ("F1_score(aggregation_function=max, normalize_gold=None, strip_strings=False)", "a cat cat", "cat", 2 / 3),
    ],
)
def test_described_text_metrics(tmp_path, function, output, gold, value):
    write_lighteval(tmp_path, [lighteval_row("0", [gold], 0, {"m": value}, text=[output])], {"m": value}, function)
    assert statuses(checked(tmp_path)) == ["reproduced"]


@pytest.mark.parametrize(
    ("function", "value"),
    [
        ("LoglikelihoodAcc(logprob_normalization=None)", 1),
        (CHARACTERS.format(False), 1),  # -1/2 against -3/5
        (CHARACTERS.format(True), 0),  # -1/1 against -3/4
    ],
)
def test_accuracies(tmp_path, function, value):
    rows = [lighteval_row("0", [" a", " bbbb"], 0, {"acc": value}, logprobs=[-1.0, -3.0])]
    write_lighteval(tmp_path, rows, {"acc": value}, function)
    assert statuses(checked(tmp_path)) == ["reproduced"]


@pytest.mark.parametrize(
    ("function", "status"),
    [
        ("ExactMatches(strip_strings=True)", "differs"),
        ("ExactMatches(normalize_pred=my_own)", "consistent"),
        ("compute", "consistent"),
    ],
)
def test_only_a_described_function_is_disputed(tmp_path, function, status):
    write_lighteval(tmp_path, [lighteval_row("0", ["18"], 0, {"em": 1}, text=["dix-huit"])], {"em": 1}, function)
    assert statuses(checked(tmp_path)) == [status]


@pytest.mark.parametrize("as_text", [False, True])
def test_the_flat_layout(tmp_path, as_text):
    row = {"predictions": [[-2.0, 0.0], [-1.0, 1.0]], "choices": [" a", " b"], "gold_index": [1], "metrics": {"acc": 1}}
    row = {name: str(value) if as_text else value for name, value in row.items()} | {"example": "Which?"}
    write_lighteval(tmp_path, [row], {"acc": 1}, "compute", task="leaderboard|arc|0")
    assert statuses(checked(tmp_path)) == ["reproduced"]


def test_fewer_details_than_documents(tmp_path):
    rows = [lighteval_row("0", ["a"], 0, {"em": 1}, text=["a"])]
    write_lighteval(tmp_path, rows, {"em": 1}, "compute", effective_num_docs=3)
    assert errors(checked(tmp_path)) == {"items-missing"}


def test_an_edited_overall_mean_differs(tmp_path):
    edit_json(healthy_lighteval(tmp_path)[0], lambda document: document["results"]["all"].update(em=0.9))
    assert [(s.task, s.status) for s in checked(tmp_path).scores] == [("quiz|0", "reproduced"), ("all", "differs")]


def test_renamed_results_take_the_details_beside_them_unless_others_could(tmp_path):
    results, details = healthy_lighteval(tmp_path)
    renamed = results.rename(details.with_name("mine.json"))
    assert statuses(checked(renamed)) == ["reproduced"]
    details.with_name("other.json").write_bytes(renamed.read_bytes())
    assert statuses(checked(renamed)) == ["unchecked"]


def keep_rows(details, positions):
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(details).take(positions), details)


@pytest.mark.parametrize(
    ("positions", "found"), [([2, 0, 1], set()), ([0, 1], {"checksum-mismatch"}), ([2], {"checksum-mismatch"})]
)
def test_a_dropped_row_shows_though_the_mean_is_unchanged(tmp_path, positions, found):
    rows = [lighteval_row(str(n), ["a"], 0, {"em": 1}, text=["a"]) for n in range(3)]
    results, details = write_lighteval(tmp_path, rows, {"em": 1}, "compute")
    hashes = sorted(xxhash.xxh64_hexdigest(f"Question {n}".encode()) for n in range(3))
    summary = {"quiz|0": {"hashes": {"hash_examples": xxhash.xxh64_hexdigest("".join(hashes).encode())}}}
    edit_json(results, lambda document: document.update(summary_tasks=summary))
    keep_rows(details, positions)
    report = checked(tmp_path)
    assert errors(report) == found
    assert ("reproduced" in statuses(report)) == (not found)


def test_lightevals_own_hash_shows_a_dropped_row(shared, tmp_path):
    run = shutil.copytree(shared / "runs/lighteval", tmp_path / "run", copy_function=shutil.copyfile)
    assert errors(checked(run)) == set()
    keep_rows(next(run.glob("*/details_squad*")), [0])
    assert errors(checked(run)) == {"checksum-mismatch"}
