"""The back end for models that transformers runs in this process."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from evalrepro.contract.model import Model
from evalrepro.contract.requests import Request, Response
from evalrepro.contract.runtime import Runtime
from evalrepro.models.hf.decoding import NOT_FINITE, Decoder, Generation
from evalrepro.models.hf.loading import Checkpoint, choose_device, load_config, load_model, load_tokenizer
from evalrepro.models.hf.plain import Likelihood, PlainPath
from evalrepro.models.hf.tokens import RequestTokenizer
from evalrepro.scoring.items import Reply


class TransformersBackend(RequestTokenizer):
    def __init__(self, model: Model, runtime: Runtime, root: Path) -> None:
        assert model.weights is not None
        self._runtime = runtime
        self._device = choose_device(runtime.device)
        self._checkpoint = Checkpoint(model.weights, root)
        self._adapter = Checkpoint(model.adapter, root) if model.adapter else None
        super().__init__(model, load_tokenizer(self._checkpoint), load_config(self._checkpoint))

    @cached_property
    def network(self) -> Any:
        return load_model(self._checkpoint, self._adapter, self._model.dtype, self._device)

    def begin_task(self, task: str, requests: Sequence[Request]) -> dict[str, Any]:
        return {}

    def respond(self, requests: Sequence[Request]) -> Iterator[Response]:
        if not requests:
            return
        decoder = Decoder(self.tokenizer, self.network)
        path, size = PlainPath(self.network, decoder), self._runtime.batch_size
        for request in requests:
            if not request.decoding:
                pairs = self.pairs(request)
                asked = [pair for pair in pairs if pair.continuation]
                found = dict(zip(asked, path.score(asked), strict=True))
                logprobs, greedy = zip(*(found.get(pair, Likelihood(0.0, True)) for pair in pairs), strict=True)
                reply = Reply(logprobs=logprobs, greedy=greedy, token_counts=tuple(len(p.continuation) for p in pairs))
                reply = reply if all(map(math.isfinite, logprobs)) else Reply(error=NOT_FINITE)
                yield Response(request=request, reply=reply, prompt_tokens=len(pairs[0].context))
        asked_for = {
            Generation(self.prompt(request, request.decoding.max_tokens), request.decoding, request.seed): request
            for request in requests
            if request.decoding
        }
        waiting = sorted(asked_for, key=lambda generation: -len(generation.prompt))
        for start in range(0, len(waiting), size):
            path.generate(waiting[start : start + size])
            for done in waiting[start : start + size]:
                yield Response(request=asked_for[done], reply=decoder.reply(done), prompt_tokens=len(done.prompt))

    def environment(self) -> dict[str, Any]:
        return {"torch": str(torch.__version__), "transformers": transformers.__version__, "device": self._device}
