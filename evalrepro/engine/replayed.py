"""Holds a stored reply to the one that the model gives again."""

from __future__ import annotations

import operator
from dataclasses import dataclass

from msgspec import structs

from evalrepro.findings.wording import quoted
from evalrepro.models.requests import Request
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metrics.accuracy import UNCONDITIONAL


@dataclass(frozen=True)
class Tolerance:
    """How far a log-likelihood may lie from the stored one."""

    least: float
    in_half_precision: bool
    follows_rounding: bool
    """It is wider where the back end says that rounding moves a value further, as that of a long continuation."""


@dataclass(frozen=True)
class Replayed:
    item: Item
    stored: Reply
    again: Reply
    request: Request
    rounding: tuple[float, ...]

    @property
    def key(self) -> tuple[str, int]:
        return self.item.id, self.request.repeat

    @property
    def has_another_text(self) -> bool:
        return self.again.logprobs is None and (self.again.text or "") != self.stored.text

    def guided(self) -> Request:
        """The request again, with near-ties to be broken as in the stored text."""
        stored = self.stored
        return structs.replace(self.request, expected=(stored.reasoning or "") + (stored.uncut or stored.text or ""))

    def _logprobs(self, reply: Reply) -> tuple[float, ...]:
        asked_twice = self.request.unconditioned is not None
        return (*(reply.logprobs or ()), *((reply.extra or {}).get(UNCONDITIONAL, ()) if asked_twice else ()))

    @property
    def distances(self) -> list[float]:
        """For each log-likelihood. There are none if the replies do not have as many."""
        stored, again = self._logprobs(self.stored), self._logprobs(self.again)
        return [abs(a - b) for a, b in zip(stored, again, strict=True)] if len(stored) == len(again) else []

    def allowed(self, tolerance: Tolerance) -> list[float]:
        """For each of the distances."""
        if tolerance.follows_rounding and self.rounding:
            return [max(tolerance.least, each) for each in self.rounding]
        return [tolerance.least] * len(self._logprobs(self.again))

    def problem(self, tolerance: Tolerance) -> str | None:
        stored, again = self.stored, self.again
        if (prompt := self.request.item.prompt) != self.item.prompt:
            return f"the contract gives the prompt {quoted(prompt)}, but {quoted(self.item.prompt)} is stored"
        if self.has_another_text:
            return f"the model gives {quoted(again.text or '')}, but {quoted(stored.text)} is stored"
        if again.logprobs is None:
            return None
        if not (self.distances and all(map(operator.le, self.distances, self.allowed(tolerance)))):
            ours, theirs = ([round(value, 4) for value in self._logprobs(each)] for each in (again, stored))
            return f"the log-likelihoods are {ours}, but {theirs} are stored"
        # In 16 bits, the likeliest token too often ties with another for this to mean anything.
        if not tolerance.in_half_precision and stored.greedy and again.greedy and stored.greedy != again.greedy:
            return f"whether each continuation is the greedy one is {again.greedy}, but {stored.greedy} is stored"
        return None
