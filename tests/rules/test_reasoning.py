"""Reasoning that is graded or cut off, letters that are rejected for their form, and ties."""

import pytest

from evalrepro.scoring.parser import PARSERS
from tests.support.runs import build_run, choice_item, findings, is_clean, item, task

AFTER = PARSERS.create("strict", {"after_reasoning": True})
MARKUPS = [
    "<think>{}</think>{}",
    "{}</think>{}",
    "[THINK]{}[/THINK]{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "analysis{}assistantfinal{}",
]


@pytest.mark.parametrize("markup", MARKUPS)
def test_a_parser_can_be_told_to_pass_over_reasoning(markup):
    thinking = task([item(1, markup.format("Maybe #### 3 ", "#### 4"), "#### 4")])
    graded, passed_over = build_run(thinking, parser="strict"), build_run(thinking, parser=AFTER)
    assert findings(graded, "reasoning-scored") and is_clean(passed_over, "reasoning-scored")
    assert (graded.claims[0].value, passed_over.claims[0].value) == (0, 1)
    assert is_clean(graded, "reasoning-cut-off")


@pytest.mark.parametrize(("prompt", "reply"), [("Q:", "<think>Maybe #### 4"), ("Q: <think>\n", "Maybe #### 4")])
def test_reasoning_that_a_stop_string_ends(prompt, reply):
    run = build_run(task([item(1, reply, "#### 4", prompt=prompt)], decoding__stops=("\n\n",)), parser=AFTER)
    (finding,) = findings(run, "reasoning-cut-off")
    assert run.claims[0].value == 0 and "remove the stop strings" in finding.fix


def test_a_right_letter_that_is_marked_wrong():
    assert findings(build_run(task([item(1, "B. 18", "B"), item(2, "A", "A")])), "letter-rejected")
    assert is_clean(build_run(task([item(1, "C. 18", "B"), item(2, "A", "A")])), "letter-rejected")


def test_only_a_tie_that_decides_is_reported():
    def run(*logprobs):
        return build_run(task([choice_item(1, logprobs, 0)]), metric="acc")

    assert findings(run(-1.0, -1.0, -2.0), "tied-options")
    assert is_clean(run(-1.0, -2.0, -2.0), "tied-options") and is_clean(run(-2.0, -1.0, -1.0), "tied-options")
