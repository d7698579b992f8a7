"""The plain path: padded batches through the model's own `forward` and `generate`. It is the fast path's reference."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch

from evalrepro.models.hf.decoding import Decoder, Generation
from evalrepro.models.hf.tokens import Pair, Tokens


class Likelihood(NamedTuple):
    logprob: float
    greedy: bool


def likelihood(logits: torch.Tensor, continuation: Tokens) -> Likelihood:
    """From one row of logits for each token of the continuation."""
    targets = torch.tensor(continuation, device=logits.device)
    logprobs = logits.float().log_softmax(dim=-1).gather(1, targets[:, None])
    return Likelihood(logprobs.double().sum().item(), bool((logits.argmax(dim=-1) == targets).all()))


def padded(rows: Sequence[Tokens], device: Any, *, left: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens and their attention mask."""
    width = max(map(len, rows))

    def pad(row: Tokens) -> Tokens:
        return (0,) * (width - len(row)) + row if left else row + (0,) * (width - len(row))

    masks = [pad((1,) * len(row)) for row in rows]
    return torch.tensor([pad(row) for row in rows], device=device), torch.tensor(masks, device=device)


def decoder_inputs(model: Any, pairs: Sequence[Pair]) -> torch.Tensor:
    """For an encoder-decoder model: each continuation, one step late."""
    start = model.generation_config.decoder_start_token_id
    return padded([(start, *pair.continuation[:-1]) for pair in pairs], model.device)[0]


class PlainPath:
    def __init__(self, model: Any, decoder: Decoder) -> None:
        self._model = model
        self._decoder = decoder
        self._parameters = inspect.signature(model.forward).parameters

    @torch.inference_mode()
    def score(self, pairs: Sequence[Pair]) -> list[Likelihood]:
        rows = self._decoder_logits(pairs) if self._model.config.is_encoder_decoder else self._causal_logits(pairs)
        return [likelihood(row, pair.continuation) for row, pair in zip(rows, pairs, strict=True)]

    def _decoder_logits(self, pairs: Sequence[Pair]) -> list[torch.Tensor]:
        tokens, mask = padded([pair.context for pair in pairs], self._model.device)
        inputs = decoder_inputs(self._model, pairs)
        logits = self._model(input_ids=tokens, attention_mask=mask, decoder_input_ids=inputs, use_cache=False).logits
        return [row[: len(pair.continuation)] for row, pair in zip(logits, pairs, strict=True)]

    def _causal_logits(self, pairs: Sequence[Pair]) -> list[torch.Tensor]:
        # Padding comes last, where a causal model cannot see it, so there is no mask.
        tokens, _ = padded([pair.context + pair.continuation[:-1] for pair in pairs], self._model.device)
        width, first_needed = tokens.shape[1], min(len(pair.context) for pair in pairs) - 1
        options = {"logits_to_keep": width - first_needed} if "logits_to_keep" in self._parameters else {}
        logits = self._model(input_ids=tokens, use_cache=False, **options).logits
        skipped = width - logits.shape[1]
        return [
            row[len(pair.context) - 1 - skipped :][: len(pair.continuation)]
            for row, pair in zip(logits, pairs, strict=True)
        ]

    @torch.inference_mode()
    def generate(self, generations: Sequence[Generation]) -> None:
        for batch in self._safe_batches(generations):
            causal = not self._model.config.is_encoder_decoder
            tokens, mask = padded([generation.prompt for generation in batch], self._model.device, left=causal)
            steering = _Steering(batch, self._decoder)
            self._model.generate(
                input_ids=tokens,
                attention_mask=mask,
                max_new_tokens=batch[0].decoding.max_tokens,
                logits_processor=[steering.choose],
                stopping_criteria=[steering.finished],
                pad_token_id=0,
            )

    def _safe_batches(self, generations: Sequence[Generation]) -> Iterator[list[Generation]]:
        """Prompts are padded only where the model can be told to pass over the padding."""
        model = self._model
        takes_positions = "position_ids" in self._parameters and not getattr(model, "_is_stateful", False)
        may_pad = model.config.is_encoder_decoder or takes_positions or model.config.model_type in ("bloom", "mpt")

        def kind(generation: Generation) -> tuple[int, int]:
            return generation.decoding.max_tokens, 0 if may_pad else len(generation.prompt)

        return (list(batch) for _, batch in groupby(sorted(generations, key=kind), key=kind))


class _Steering:
    """Makes `generate`, which runs greedily, take the tokens that our decoder chooses."""

    def __init__(self, generations: Sequence[Generation], decoder: Decoder) -> None:
        self._generations = generations
        self._decoder = decoder

    def choose(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self._decoder.advance(self._generations, scores)
        chosen = [generation.tokens[-1:] or [0] for generation in self._generations]
        return torch.full_like(scores, -torch.inf).scatter(1, torch.tensor(chosen, device=scores.device), 0.0)

    def finished(self, input_ids: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
        done = [generation.finish_reason is not None for generation in self._generations]
        return torch.tensor(done, device=input_ids.device)
