"""Chooses each next token of a generation, and decides when it ends. Both paths use it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.following import Trail
from evalrepro.models.hf.jobs import GenerationJob
from evalrepro.models.hf.rounding import token_rounding
from evalrepro.models.hf.tokens import Tokens
from evalrepro.models.markers import answer_start, marker_tokens, open_marker

_MARKER_TOKENS = 32
_MAX_TIED = 16


class Decoder:
    def __init__(self, tokenizer: Any, model: Any, *, keeps_markers: bool = True, splits: bool = False) -> None:
        """With `splits`, reasoning is kept apart from the answer, and no stop string ends it."""
        self._tokenizer, self._splits, self._dtype = tokenizer, splits, model.dtype
        special = {token.content: index for index, token in tokenizer.added_tokens_decoder.items() if token.special}
        markers = {special[name] for name in marker_tokens(set(special))} if keeps_markers else set()
        self._unshown = {*special.values(), *tokenizer.all_special_ids} - markers if markers else set()
        self._first_token = model.generation_config.forced_bos_token_id
        declared = model.generation_config.eos_token_id
        self._end_tokens = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}

    def advance(self, jobs: Sequence[GenerationJob], logits: torch.Tensor) -> None:
        """Give each unfinished job its next token, from its row of `logits`."""
        logits = logits.float()
        tokens = [
            _sample(row, job) if job.decoding.temperature and not job.finish_reason else likeliest
            for job, row, likeliest in zip(jobs, logits, logits.max(dim=-1).indices.tolist(), strict=True)
        ]
        tokens = [
            self._break_tie(job, job.trail, row, token) if job.trail and not job.finish_reason else token
            for job, row, token in zip(jobs, logits, tokens, strict=True)
        ]
        if self._first_token is not None:
            tokens = [token if job.continuation else self._first_token for job, token in zip(jobs, tokens, strict=True)]
        logprobs = logits.log_softmax(dim=-1)[range(len(jobs)), tokens].tolist()
        for job, token, logprob in zip(jobs, tokens, logprobs, strict=True):
            if not job.finish_reason:
                job.continuation += (token,)
                job.logprob += logprob
                job.finish_reason = self._finish_reason(job)

    def _break_tie(self, job: GenerationJob, trail: Trail, logits: torch.Tensor, chosen: int) -> int:
        """A token that rounding could have chosen and that goes on as the stored text does; or else `chosen`."""
        margin = 2 * token_rounding(float(logits.max()), self._dtype)  # this run and the stored one may each be off
        tied = _could_be_chosen(logits, job, margin)
        found = trail.choose(
            job.continuation, tied, lambda tokens: (self._text(tokens), tokens[-1] in self._end_tokens)
        )
        return chosen if found is None else found

    def text(self, job: GenerationJob) -> str:
        """All that was written, without special tokens other than those that mark reasoning."""
        return self._text(job.continuation)

    def _text(self, written: Tokens) -> str:
        tokens = written[:-1] if written[-1] in self._end_tokens else written
        shown = [token for token in tokens if token not in self._unshown]
        return str(self._tokenizer.decode(shown, skip_special_tokens=not self._unshown))

    def answer_at(self, job: GenerationJob, text: str) -> int:
        """Where the answer begins in `text`, which the job wrote."""
        if not self._splits:
            return 0
        return answer_start(text, open_marker(self._tokenizer.decode(list(job.context[-_MARKER_TOKENS:]))))

    def _stops_in_answer(self, job: GenerationJob, stops: Sequence[str]) -> bool:
        written = self._tokenizer.decode(list(job.continuation))
        answer = written[self.answer_at(job, written) :]
        return any(stop in answer for stop in stops)

    def _finish_reason(self, job: GenerationJob) -> str | None:
        if not math.isfinite(job.logprob):
            return "error"
        if job.continuation[-1] in self._end_tokens or (job.trail and job.trail.is_lost(job.continuation)):
            return "stop"
        if stops := [stop for stop in job.decoding.stops if stop]:
            # A stop spans at most a token for each byte. One more keeps its leading space from being dropped.
            span = max(len(stop.encode()) for stop in stops) + 1
            tail = self._tokenizer.decode(list(job.continuation[-span:]))
            if any(stop in tail for stop in stops) and (not self._splits or self._stops_in_answer(job, stops)):
                return "stop"
        return "length" if len(job.continuation) >= job.decoding.max_tokens else None


def _sample(logits: torch.Tensor, job: GenerationJob) -> int:
    """Gumbel-max sampling, with noise that follows from the seed and the step alone.

    Unlike a walk along the cumulative distribution, it is swayed by rounding only when two tokens all but tie.
    """
    scores = _truncated(logits / job.decoding.temperature, job.decoding)
    return int(np.argmax(scores + _noise(job, len(scores))))


def _noise(job: GenerationJob, size: int) -> NDArray[np.float64]:
    return -np.log(np.random.default_rng([job.seed % 2**64, len(job.continuation)]).standard_exponential(size))


def _truncated(scores: torch.Tensor, decoding: Decoding, slack: float = 0.0) -> NDArray[np.float32]:
    """The scores that `top_k` and `top_p` keep. With `slack`, those that they keep if scores may be off by as much."""
    if 0 < decoding.top_k < len(scores):
        scores = scores.masked_fill(scores < scores.topk(decoding.top_k).values[-1] - slack, -torch.inf)
    if decoding.top_p < 1:
        share = decoding.top_p - (1 - decoding.top_p) * math.expm1(-slack)
        ranked = scores.sort(descending=True).values
        last_kept = min(int((ranked.softmax(dim=0).cumsum(dim=0) < share).sum()), len(ranked) - 1)
        scores = scores.masked_fill(scores < ranked[last_kept] - slack, -torch.inf)
    return np.asarray(scores.cpu())


def _could_be_chosen(logits: torch.Tensor, job: GenerationJob, margin: float) -> list[int]:
    """The tokens, best first, that decoding could choose if the gaps between logits were off by up to `margin`."""
    if temperature := job.decoding.temperature:
        margin, noise = margin / temperature, _noise(job, len(logits))
        possible, certain = (_truncated(logits / temperature, job.decoding, by) + noise for by in (margin, -margin))
    else:
        possible = certain = logits.cpu().numpy()
    tied = np.flatnonzero(possible > certain.max() - margin)
    return list(map(int, tied[np.argsort(-possible[tied], kind="stable")][:_MAX_TIED]))
