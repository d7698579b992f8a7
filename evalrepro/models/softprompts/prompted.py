"""A frozen model that reads soft prompts.

A prompt's vectors go by negative token ids. Batching, padding, decoding and the fast path therefore treat them as
they do any other tokens, in tuning as in evaluation.
"""

from __future__ import annotations

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from evalrepro.contract.contract import Runtime
from evalrepro.contract.library import Tuning
from evalrepro.contract.model import Model
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import atomic_writer
from evalrepro.models.hf.backend import TransformersBackend
from evalrepro.models.hf.tokens import Pair, Tokens
from evalrepro.models.requests import Request


class EncoderDecoder(TransformersBackend):
    def __init__(self, model: Model, runtime: Runtime, root: Path) -> None:
        super().__init__(model, runtime, root)
        if self._causal:
            message = f"soft prompts and their retrieval need an encoder-decoder model, and `{model.name}` is none"
            raise InputError(message, fix="use a model such as flan-t5-small or T0")


class _Vectors:
    """The prompt in use. Every copy of a model shares it."""

    rows = torch.empty(0)

    def __deepcopy__(self, memo: object) -> _Vectors:
        return self


class _Embedding(torch.nn.Module):
    def __init__(self, words: torch.nn.Module, vectors: _Vectors) -> None:
        super().__init__()
        self.words, self._vectors = words, vectors

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        words, rows = self.words(tokens.clamp(min=0)), self._vectors.rows
        soft = torch.nn.functional.embedding(tokens % len(rows), rows.to(words))
        return torch.where(tokens[..., None] < 0, soft, words)


class PromptedModel(EncoderDecoder):
    """Joins a soft prompt to every input. The prompt counts towards the context window, and is never cut."""

    def __init__(self, model: Model, runtime: Runtime, root: Path, tuning: Tuning) -> None:
        super().__init__(model, runtime, root)
        self._position, self._vectors = tuning.position, _Vectors()
        self._soft = tuple(range(-tuning.length, 0))
        if self.context_window is not None and tuning.length >= self.context_window:
            message = f"a soft prompt of {tuning.length} vectors fills the {self.context_window} tokens of the context"
            raise InputError(message, fix="lower the library's `length`, or raise the model's `max_length`")

    @cached_property
    def network(self) -> Any:
        """A copy on the same weights, as the loaded model is shared with the rest of a sweep."""
        frozen = super().network
        network = copy.deepcopy(frozen, {id(tensor): tensor for tensor in (*frozen.parameters(), *frozen.buffers())})
        encoder = network.get_encoder()
        encoder.embed_tokens = _Embedding(encoder.embed_tokens, self._vectors)
        return network

    def use(self, prompt: torch.Tensor) -> None:
        """For the requests that follow. Each prompt gets ids of its own, as encoded inputs are cached by theirs."""
        self._vectors.rows = prompt.to(self._device)
        self._soft = tuple(token - len(prompt) for token in self._soft)

    def prompt(self, request: Request, max_tokens: int) -> Tokens:
        return self._joined(super().prompt(request, max_tokens))

    def pairs(self, request: Request) -> list[Pair]:
        return [Pair(self._joined(pair.context), pair.continuation) for pair in super().pairs(request)]

    def _excess(self, context: Tokens, following: int) -> int:
        return super()._excess(self._joined(context), following)

    def _joined(self, tokens: Tokens) -> Tokens:
        return tokens + self._soft if self._position == "after" else self._soft + tokens


Tensors = dict[str, torch.Tensor]


def write_tensors(path: Path, tensors: Tensors) -> None:
    data = safetensors.torch.save({name: tensor.detach().cpu().clone() for name, tensor in tensors.items()})
    with atomic_writer(path) as file:
        file.write(data)


def read_tensors(path: Path, fix: str) -> Tensors:
    try:
        return dict(safetensors.torch.load(path.read_bytes()))
    except safetensors.SafetensorError as error:
        raise InputError(f"this is not a whole safetensors file: {error}", at(path), fix) from None
