"""Embeds instances, and finds a query's neighbours among a library's keys."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch

from evalrepro.contract.requests import Request
from evalrepro.models.hf.fast.twin import twin_of
from evalrepro.models.hf.tensors import padded
from evalrepro.models.hf.tokens import Tokens
from evalrepro.models.softprompts.prompted import EncoderDecoder

# Not the run's batch size, which belongs to no id and so must not tip a near tie between two keys.
_BATCH_SIZE = 8


class Embedder(EncoderDecoder):
    @cached_property
    def _encoder(self) -> Any:
        return twin_of(self.network.get_encoder())

    @torch.inference_mode()
    def embed(self, requests: Sequence[Request]) -> torch.Tensor:
        """For each prompt, the mean of the encoder's last hidden states."""
        inputs = [tuple(self.tokenizer.encode(r.item.prompt))[: self.context_window] or self._start for r in requests]
        distinct = sorted(set(inputs), key=lambda tokens: (len(tokens), tokens))
        means: dict[Tokens, torch.Tensor] = {}
        for start in range(0, len(distinct), _BATCH_SIZE):
            batch = distinct[start : start + _BATCH_SIZE]
            tokens, mask = padded(batch, self._device)
            states = self._encoder(input_ids=tokens, attention_mask=mask).last_hidden_state.float().cpu()
            means |= {each: row[: len(each)].mean(dim=0) for each, row in zip(batch, states, strict=True)}
        return torch.stack([means[tokens] for tokens in inputs])


def count_hits(queries: torch.Tensor, keys: Mapping[str, torch.Tensor], neighbours: int) -> dict[str, int]:
    """How often each source holds one of a query's keys of largest inner product. Ties go to the first name."""
    names = sorted(keys)
    owners = [name for name in names for _ in range(len(keys[name]))]
    products = queries.double() @ torch.cat([keys[name] for name in names]).double().T
    nearest = products.argsort(dim=1, descending=True, stable=True)[:, :neighbours]
    return dict(Counter(owners[index] for index in nearest.flatten().tolist()).most_common())
