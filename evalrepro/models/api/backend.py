"""The back end for OpenAI's API and servers that copy it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import openai

from evalrepro.contract.contract import Runtime
from evalrepro.contract.model import Model
from evalrepro.contract.task import Decoding
from evalrepro.errors import InputError
from evalrepro.models.api.client import Client, RequestError, tokens_used
from evalrepro.models.api.likelihood import likelihood, no_likelihoods
from evalrepro.models.requests import Request, Response
from evalrepro.scoring.items import Message, Reply

_MAX_STOPS = 4  # OpenAI's limit; any others are still cut when scoring
_GIVE_UP_AFTER = 50
_ENDED_WITHOUT_TEXT = ("length", "content_filter")


class ApiBackend:
    def __init__(self, model: Model, runtime: Runtime, root: Path) -> None:
        assert model.server is not None
        self._model, self._concurrency = model, model.server.concurrency
        self._client = Client(model.server)
        self._budget_key = "max_tokens"
        self._failures_in_a_row = 0

    @property
    def context_window(self) -> int | None:
        return self._model.max_length

    def format_chat(self, messages: Sequence[Message]) -> str:
        """The server applies its own template, so this is a transcript of what it is sent."""
        return "".join(f"<|{message.role}|>\n{message.content}\n" for message in messages) + "<|assistant|>\n"

    def count_tokens(self, text: str) -> None:
        return None

    def excess_tokens(self, request: Request) -> int:
        """Only the server can count. It refuses a prompt that is too long, which makes an errored item."""
        return 0

    def begin_task(self, task: str, requests: Sequence[Request]) -> dict[str, Any]:
        for request in requests[:1]:
            if request.decoding is None and request.messages:
                raise no_likelihoods("a chat endpoint does not give them")
            if request.messages and request.messages[-1].role == "assistant":
                message = f"the task `{task}` has a `gen_prefix`, which a chat API need not continue"
                raise InputError(message, fix="put it in `doc_to_text`, or use `backend: hf`")
            if request.decoding is None and request.tokenization != "joint":
                message = f"the task `{task}` tokenises its prompts in its own way, which an API cannot be told to"
                raise InputError(
                    message, fix="run it with `backend: hf`; or set task.tokenization=joint, which is another contract"
                )
        return {}

    def respond(self, requests: Sequence[Request]) -> Iterator[Response]:
        waiting = iter(requests)
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            running = {pool.submit(self._answer, request) for request in itertools.islice(waiting, self._concurrency)}
            while running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    yield future.result()
                running |= {pool.submit(self._answer, request) for request in itertools.islice(waiting, len(done))}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _answer(self, request: Request) -> Response:
        if self._failures_in_a_row >= _GIVE_UP_AFTER:
            return Response(request=request, reply=Reply(error=f"not sent, after {_GIVE_UP_AFTER} failures in a row"))
        try:
            decoding = request.decoding
            response = self._generate(request, decoding) if decoding else likelihood(self._client, request)
        except RequestError as error:
            # A 400 is about one prompt, and says nothing of the server's health.
            self._failures_in_a_row += error.status != 400
            return Response(request=request, reply=Reply(error=str(error)))
        self._failures_in_a_row = 0
        response.reply.served_model = self._client.served_model
        return response

    def _generate(self, request: Request, decoding: Decoding) -> Response:
        body: dict[str, Any] = {"temperature": decoding.temperature}
        if decoding.stops:
            body["stop"] = list(decoding.stops[:_MAX_STOPS])
        if decoding.temperature:
            body |= {"top_p": decoding.top_p, "seed": request.seed % 2**31}
        if decoding.top_k:
            body["extra_body"] = {"top_k": decoding.top_k}
        if request.messages:
            answer = self._chat(request.messages, decoding.max_tokens, body)
        else:
            answer = self._client.complete(prompt=request.item.prompt, max_tokens=decoding.max_tokens, **body)
        text, finish_reason = _text_of(answer["choices"][0])
        if self._client.holds_key(text):  # it can be neither stored nor, as raw output, edited
            raise RequestError("the reply holds the API key")
        reply = Reply(
            text.encode(errors="replace").decode(),
            finish_reason=finish_reason,
            output_tokens=tokens_used(answer, "completion_tokens"),
        )
        return Response(request=request, reply=reply, prompt_tokens=tokens_used(answer, "prompt_tokens"))

    def _chat(self, messages: Sequence[Message], budget: int, body: dict[str, Any]) -> dict[str, Any]:
        turns, key = [{"role": m.role, "content": m.content} for m in messages], self._budget_key
        try:
            return self._client.chat(messages=turns, **{key: budget}, **body)
        except RequestError as error:
            # OpenAI's newer models take only the newer name, and other servers only the older.
            if key != "max_tokens" or error.status != 400 or "max_completion_tokens" not in str(error):
                raise
        self._budget_key = "max_completion_tokens"
        return self._chat(messages, budget, body)

    def environment(self) -> dict[str, Any]:
        return {
            "openai": openai.__version__,
            "served_model": self._client.served_model,
            "usage": dict(self._client.usage),
        }


def _text_of(choice: dict[str, Any]) -> tuple[str, str | None]:
    """A refusal or an empty text is the model's reply. A reply with neither text nor a reason is a failure."""
    message: Any = choice["message"] if isinstance(choice.get("message"), dict) else {"content": choice.get("text")}
    reason = choice.get("finish_reason") if isinstance(choice.get("finish_reason"), str) else None
    if isinstance(message.get("refusal"), str) and message["refusal"]:
        return message["refusal"], "refusal"
    if reason == "error":
        raise RequestError("the server ended the reply with an error")
    if isinstance(message.get("content"), str):
        return message["content"], reason
    if reason in _ENDED_WITHOUT_TEXT:
        return "", reason
    raise RequestError("the reply holds no text")
