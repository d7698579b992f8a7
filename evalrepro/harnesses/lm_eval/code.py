"""HumanEval and MBPP: how a reply became a program, and which figures come from running it."""

from __future__ import annotations

import re
from typing import Any

from evalrepro.harnesses.lm_eval.config import KnownFunction, TaskConfig, is_code, recognize
from evalrepro.harnesses.lm_eval.samples import FilterRows, Samples
from evalrepro.runs.kit import as_list, mapping
from evalrepro.runs.run import Claim
from evalrepro.scoring.metrics.code import PassesTests, tests_of
from evalrepro.scoring.parser import Answer, Parser
from evalrepro.scoring.parsers.code import Code, LmEvalCode
from evalrepro.scoring.reducer import Mean
from evalrepro.scoring.reducers.sampling import PassAtK
from evalrepro.scoring.scorer import Method
from evalrepro.scoring.tools.opencoder import Sanitized

_PASS_AT = re.compile(r"pass(?:@|_at_)([1-9]\d{0,3})")
_USUAL_SHARE = 0.8


def _parsers(config: TaskConfig, pipeline: str) -> list[Parser]:
    """A filter is logged by its name alone. What that name stands for in lm-eval comes first."""
    named = str(config.pipelines.get(pipeline))
    usual = "reply" if "custom" not in named else "block" if "mbpp" in config.name else "completion"
    usual = "until_fence" if "build_predictions_instruct" in named else usual
    takes: Any = dict.fromkeys((usual, "completion", "until_fence", "reply", "block"))
    return [*(LmEvalCode(take=take) for take in takes), Code(), *[Sanitized()] * ("humaneval" in config.name)]


def _other_programs(parser: Parser, samples: Samples, stored: FilterRows) -> dict[str, int | None]:
    """The id and line of each item whose raw outputs do not give its stored programs."""
    return {
        item.id: item.line
        for position, item in enumerate(samples.items)
        if (logged := stored.answers.get(position)) is not None
        and [each.text if isinstance(each, Answer) else "" for each in parser.answers(item)]
        != as_list(logged)[: len(item.replies)]
    }


def add_execution(claim: Claim, config: TaskConfig, samples: Samples, stored: FilterRows) -> bool:
    """Says whether the claim is a pass@k. It can accuse only if both the metric and the filter are lm-eval's own."""
    found = _PASS_AT.fullmatch(claim.key.metric)
    if not (found and samples.items and all(map(tests_of, samples.items))):
        return False
    parsers = _parsers(config, str(claim.key.parser))
    parser, others = parsers[0], _other_programs(parsers[0], samples, stored)
    for other in parsers[1:]:
        if others and len(fewer := _other_programs(other, samples, stored)) < min(len(others), len(samples.items) / 2):
            parser, others = other, fewer
    method = Method(parser, PassesTests(), Mean() if found[1] == "1" else PassAtK(int(found[1])))
    sources = [mapping(entry).get("metric") for entry in as_list(config.settings.get("metric_list"))]
    is_known = {recognize(source) for source in sources if is_code(source)} == {KnownFunction.CODE_EVAL}
    if is_known and not config.custom_scorer and not others and stored.answers:
        claim.method, claim.reason = method, None
    else:
        claim.candidates = [method]
        claim.reason = "its filter or its metric is not lm-eval's own"
        is_edit = parser == parsers[0] and len(others) <= (1 - _USUAL_SHARE) * len(samples.items)
        if others and is_edit:
            samples.faults["programs"] |= others
    return True
