"""Retrieves a soft prompt: samples and embeds queries, counts their neighbours, and ranks the sources."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random
from statistics import pvariance
from typing import Any

import torch

from evalrepro.models.hf.fast.optimized import optimized_copy
from evalrepro.models.hf.jobs import padded
from evalrepro.models.hf.tokens import Tokens
from evalrepro.models.requests import Request
from evalrepro.models.softprompts.prompted import EncoderDecoder


def sample_items(requests: Sequence[Request], count: int, seed: str) -> list[Request]:
    """Up to `count` distinct items, in the task's order."""
    items = [request for request in requests if not request.repeat]
    return [items[index] for index in sorted(Random(seed).sample(range(len(items)), min(count, len(items))))]


# Not the run's batch size, which belongs to no id and so must not tip a near tie between two keys.
_BATCH_SIZE = 8


class Embedder(EncoderDecoder):
    @cached_property
    def _encoder(self) -> Any:
        return optimized_copy(self.network.get_encoder())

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


_LEAST_VARIANCE = 1e-12


def choice_variance(logprobs: Sequence[float]) -> float:
    """The population variance of the choices' probabilities, once those sum to 1."""
    odds = [math.exp(logprob - max(logprobs)) for logprob in logprobs]
    return pvariance([each / sum(odds) for each in odds])


def ranking_scores(hits: Mapping[str, int], variances: Mapping[str, float]) -> dict[str, float]:
    """A source's frequency, over the standard deviation of its choices where that is given."""
    return {name: count / math.sqrt(max(variances.get(name, 1), _LEAST_VARIANCE)) for name, count in hits.items()}


def top_weights(scores: Mapping[str, float], count: int) -> dict[str, float]:
    """The best `count` sources, best first, weighted by their scores. Ties go to the first name."""
    best = sorted(scores, key=lambda name: (-scores[name], name))[:count]
    return {name: scores[name] / sum(scores[each] for each in best) for name in best}
