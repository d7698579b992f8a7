"""The fast path of encoder-decoder models: an input is encoded once for all its choices or repeats."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from evalrepro.models.hf.decoding import Decoder
from evalrepro.models.hf.fast.optimized import optimized_copy
from evalrepro.models.hf.jobs import (
    GenerationJob,
    Job,
    LikelihoodJob,
    add_likelihood,
    batches_by_length,
    decoder_inputs,
    padded,
)
from evalrepro.models.hf.tokens import Tokens


class FastEncoderDecoderPath:
    def __init__(self, model: Any, decoder: Decoder) -> None:
        self._model = optimized_copy(model)
        self._decoder = decoder
        # transformers renamed it within version 5.
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._encoded: dict[Tokens, torch.Tensor] = {}
        """The last batch's inputs, as the next batch may hold more of their jobs."""

    def _encode(self, batch: Sequence[Job]) -> tuple[torch.Tensor, torch.Tensor]:
        """The encoder's states for each job, and their mask."""
        contexts = [job.context for job in batch]
        encoded = {context: self._encoded[context] for context in contexts if context in self._encoded}
        if new := [context for context in dict.fromkeys(contexts) if context not in encoded]:
            tokens, mask = padded(new, self._model.device)
            states = self._model.get_encoder()(input_ids=tokens, attention_mask=mask).last_hidden_state
            encoded.update({context: row[: len(context)] for context, row in zip(new, states, strict=True)})
        self._encoded = encoded
        states = torch.nn.utils.rnn.pad_sequence([encoded[context] for context in contexts], batch_first=True)
        return states, padded(contexts, self._model.device)[1]

    @torch.inference_mode()
    def score(self, jobs: Sequence[LikelihoodJob], batch_size: int) -> Iterator[Sequence[LikelihoodJob]]:
        for batch in batches_by_length(jobs, batch_size):
            states, mask = self._encode(batch)
            inputs = decoder_inputs(self._model, batch)
            output = self._model(
                encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=inputs, use_cache=False
            )
            for job, logits in zip(batch, output.logits, strict=True):
                add_likelihood(job, logits)
            yield batch

    @torch.inference_mode()
    def generate(self, jobs: Sequence[GenerationJob], batch_size: int) -> Iterator[Sequence[GenerationJob]]:
        for batch in batches_by_length(jobs, batch_size):
            self._decode(batch)
            yield batch

    def _decode(self, batch: Sequence[GenerationJob]) -> None:
        states, mask = self._encode(batch)
        start, cache = (self._model.generation_config.decoder_start_token_id,), None
        while batch:
            inputs = torch.tensor([job.continuation[-1:] or start for job in batch], device=mask.device)
            output = self._model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=inputs,
                use_cache=True,
                **{self._cache_name: cache},
            )
            self._decoder.advance(batch, output.logits[:, -1])
            cache = output[self._cache_name]
            unfinished = [row for row, job in enumerate(batch) if not job.finish_reason]
            if 0 < len(unfinished) < len(batch):
                states, mask = states[unfinished], mask[unfinished]
                cache.batch_select_indices(torch.tensor(unfinished, device=mask.device))
            batch = [batch[row] for row in unfinished]
