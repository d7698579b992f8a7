"""Choosing tokens and knowing when to stop, which both paths do alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.tokens import Tokens
from evalrepro.scoring.items import Reply

NOT_FINITE = "the model's output is not finite; it may overflow in this dtype"


@dataclass(eq=False)
class Generation:
    """One output, as it grows."""

    prompt: Tokens
    decoding: Decoding
    seed: int
    tokens: list[int] = field(default_factory=list)
    finish_reason: str | None = None

    def restart(self) -> None:
        self.tokens, self.finish_reason = [], None


class Decoder:
    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer = tokenizer
        declared = model.generation_config.eos_token_id
        self._end_tokens = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])}

    def advance(self, generations: Sequence[Generation], logits: torch.Tensor) -> None:
        """Give each unfinished generation its next token, from its row of `logits`."""
        peaks, likeliest = logits.max(dim=-1)
        rows = zip(generations, logits, likeliest.tolist(), peaks.isfinite().tolist(), strict=True)
        for generation, row, token, finite in rows:
            if generation.finish_reason:
                continue
            if not finite:
                generation.finish_reason = "error"
                continue
            generation.tokens.append(_sample(row, generation) if generation.decoding.temperature else token)
            generation.finish_reason = self._finish_reason(generation)

    def reply(self, generation: Generation) -> Reply:
        if generation.finish_reason == "error":
            return Reply(error=NOT_FINITE)
        tokens = generation.tokens
        shown = tokens[:-1] if tokens[-1] in self._end_tokens else tokens
        text = self._tokenizer.decode(shown, skip_special_tokens=True)
        return Reply(text=text, finish_reason=generation.finish_reason, output_tokens=len(tokens))

    def _finish_reason(self, generation: Generation) -> str | None:
        tokens, decoding = generation.tokens, generation.decoding
        if tokens[-1] in self._end_tokens:
            return "stop"
        if stops := [stop for stop in decoding.stops if stop]:
            # A stop spans at most a token for each byte. One more keeps its leading space from being dropped.
            tail = self._tokenizer.decode(tokens[-max(len(stop.encode()) for stop in stops) - 1 :])
            if any(stop in tail for stop in stops):
                return "stop"
        return "length" if len(tokens) >= decoding.max_tokens else None


def _sample(logits: torch.Tensor, generation: Generation) -> int:
    """Gumbel-max sampling, with noise that follows from the seed and the step alone.

    Unlike a walk along the cumulative distribution, it is swayed by rounding only when two tokens all but tie.
    """
    decoding = generation.decoding
    scores = logits.float() / decoding.temperature
    if 0 < decoding.top_k < len(scores):
        scores = scores.masked_fill(scores < scores.topk(decoding.top_k).values[-1], -torch.inf)
    if decoding.top_p < 1:
        ranked = scores.sort(descending=True).values
        kept = min(int((ranked.softmax(dim=0).cumsum(dim=0) < decoding.top_p).sum()), len(ranked) - 1)
        scores = scores.masked_fill(scores < ranked[kept], -torch.inf)
    draws = np.random.default_rng([generation.seed % 2**64, len(generation.tokens)]).standard_exponential(len(scores))
    return int(np.argmax(scores.cpu().numpy() - np.log(draws)))
