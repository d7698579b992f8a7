"""The two kinds of work that a path does. A path writes its results into the jobs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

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


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = tokenizer
        declared = model.generation_config.eos_token_id
        self._end_tokens = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}

    def advance(self, jobs: Sequence[Generation], logits: torch.Tensor) -> None:
        """Give each unfinished job its next token, from its row of `logits`."""
        logits = logits.float()
        tokens = [
            _sample(row, job) if job.decoding.temperature and not job.finish_reason else likeliest
            for job, row, likeliest in zip(jobs, logits, logits.max(dim=-1).indices.tolist(), strict=True)
        ]
        logprobs = logits.log_softmax(dim=-1)[range(len(jobs)), tokens].tolist()
        for job, token, logprob in zip(jobs, tokens, logprobs, strict=True):
            if not job.finish_reason:
                job.continuation += (token,)
                job.logprob += logprob
                job.finish_reason = self._finish_reason(job)

    def text(self, job: Generation) -> str:
        """All that was written, without special tokens."""
        ended = job.continuation[-1] in self._end_tokens
        tokens = job.continuation[:-1] if ended else job.continuation
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def _finish_reason(self, job: Generation) -> str | None:
        if not math.isfinite(job.logprob):
            return "error"
        if job.continuation[-1] in self._end_tokens:
            return "stop"
        if stops := [stop for stop in job.decoding.stops if stop]:
            # A stop spans at most a token for each byte. One more keeps its leading space from being dropped.
            span = max(len(stop.encode()) for stop in stops) + 1
            tail = self._tokenizer.decode(list(job.continuation[-span:]))
            if any(stop in tail for stop in stops):
                return "stop"
        return "length" if len(job.continuation) >= job.decoding.max_tokens else None


def _sample(logits: torch.Tensor, job: Generation) -> int:
    """Gumbel-max sampling, with noise that follows from the seed and the step alone.

    Unlike a walk along the cumulative distribution, it is swayed by rounding only when two tokens all but tie.
    """
    decoding = job.decoding
    scores = logits / decoding.temperature
    if 0 < decoding.top_k < len(scores):
        scores = scores.masked_fill(scores < scores.topk(decoding.top_k).values[-1], -torch.inf)
    if decoding.top_p < 1:
        ranked = scores.sort(descending=True).values
        last_kept = min(int((ranked.softmax(dim=0).cumsum(dim=0) < decoding.top_p).sum()), len(ranked) - 1)
        scores = scores.masked_fill(scores < ranked[last_kept], -torch.inf)
    draws = np.random.default_rng([job.seed % 2**64, len(job.continuation)]).standard_exponential(len(scores))
    return int(np.argmax(scores.cpu().numpy() - np.log(draws)))


def padded(rows: Sequence[Tokens], device: Any, *, left: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens and their attention mask."""
    width = max(map(len, rows))

    def pad(row: Tokens) -> Tokens:
        return (0,) * (width - len(row)) + row if left else row + (0,) * (width - len(row))

    masks = [pad((1,) * len(row)) for row in rows]
    return torch.tensor([pad(row) for row in rows], device=device), torch.tensor(masks, device=device)


def decoder_inputs(model: Any, jobs: Sequence[Scoring]) -> torch.Tensor:
    """For an encoder-decoder model: each continuation, one step late."""
    start = model.generation_config.decoder_start_token_id
    return padded([(start, *job.continuation[:-1]) for job in jobs], model.device)[0]


def add_likelihood(job: Scoring, logits: torch.Tensor) -> None:
    """`logits` begins with a row for each token of the continuation."""
    logits = logits[: len(job.continuation)].float()
    targets = torch.tensor(job.continuation, device=logits.device)
    logprobs = logits.log_softmax(dim=-1).gather(1, targets[:, None])
    job.add(logprobs.double().sum().item(), bool((logits.argmax(dim=-1) == targets).all()))
