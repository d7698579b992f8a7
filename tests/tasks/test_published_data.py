"""The packaged contracts, on folders in their published layouts and on a stand-in for the hub."""

import json
import sys
from types import SimpleNamespace

import pytest

from evalrepro.errors import InputError
from tests.support.tasks import members

COMMIT = "c" * 40
ARC_ROW = {"id": "M1", "question": "Why?", "choices": {"text": ["Sun", "Wind"], "label": ["1", "2"]}, "answerKey": "2"}


def test_arc_reads_the_authors_folder_as_the_hubs_copy(space):
    choices = [{"text": "Sun", "label": "1"}, {"text": "Wind", "label": "2"}]
    original = {"id": "M1", "question": {"stem": "Why?", "choices": choices}, "answerKey": "2"}
    space.write("arc/ARC-Easy/ARC-Easy-Test.jsonl", [original])
    space.write("arc/ARC-Easy/ARC-Easy-Test.csv", "another,layout\n1,2\n")
    space.write("hub/ARC-Easy/test-00000-of-00001.jsonl", [ARC_ROW])
    (item,) = space.items("task=arc_easy", "task.data.folder=arc")
    assert (item.id, item.prompt, item.targets) == ("M1", "Question: Why?\nAnswer:", ("Wind",))
    assert space.items("task=arc_easy", "task.data.folder=hub") == [item]
    with pytest.raises(InputError, match="no file for the split `test` of `ARC-Challenge`"):
        space.resolve("task=arc_challenge", "task.data.folder=arc")


def test_hellaswag_is_cleaned_as_lm_eval_does(space):
    row = {"activity_label": "Tea", "ctx_a": "[header] Brew [title] Boil it.", "ctx_b": "she", "label": 1}
    space.write("h/hellaswag_val.jsonl", [row | {"endings": ["waits [step] a bit", " pours"]}])
    space.write("h/hellaswag_test.jsonl", [row])
    (item,) = space.items("task=hellaswag", "task.data.folder=h")
    assert (item.prompt, item.choices, item.gold) == ("Tea: Brew. Boil it. She", ("waits a bit", "pours"), (1,))


def test_ifeval_rows_are_checked_before_the_model_runs(space):
    row = {"key": 7, "prompt": "No commas.", "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}
    space.write("i/input_data.jsonl", [row])
    assert [item.id for item in space.items("task=ifeval", "task.data.folder=i")] == ["7"]
    space.write("i/input_data.jsonl", [row, row | {"key": 8, "kwargs": []}])
    with pytest.raises(InputError, match=r"input_data.jsonl:2: "):
        space.resolve("task=ifeval", "task.data.folder=i")


def test_published_ifeval(space, shared):
    rows = map(json.loads, (shared / "ifeval/input_data.jsonl").read_text().splitlines())
    items = space.items("task=ifeval", f"task.data.folder='{shared / 'ifeval'}'")
    assert [(item.id, item.prompt) for item in items] == [(str(row["key"]), row["prompt"]) for row in rows]


def test_mmlu_from_the_authors_csv_files(space):
    for subject in ("high_school_biology", "college_biology"):
        space.write(f"m/test/{subject}_test.csv", f'" {subject}, why?\n",1,2,3,NA,D\n')
        space.write(f"m/dev/{subject}_dev.csv", "Cell?,a,b,c,d,B\n")
    overrides = ("task=mmlu", "task.data.folder=m", "shots=1")
    (item,) = space.items(*overrides, name="mmlu_college_biology")
    assert item.prompt == (
        "The following are multiple choice questions (with answers) about college biology.\n\n"
        "Cell?\nA. a\nB. b\nC. c\nD. d\nAnswer: B\n\ncollege_biology, why?\nA. 1\nB. 2\nC. 3\nD. NA\nAnswer:"
    )
    assert (item.continuations, item.gold) == ((" A", " B", " C", " D"), (3,))
    resolved = space.resolve(*overrides)
    assert (len(resolved.generation), len(members(resolved)["mmlu", "acc"])) == (2, 57)
    assert {one.average.weighting for one in resolved.averages} == {"size"}


def test_mmlu_from_one_file_with_a_subject_column(space):
    rows = [{"question": s, "choices": list("wxyz"), "answer": 0, "subject": s} for s in ("anatomy", "virology")]
    space.write("m/all/test-00000-of-00001.jsonl", rows)
    overrides = ("task=mmlu", "task.data.folder=m", "task.only=[virology]")
    assert [item.row["subject"] for item in space.items(*overrides)] == ["virology"]
    assert members(space.resolve(*overrides)) == {("mmlu_subset", "acc"): ["mmlu_virology"]}


def test_a_malformed_mmlu_row_is_named(space):
    space.write("m/test/anatomy_test.csv", "Q?,a,b,c,d,A\nQ?,a,b,c,E\n")
    with pytest.raises(InputError, match=r"anatomy_test.csv:2: "):
        space.resolve("task=mmlu", "task.data.folder=m")


@pytest.fixture
def fetched(monkeypatch):
    """The calls made to a stand-in for `datasets`."""
    calls = []

    def load_dataset(repo, config, *, split, revision, cache_dir):
        calls.append((repo, config, split, revision))
        if repo == "example/gone":
            raise ConnectionError("no route\nand a long explanation")
        return [ARC_ROW]

    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))
    finder = SimpleNamespace(dataset_info=lambda repo, revision: SimpleNamespace(sha=COMMIT))
    monkeypatch.setitem(sys.modules, "huggingface_hub", finder)
    return calls


def test_a_hub_split_is_fetched_once_and_never_while_checking(space, fetched):
    with pytest.raises(InputError, match="evalrepro lock"):
        space.resolve("task=arc_easy")
    pinned = space.resolve("task=arc_easy", may_fetch=True).generation["arc_easy"].data.file
    assert pinned.path == f"data/hub/allenai--ai2_arc/{fetched[0][3]}/ARC-Easy-test.jsonl"
    assert space.items("task=arc_easy")[0].row == ARC_ROW
    space.resolve("task=arc_easy", may_fetch=True)
    assert [call[:3] for call in fetched] == [("allenai/ai2_arc", "ARC-Easy", "test")]


def test_a_branch_is_pinned_to_its_commit_and_the_lock_keeps_it(space, fetched):
    overrides = ("task=arc_easy", "task.data.revision=main")
    task = space.resolve(*overrides, may_fetch=True).generation["arc_easy"]
    assert fetched[0][3] == COMMIT
    (space.root / "data").rename(space.root / "elsewhere")
    locked = {task.data.file.path: task.data.file.digest}
    assert space.resolve(*overrides, locked_digests=locked).generation["arc_easy"] == task


def test_a_failed_fetch_offers_a_local_copy(space, fetched):
    with pytest.raises(InputError, match=r"no route \(fix: .*task.data.folder"):
        space.resolve("task=arc_easy", "task.data.hub=example/gone", may_fetch=True)
