"""The back end for models that transformers runs in this process."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from evalrepro.contract.contract import Runtime
from evalrepro.contract.model import Model
from evalrepro.errors import InputError
from evalrepro.models.hf.checkpoint import Checkpoint
from evalrepro.models.hf.decoding import Decoder
from evalrepro.models.hf.following import Trail
from evalrepro.models.hf.jobs import GenerationJob, LikelihoodJob
from evalrepro.models.hf.loading import choose_device, devices_of, load_config, load_model, load_tokenizer
from evalrepro.models.hf.runner import Runner
from evalrepro.models.hf.tokens import RequestTokenizer
from evalrepro.models.markers import open_marker
from evalrepro.models.requests import Request, Response
from evalrepro.scoring.items import Reply

_REQUESTS_AT_ONCE = 1024
_NOT_FINITE = "the model's log-likelihood is not finite; it may overflow in this dtype"


class TransformersBackend(RequestTokenizer):
    def __init__(self, model: Model, runtime: Runtime, root: Path) -> None:
        assert model.weights is not None
        self._runtime = runtime
        self._device = choose_device(runtime.device)
        if model.device_map and runtime.device != "auto":
            message = f"`{model.name}` has a `device_map`, and the run names the device `{runtime.device}`"
            raise InputError(message, fix="keep one: leave out `device`, or set model.device_map=null")
        self._checkpoint = Checkpoint(model.weights, root)
        self._adapter = Checkpoint(model.adapter, root) if model.adapter else None
        self._runner: Runner | None = None
        super().__init__(model, load_tokenizer(self._checkpoint), load_config(self._checkpoint))

    @cached_property
    def network(self) -> Any:
        """The torch module, loaded on first use."""
        return load_model(self._checkpoint, self._adapter, self._model, self._device)

    def begin_task(self, task: str, requests: Sequence[Request]) -> dict[str, Any]:
        first = requests[0] if requests and self._model.keeps_reasoning_apart else None
        if first and not first.decoding and (marker := open_marker(first.item.prompt or "")):
            raise InputError(
                f"the chat template ends the prompt with `{marker}`, so `{task}` would score answers as reasoning",
                fix="set model.enable_thinking=false or model.apply_chat_template=false, or use a task that generates",
            )
        return {}

    @cached_property
    def _decoder(self) -> Decoder:
        splits = self._model.keeps_reasoning_apart
        return Decoder(self.tokenizer, self.network, keeps_markers=splits or not self._model.chat, splits=splits)

    def respond(self, requests: Sequence[Request]) -> Iterator[Response]:
        for start in range(0, len(requests), _REQUESTS_AT_ONCE):
            self._runner = self._runner or Runner(self.network, self._decoder, self._runtime)
            part = requests[start : start + _REQUESTS_AT_ONCE]
            yield from self._likelihoods([request for request in part if not request.decoding], self._runner)
            yield from self._generations(part, self._runner, self._decoder)

    def _likelihoods(self, requests: Sequence[Request], runner: Runner) -> Iterator[Response]:
        # Equal pairs are one job, so equal choices tie exactly, as scoring expects.
        pairs = [self.pairs(request) for request in requests]
        jobs = {pair: LikelihoodJob(*pair) for own in pairs for pair in own}
        choices = [[jobs[pair] for pair in own] for own in pairs]
        pending = [{job for job in own if job.continuation} for own in choices]
        requests_of = defaultdict(list)
        for index, own in enumerate(pending):
            for job in own:
                requests_of[job].append(index)
            if not own:
                yield _likelihood_response(requests[index], choices[index])
        for job in runner.score(list(requests_of)):
            for index in requests_of[job]:
                pending[index].remove(job)
                if not pending[index]:
                    yield _likelihood_response(requests[index], choices[index])

    def _generations(self, requests: Sequence[Request], runner: Runner, decoder: Decoder) -> Iterator[Response]:
        asked: dict[GenerationJob, Request] = {}
        for request in requests:
            if decoding := request.decoding:
                trail = None if request.expected is None else Trail(request.expected, decoding.stops)
                asked[GenerationJob(self.prompt(request, decoding.max_tokens), decoding, request.seed, trail)] = request
        for job in _generated(list(asked), runner, decoder):
            reply = Reply(error=_NOT_FINITE)
            if math.isfinite(job.logprob):
                reply = Reply(decoder.text(job), finish_reason=job.finish_reason, output_tokens=len(job.continuation))
            answer_at = decoder.answer_at(job, reply.text or "")
            yield Response(request=asked[job], reply=reply, prompt_tokens=len(job.context), answer_at=answer_at)

    def environment(self) -> dict[str, Any]:
        described = {"torch": str(torch.__version__), "transformers": transformers.__version__, "device": self._device}
        if self._device != "cpu":
            described["gpu"] = torch.cuda.get_device_name(self._device)
        if self._runner:
            described |= {"dtype": str(self.network.dtype).removeprefix("torch."), **self._runner.record()}
            if self._model.device_map:
                described["device"] = ", ".join(devices_of(self.network))
        return described


def _generated(jobs: list[GenerationJob], runner: Runner, decoder: Decoder) -> Iterator[GenerationJob]:
    """A job that follows a stored text may take several tries."""
    while jobs:
        finished, jobs = runner.generate(jobs), []
        for job in finished:
            if job.trail and job.trail.try_again(decoder.text(job)):
                jobs.append(job)
            else:
                yield job


def _likelihood_response(request: Request, choices: Sequence[LikelihoodJob]) -> Response:
    if not all(job.continuation for job in choices):
        reply = Reply(error="a continuation has no tokens, so it would count as certain")
    elif not all(math.isfinite(job.logprob) for job in choices):
        reply = Reply(error=_NOT_FINITE)
    else:
        reply = Reply(
            logprobs=tuple(job.logprob for job in choices),
            token_counts=tuple(len(job.continuation) for job in choices),
            greedy=tuple(job.greedy for job in choices),
        )
    prompt_tokens = max((len(job.context) for job in choices), default=None)
    rounding = tuple(job.rounding for job in choices)
    return Response(request=request, reply=reply, prompt_tokens=prompt_tokens, rounding=rounding)
