"""Likelihood and generation jobs, and their batching. A path writes its results into the jobs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import torch

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.following import Trail
from evalrepro.models.hf.rounding import token_rounding
from evalrepro.models.hf.tokens import Tokens


@dataclass(eq=False)
class LikelihoodJob:
    """The likelihood of a given continuation."""

    context: Tokens
    continuation: Tokens
    logprob: float = 0.0
    greedy: bool = True
    rounding: float = 0.0
    """How far rounding may have moved `logprob`. The tokens' errors add up as squares."""

    @property
    def length(self) -> int:
        return len(self.context) + len(self.continuation)

    @property
    def inputs(self) -> Tokens:
        """What a causal model reads."""
        return self.context + self.continuation[:-1]

    def add(self, logprob: float, greedy: bool, *roundings: float) -> None:
        self.logprob += logprob
        self.greedy &= greedy
        self.rounding = math.hypot(self.rounding, *roundings)

    def restart(self) -> None:
        self.logprob, self.greedy, self.rounding = 0.0, True, 0.0


@dataclass(eq=False)
class GenerationJob:
    """A continuation that the model writes."""

    context: Tokens
    decoding: Decoding
    seed: int
    trail: Trail | None = None
    """For a replay."""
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


Job = TypeVar("Job", LikelihoodJob, GenerationJob)


class ModelPath(Protocol):
    """A way to run a model. Both methods yield jobs as they are finished, and need less memory with a smaller size."""

    def score(self, jobs: Sequence[LikelihoodJob], batch_size: int) -> Iterator[Sequence[LikelihoodJob]]: ...

    def generate(self, jobs: Sequence[GenerationJob], batch_size: int) -> Iterator[Sequence[GenerationJob]]: ...


def batches_by_length(jobs: Sequence[Job], size: int) -> Iterator[list[Job]]:
    """The longest first, so that memory runs out early if at all. Jobs with one context stay together."""
    ordered = sorted(jobs, key=lambda job: (-len(job.context), job.context))
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def padded(rows: Sequence[Tokens], device: Any, *, left: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens and their attention mask."""
    width = max(map(len, rows))

    def pad(row: Tokens) -> Tokens:
        return (0,) * (width - len(row)) + row if left else row + (0,) * (width - len(row))

    masks = [pad((1,) * len(row)) for row in rows]
    return torch.tensor([pad(row) for row in rows], device=device), torch.tensor(masks, device=device)


def decoder_inputs(model: Any, jobs: Sequence[LikelihoodJob], device: Any = None) -> torch.Tensor:
    """For an encoder-decoder model: each continuation, one step late."""
    start = model.generation_config.decoder_start_token_id
    return padded([(start, *job.continuation[:-1]) for job in jobs], device or model.device)[0]


def add_likelihood(job: LikelihoodJob, logits: torch.Tensor) -> None:
    """`logits` begins with a row for each token of the continuation."""
    dtype, logits = logits.dtype, logits[: len(job.continuation)].float()
    targets = torch.tensor(job.continuation, device=logits.device)
    logprobs = logits.log_softmax(dim=-1).gather(1, targets[:, None])
    tops, likeliest = logits.max(dim=-1)
    roundings = (token_rounding(top, dtype) for top in tops.tolist())
    job.add(logprobs.double().sum().item(), bool((likeliest == targets).all()), *roundings)
