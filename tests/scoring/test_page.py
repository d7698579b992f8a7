"""Runs the examples in docs/scoring.md."""

import re
from pathlib import Path

import msgspec
import pytest
import yaml

from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.reducer import REDUCERS
from evalrepro.scoring.scorer import score_items
from tests.support.scoring import method, parsed

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/scoring.md").read_text(encoding="utf-8")
COUNTEREXAMPLES = {
    name: (yaml.safe_load(case), float(score))
    for name, case, score in re.findall(r"(?m)^\| `(\w+)` \|.*\| `(\{.*\})` \| (\S+) \|$", PAGE)
}


@pytest.mark.parametrize("name", COUNTEREXAMPLES)
def test_each_counterexample_scores_as_the_page_says(name):
    case, score = COUNTEREXAMPLES[name]
    choices = case.get("choices", {})
    reply = msgspec.convert(
        {"text": case.get("output"), "logprobs": [*choices.values()], **case.get("reply", {})}, Reply
    )
    gold = (case["gold"],) if choices else ()
    item = Item("0", [reply], (case.get("target", ""),), tuple(choices), gold, row=case.get("row"))
    [tally] = score_items([item], [method(METRICS.create(name, case.get("options")))])
    assert tally.estimate.value == pytest.approx(score, abs=5e-4)


def test_everything_that_a_task_may_name_is_on_the_page():
    metrics = {
        kind.bare_name()
        for kind in METRICS.builtin().values()
        if kind.__module__.startswith("evalrepro.")
        and kind.reads != "judgments"
        and not kind.runs_code
        and not kind.id.startswith(("inspect_", "helm_", "lighteval_"))
    }
    assert metrics == set(COUNTEREXAMPLES)
    parsers = {path.stem for path in (ROOT / "conf/parser").iterdir()} - {"task"}
    reducers = {name.removesuffix("@1") for name in REDUCERS.builtin()}
    assert [name for name in parsers | reducers if f"`{name}`" not in PAGE] == []


def test_the_table_of_equal_answers():
    table = (ROOT / "docs/grading.md").read_text(encoding="utf-8").split("| Kind | Equal |")[1].split("\n\n")[0]
    pairs = re.findall("`([^`]+)` and `([^`]+)`", table)
    assert len(pairs) == 10
    items = [Item(one, [Reply(rf"\boxed{{{one}}}")], (other,)) for one, other in pairs]
    [tally] = score_items(items, [method(METRICS.create("exact_match"), "math")])
    assert tally.estimate.value == 1


def test_the_table_of_numbers():
    rows = re.findall(r"(?m)^\| ((?:`[^`]+` )+)\| ([-\d.]+|no answer) \|$", PAGE)
    assert len(rows) == 6
    for written, expected in rows:
        assert {parsed("number", text) or "no answer" for text in re.findall("`([^`]+)`", written)} == {expected}
