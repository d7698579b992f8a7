import json

import pytest

from evalrepro.contract.contract import Contract, Generation, Scoring
from evalrepro.contract.model import Model, TrainingData
from tests.support.runs import build_run, findings, is_clean, item, skip_reason, task

FLOATS, SEED, OVERLAP = "contract-incomplete", "single-seed", "training-overlap"
COMMIT = "2290a62682d06624634c1f46a6ad5be0f47f38aa"
QUESTION = "A ferry leaves the harbour every twelve minutes and takes forty cars, so how many cross in an hour?"


def run_with(count=1, **setup):
    return build_run(*(task([item(n, "4", "4") for n in range(count)], name, **setup) for name in "ab"))


@pytest.mark.parametrize(
    ("setup", "problem"),
    [
        ({"model__name": "org/model", "model__revision": "main"}, "revision `main`"),
        ({"model__backend": "api", "model__name": "gpt-4o"}, "`gpt-4o`"),
        ({"model__backend": "api", "model__name": "llama-3.1-405b"}, "API name"),
        ({"data__revision": "dev"}, "revision `dev`"),
        ({"decoding__temperature": 0.7}, "without a recorded seed"),
    ],
)
def test_what_floats_is_reported_once_for_all_tasks(setup, problem):
    [finding] = findings(run_with(**setup), FLOATS)
    assert problem in finding.message


def test_what_another_tool_cannot_record_is_only_a_note():
    assert findings(run_with(model__name="/weights/model", model__revision="main"), FLOATS) == []


@pytest.mark.parametrize("name", ["gpt-4-0613", "gpt-4o-2024-08-06", "claude-3-haiku-20240307", "gemini-1.5-pro-002"])
def test_dated_api_names_are_pinned(name):
    assert is_clean(run_with(model__backend="api", model__name=name), FLOATS)


def test_a_commit_and_a_seed_pin_a_run_and_an_unknown_revision_is_not_checked():
    assert is_clean(run_with(model__revision=COMMIT, decoding__temperature=0.7, decoding__seed=0), FLOATS)
    assert skip_reason(run_with(), FLOATS)


def test_one_sample_on_a_small_set():
    assert findings(run_with(3, decoding__temperature=0.7), SEED)
    assert not findings(run_with(3, decoding__temperature=0.7), SEED, items=3)
    assert not findings(run_with(3, decoding__temperature=0.7, decoding__repeats=4), SEED)
    assert is_clean(run_with(3, decoding__temperature=0), SEED)
    assert skip_reason(run_with(3), SEED)


def test_retrieved_soft_prompts_rest_on_one_draw():
    [finding] = findings(run_with(decoding__temperature=0, model__soft_prompts={"queries": 32}), SEED)
    assert "queries" in finding.message


def trained(rows, root=None, data="data/test.jsonl", **training):
    items = [item(n, "4", "4", row=row, prompt=f"Q: {row['q']}\nA:") for n, row in enumerate(rows)]
    contract = Contract(Generation(Model("m", training_data=TrainingData(**training)), {}), Scoring({}))
    return build_run(task(items, data__name=data), contract=contract, root=root)


def test_a_shared_source():
    rows = [{"q": "Why?", "source": "Stack Exchange"}, {"q": "How?", "source": "authors"}]
    assert findings(trained(rows, sources=("stackexchange",)), OVERLAP)[0].items == ["0"]
    assert "`GAIR/lima`" in findings(trained(rows, data="data/lima.jsonl", sources=("GAIR/lima",)), OVERLAP)[0].message
    assert is_clean(trained(rows, sources=("dolly",)), OVERLAP)


@pytest.mark.parametrize("file", ["train.jsonl", "train.txt"])
def test_shared_text_points_at_the_training_file(tmp_path, file):
    def run(text):
        lines = [text if file.endswith("txt") else json.dumps({"turns": [text]}) for text in ("Hello there.", text)]
        (tmp_path / file).write_text("\n".join(lines))
        return trained([{"q": "What is the colour of snow?"}, {"q": QUESTION}], tmp_path, files=(file,))

    [finding] = findings(run("Puzzle: " + QUESTION.upper()[:80]), OVERLAP)
    assert finding.items == ["1"]
    assert finding.evidence[0].endswith(f"{file}:2")
    assert findings(run("what is the colour of snow"), OVERLAP)[0].items == ["0"]
    assert is_clean(run(" ".join(QUESTION.split()[:12])), OVERLAP)


def test_text_that_many_items_share_is_no_overlap(tmp_path):
    (tmp_path / "train.txt").write_text(QUESTION)
    assert is_clean(trained([{"q": f"{QUESTION} {n}"} for n in range(12)], tmp_path, files=("train.txt",)), OVERLAP)


def test_undeclared_absent_or_unreadable_training_data_is_not_checked(tmp_path):
    (tmp_path / "broken.jsonl").write_text('{"q": 1}\n{"q"\n{"q": 2}\n')
    assert "no training data is declared" in skip_reason(run_with(), OVERLAP)
    for file in ("gone.jsonl", "broken.jsonl", "../outside.txt"):
        assert file in skip_reason(trained([{"q": QUESTION}], tmp_path, files=(file,)), OVERLAP)
