"""The official client, with its failures turned into errors that hold no key."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import openai

from evalrepro.contract.model import OPENAI_URL, Server
from evalrepro.errors import InputError
from evalrepro.files.secrets import looks_like_a_key

_FATAL = {
    401: "check the key in {variable}",
    403: "check that the key in {variable} may use this model",
    404: "check `model` and `base_url` (most end in /v1), and whether the server has this endpoint",
}


class RequestError(Exception):
    """One request failed, after any retries."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Retries are the client library's: exponential back-off, or the delay that `Retry-After` asks for."""

    def __init__(self, server: Server) -> None:
        variable = server.key_variable
        self._server, self._key = server, os.environ.get(variable or "", "").strip()
        if not self._key and server.base_url is None:
            raise InputError(f"the variable {variable} is not set", fix="set it to your API key")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{variable} holds characters that no key has", fix="set it to your API key")
        # The address is always given, as the client would otherwise take one from the environment.
        self._client = openai.OpenAI(
            api_key=self._key or "none",
            base_url=server.base_url or OPENAI_URL,
            timeout=server.timeout,
            max_retries=server.max_retries,
        )
        if server.base_url:  # the client takes these from the environment, and they too are for OpenAI alone
            self._client.organization = self._client.project = None
        self._lock = threading.Lock()
        self.usage: Counter[str] = Counter()
        self.served_model: str | None = None

    def without_key(self, text: str) -> str:
        """Servers repeat the key in their errors. A short one, such as `none`, is a stand-in and no secret."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def holds_key(self, output: str) -> bool:
        return looks_like_a_key(self._key) and self._key in output

    def chat(self, **body: Any) -> dict[str, Any]:
        return self._post(self._client.chat.completions.create, body)

    def complete(self, **body: Any) -> dict[str, Any]:
        return self._post(self._client.completions.create, body)

    def _post(self, create: Callable[..., Any], body: dict[str, Any]) -> dict[str, Any]:
        try:
            reply = create(model=self._server.model, **body)
        except openai.APIStatusError as error:
            detail = self.without_key(" ".join(str(error.message).split()))[:300]
            if error.status_code in _FATAL and not self.usage:
                variable = self._server.key_variable
                fix = _FATAL[error.status_code].format(variable=variable)
                if variable is None and error.status_code != 404:
                    fix = "no key was sent: name the variable that holds this server's key with `api_key_env`"
                raise InputError(f"the server refused `{self._server.model}`: {detail}", fix=fix) from None
            raise RequestError(f"HTTP {error.status_code}: {detail}", error.status_code) from None
        except openai.APITimeoutError:
            raise RequestError(f"no reply within {self._server.timeout:g} s") from None
        except openai.OpenAIError as error:
            raise RequestError(self.without_key(f"{error} ({self._server.base_url or OPENAI_URL})")) from None
        except ValueError:
            raise RequestError("the reply is not JSON") from None
        # The client does not validate replies, and passes on as text one that is not JSON.
        answer = reply.to_dict(warnings=False) if isinstance(reply, openai.BaseModel) else {}
        choices = answer.get("choices")
        if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
            raise RequestError("the reply holds no choices")
        self._record_usage(answer)
        return dict(answer)

    def _record_usage(self, answer: dict[str, Any]) -> None:
        with self._lock:
            self.usage["requests"] += 1
            self.usage.update({name: tokens_used(answer, name) or 0 for name in ("prompt_tokens", "completion_tokens")})
            if isinstance(answer.get("model"), str) and (name := self.without_key(answer["model"])):
                if self.served_model not in (None, name):
                    raise InputError(
                        f"the server answered as `{self.served_model}` and then as `{name}`, so no one model is scored",
                        fix="serve one model at this address, or name a snapshot; then run it again",
                    )
                self.served_model = name


def tokens_used(answer: dict[str, Any], name: str) -> int | None:
    usage = answer.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if type(count) is int and count >= 0 else None
