import importlib.util
from pathlib import Path

import pytest
import yaml

from evalrepro.scoring.parser import PARSERS
from tests.support.tasks import numbered

LM_EVAL_TASKS = Path(importlib.util.find_spec("lm_eval").origin).parent / "tasks"
LOCAL = {
    "task": "t",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "rows.jsonl"}},
    "test_split": "test",
    "doc_to_text": "Cost: ${{q}} ${x}\n",
    "doc_to_target": "a",
}


def test_a_local_task_runs_after_conversion(space, cli):
    space.write("rows.jsonl", numbered(2))
    assert cli("convert", space.write("theirs.yaml", LOCAL), "-o", "conf/task/t.yaml").code == 0
    assert space.items()[0].prompt == "Cost: $q0 ${x}\n"
    again = cli("convert", "theirs.yaml", "-o", "conf/task/t.yaml")
    assert (again.code, "--force" in again.err) == (2, True)


def test_gsm8k_becomes_the_packaged_contract(space, cli):
    assert cli("convert", LM_EVAL_TASKS / "gsm8k/gsm8k.yaml", "-o", "conf/task/t.yaml").code == 0
    space.write("d/train.jsonl", [{"question": str(n), "answer": "1"} for n in range(9)])
    space.write("d/test.jsonl", [{"question": "?", "answer": "1"}])
    theirs, ours = space.resolve("task.data.folder=d"), space.resolve("task=gsm8k", "task.data.folder=d")

    def meanings(task):
        return [PARSERS.build(spec).meaning() for spec in task.parsers.values()]

    assert meanings(theirs.scoring["t"]) == meanings(ours.scoring["gsm8k"])
    assert theirs.generation["t"].decoding == ours.generation["gsm8k"].decoding
    assert space.items("task.data.folder=d") == space.items("task=gsm8k", "task.data.folder=d")


def test_inline_demonstrations_are_kept(space, cli):
    assert cli("convert", LM_EVAL_TASKS / "gsm8k/gsm8k-cot.yaml", "-o", "conf/task/t.yaml").code == 0
    space.write("d/test.jsonl", [{"question": "?", "answer": "#### 1"}])
    (item,) = space.items("task.data.folder=d")
    assert (len(item.shots), item.targets, item.prompt.count("The answer is")) == (8, ("1",), 8)


def test_includes_are_followed(cli):
    converted = yaml.safe_load(cli("convert", LM_EVAL_TASKS / "arc/arc_challenge.yaml").out)
    assert (converted["data"]["config"], converted["metrics"]) == ("ARC-Challenge", ["acc", "acc_norm"])


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("hellaswag/hellaswag.yaml", "`process_docs` is Python code"),
        ("ifeval/ifeval.yaml", "`prompt_level_strict_acc`"),
        ("wikitext/wikitext.yaml", "loglikelihood_rolling"),
    ],
)
def test_what_cannot_be_converted_is_named(cli, file, named):
    outcome = cli("convert", LM_EVAL_TASKS / file)
    assert outcome.code == 3
    assert named in outcome.err
    assert named in outcome.out.partition("version:")[0]


def test_a_group_becomes_a_suite(space, cli):
    group = {"group": "g", "task": ["a", "b"], "aggregate_metric_list": [{"metric": "acc", "weight_by_size": False}]}
    converted = yaml.safe_load(cli("convert", space.write("g.yaml", group)).out)
    assert converted["averages"] == [{"name": "g", "of": ["a", "b"], "metric": "acc", "weighting": "equal"}]


@pytest.mark.parametrize("text", ["[1]", "a: 1", "include: bad.yaml", "dataset_path: json\nmetric_list: 3"])
def test_other_files_are_refused(space, cli, text):
    outcome = cli("convert", space.write("bad.yaml", text))
    assert (outcome.code, "bad.yaml" in outcome.err) == (2, True)
