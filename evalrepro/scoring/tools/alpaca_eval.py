"""How AlpacaEval reads its judge's verdicts."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from evalrepro.scoring.items import Judgment
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.parsers.judge import VerdictParser

_ENTRY = re.compile(r"\{[^{}]*\}")
_MODEL = re.compile(r"""["']model["']\s*:\s*["'](\w+)["']""")
_RANK = re.compile(r"""["']rank["']\s*:\s*(\d+)""")


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class LikelihoodVerdict(VerdictParser):
    """AlpacaEval 2's soft verdict: the first label's share of the two labels' probability."""

    id = "verdict_logprobs@1"
    first: str = "m"
    second: str = "M"
    discrete: bool = False
    """The likelier label wins outright, and the second wins ties."""

    def first_share(self, judgment: Judgment) -> float | None:
        logprobs = judgment.logprobs or {}
        first, second = logprobs.get(self.first, -math.inf), logprobs.get(self.second, -math.inf)
        best = max(first, second)
        if not math.isfinite(best) or math.isnan(first + second):
            return None
        if self.discrete:
            return float(first > second)
        return math.exp(first - best) / (math.exp(first - best) + math.exp(second - best))


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class RankingVerdict(VerdictParser):
    """AlpacaEval 1's verdict: the rank, 1 or 2, that a list of `{"model": ..., "rank": ...}` gives the first label."""

    id = "verdict_ranking@1"
    first: str = "model_1"

    def first_share(self, judgment: Judgment) -> float | None:
        for entry in _ENTRY.findall(judgment.text or ""):
            model, rank = _MODEL.search(entry), _RANK.search(entry)
            if model and rank and model[1] == self.first:
                return {"1": 1.0, "2": 0.0}.get(rank[1])
        return None
