"""The two kinds of work that a path does. A path writes its results into the jobs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.tokens import Tokens


@dataclass(eq=False)
class Scoring:
    """The likelihood of a given continuation."""

    context: Tokens
    continuation: Tokens
    logprob: float = 0.0
    greedy: bool = True

    @property
    def length(self) -> int:
        return len(self.context) + len(self.continuation)

    @property
    def inputs(self) -> Tokens:
        """What a causal model reads."""
        return self.context + self.continuation[:-1]

    def add(self, logprob: float, greedy: bool) -> None:
        self.logprob += logprob
        self.greedy &= greedy

    def restart(self) -> None:
        self.logprob, self.greedy = 0.0, True


@dataclass(eq=False)
class Generation:
    """A continuation that the model writes."""

    context: Tokens
    decoding: Decoding
    seed: int
    continuation: Tokens = ()
    logprob: float = 0.0
    """Of the continuation so far, at temperature 1."""
    finish_reason: str | None = None

    @property
    def length(self) -> int:
        """The most that it can grow to."""
        return len(self.context) + self.decoding.max_tokens

    def restart(self) -> None:
        self.continuation, self.logprob, self.finish_reason = (), 0.0, None


Job = TypeVar("Job", Scoring, Generation)


class ModelPath(Protocol):
    """A way to run a model. Both methods yield jobs as they are finished, and need less memory with a smaller size."""

    def score(self, jobs: Sequence[Scoring], batch_size: int) -> Iterator[Sequence[Scoring]]: ...

    def generate(self, jobs: Sequence[Generation], batch_size: int) -> Iterator[Sequence[Generation]]: ...


def batches_by_length(jobs: Sequence[Job], size: int) -> Iterator[list[Job]]:
    """The longest first, so that memory runs out early if at all. Jobs with one context stay together."""
    ordered = sorted(jobs, key=lambda job: (-len(job.context), job.context))
    return (ordered[start : start + size] for start in range(0, len(ordered), size))
