"""What a back end is, and how a contract's model finds its own."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from evalrepro.contract.contract import Runtime
from evalrepro.contract.model import Model
from evalrepro.contract.requests import Request, Response, Tokenizing
from evalrepro.errors import require


class Backend(Tokenizing, Protocol):
    """Creating one loads no weights; they load at the first `respond`."""

    @property
    def context_window(self) -> int | None: ...

    def begin_task(self, task: str, requests: Sequence[Request]) -> dict[str, Any]:
        """See all of a task's requests, even on a resume or in a shard. Returns JSON to store with the run.

        Refuses, with an `InputError`, requests of a kind that it cannot serve.
        """

    def respond(self, requests: Sequence[Request]) -> Iterator[Response]:
        """A response to each request of the task last begun, in any order, each as soon as it is finished."""

    def environment(self) -> dict[str, Any]:
        """What ran, as JSON: library versions, device, the path taken, the server's model name, token usage."""


def open_backend(model: Model, runtime: Runtime, root: Path) -> Backend:
    """`root` is the folder that the model's local paths are relative to."""
    if model.server:
        require("openai", "openai", f"calling the model `{model.name}`")
        from evalrepro.models.api.backend import ApiBackend

        return ApiBackend(model)
    with _importing_torch(model):
        from evalrepro.models.hf.backend import TransformersBackend
        from evalrepro.models.softprompts.backend import RetrievingBackend
    return (RetrievingBackend if model.soft_prompts else TransformersBackend)(model, runtime, root)


@contextmanager
def _importing_torch(model: Model) -> Iterator[None]:
    """The first import makes a great many lasting objects. Keeping the garbage collector off them saves seconds."""
    pause = gc.isenabled() and "transformers" not in sys.modules
    if pause:
        gc.disable()
    try:
        for module in ("torch", "transformers"):
            require(module, "hf", f"running the model `{model.name}`")
        yield
    finally:
        if pause:
            gc.freeze()
            gc.enable()
