"""The rows of a samples file, in one form for every release."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.runs.readers.lm_eval.results import COPY_AGAIN


@dataclass(slots=True)
class Row:
    """One document under one filter."""

    line: int | None
    fields: dict[str, Any]
    id: str | None
    doc: dict[str, Any] | None
    target: Any
    """Text in files that the command line wrote from 0.4.3 on; otherwise of its own type."""
    requests: list[list[Any]]
    """For each request: the context, then the continuation or the generation settings."""
    responses: list[list[Any]]
    """For each request, a response for each repeat."""
    filtered: list[Any] | None

    @property
    def context(self) -> str | None:
        """Of the first request. A chat for an API is JSON text, inside a list."""
        context = self.requests[0][0] if self.requests and self.requests[0] else None
        if isinstance(context, list) and len(context) == 1:
            context = context[0]
        return context if isinstance(context, str) else None


def _requests(arguments: Any) -> list[list[Any]] | None:
    if isinstance(arguments, dict):
        # Sorted keys would put `gen_args_10` before `gen_args_2`.
        arguments = [arguments[name] for name in sorted(arguments, key=len)]
    if not isinstance(arguments, list):
        return None
    requests = []
    for request in arguments:
        if isinstance(request, dict):
            requests.append(list(request.values()))
        elif isinstance(request, list):
            requests.append(request)
        elif request is not None:  # a table of rows pads the shorter ones
            return None
    return requests


def read_row(record: Any, path: Path, line: int | None) -> Row:
    if not isinstance(record, dict):
        raise InputError("this is not a row of lm-eval's samples", at(path, line), COPY_AGAIN)
    requests, responses = _requests(record.get("arguments", [])), record.get("resps", [])
    if requests is None:
        raise InputError("`arguments` does not hold a list of requests", at(path, line), COPY_AGAIN)
    if not isinstance(responses, list) or not all(isinstance(repeats, list) for repeats in responses):
        raise InputError("`resps` does not hold a list for each request", at(path, line), COPY_AGAIN)
    doc_id, doc, filtered = record.get("doc_id"), record.get("doc"), record.get("filtered_resps")
    return Row(
        line,
        record,
        None if doc_id is None else str(doc_id),
        doc if isinstance(doc, dict) else None,
        record.get("target"),
        requests,
        responses,
        filtered if isinstance(filtered, list) else None,
    )
