"""Whether a server still holds the model that gave some stored outputs. An id covers only its name and address."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain

from evalrepro.contract.model import Server, names_a_snapshot
from evalrepro.errors import InputError
from evalrepro.models.backend import Backend
from evalrepro.models.requests import Request
from evalrepro.runs.store.lines import OutputLine
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.scoring.items import Reply

_PROBES = 4
_LOGPROB_NOISE = 0.01


def is_pinned(server: Server, stored: StoredOutputs) -> bool:
    return bool(server.revision) or (names_a_snapshot(server.model) and stored.record.served_models <= {server.model})


def _same_reply(line: OutputLine, reply: Reply) -> bool:
    pairs = zip(line.logprobs or (), reply.logprobs or (), strict=False)
    return line.output == reply.text and all(abs(old - new) <= _LOGPROB_NOISE for old, new in pairs)


def still_serves(
    server: Server, stored: StoredOutputs, backend: Backend, requests: Mapping[str, list[Request]]
) -> bool:
    """Asks a few requests again. A provider's snapshot name settles it; otherwise the replies must be the same."""
    names = stored.record.served_models
    by_name = not (server.base_url or "").startswith("http:") and any(map(names_a_snapshot, names))
    answered = [line.key for _, line in stored.lines() if line.error is None and line.task in requests]
    chosen = set(answered[:1] if by_name else answered[:: max(len(answered) // _PROBES, 1)][:_PROBES])
    lines = {line.key: line for _, line in stored.lines() if line.key in chosen}
    for request in chain(*requests.values()):
        if line := lines.get((request.task, request.item.id, request.repeat)):
            (response,) = backend.respond([request])
            if response.reply.error is not None:
                raise InputError(
                    f"`{server.model}` could not be asked whether it still gives the stored outputs: "
                    f"{response.reply.error}",
                    fix="start the server; or, to score stored outputs without it, use `evalrepro rescore`",
                )
            if names != set(filter(None, [response.reply.served_model])):
                return False
            if not (by_name or _same_reply(line, response.reply)):
                return False
    return True
