"""A log's header and samples, from either container and any of Inspect's layouts."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.archive import Archive, open_archive
from evalrepro.files.jsonfile import iter_fields
from evalrepro.files.packed import ZIP_MARK
from evalrepro.files.secrets import without_secrets
from evalrepro.files.text import open_binary
from evalrepro.runs.kit import Json, as_list, chat_text, group_repeats, mapping
from evalrepro.scoring.items import Item, Message, Reply
from evalrepro.scoring.tools.inspect import choice_label

_LOG_VERSION = 2
_SAMPLE = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_CHUNKED_SAMPLE = re.compile(r"samples/.*_epoch_\d+/sample\.json", re.DOTALL)
_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")
_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "unknown": None}


@dataclass
class Sample:
    """One epoch of one item, without its transcript."""

    item: Item
    """With this epoch's reply alone."""
    epoch: int
    scores: dict[str, Json]
    served_model: str | None
    had_error: bool = False
    has_other_inputs: bool = False
    departs_from_turns: bool = False
    """Its output is not the text of any of the model's turns."""
    sent: Json = field(default_factory=dict)
    """The settings of its first request."""

    @property
    def reply(self) -> Reply:
        return self.item.replies[0]


@dataclass
class Log:
    path: Path
    header: Json
    items: list[list[Sample]]
    """Each item's epochs, in order."""
    results_line: int | None = None

    @property
    def spec(self) -> Json:
        spec: Json = self.header["eval"]
        return spec

    @property
    def version(self) -> str | None:
        version = (self.spec.get("packages") or {}).get("inspect_ai")
        return None if version is None else str(version)

    @property
    def steps(self) -> list[Json]:
        return (self.header.get("plan") or {}).get("steps") or []

    @property
    def results(self) -> Json:
        return self.header.get("results") or {}

    def samples(self) -> Iterator[Sample]:
        return (sample for epochs in self.items for sample in epochs)

    def totals(self) -> list[Json]:
        """The claimed metrics of each scorer. The first logs had one scorer."""
        if "scorer" in self.results:
            return [{"metrics": self.results.get("metrics") or {}, **self.results["scorer"]}]
        return self.results.get("scores") or []


def read_log(path: Path) -> Log:
    with open_binary(path) as file:
        is_archive = file.read(4) in (ZIP_MARK, b"")
    header, samples, results_line = (*_read_archive(path), None) if is_archive else _read_json(path)
    if header.get("version", _LOG_VERSION) > _LOG_VERSION:
        problem = f"the log has format version {header['version']}, and the newest known is {_LOG_VERSION}"
        raise InputError(problem, at(path), "upgrade evalrepro")
    declared_ids = (header["eval"].get("dataset") or {}).get("sample_ids") or []
    log = Log(path, header, _by_item(samples, declared_ids), results_line)
    for sample in log.samples():
        if "" in sample.scores and log.totals():
            sample.scores[log.totals()[0]["name"]] = sample.scores.pop("")
    return log


def _read_json(path: Path) -> tuple[Json, list[Sample], int | None]:
    header, lines, samples = {}, {}, []
    for key, line, value in iter_fields(path, "samples"):
        if key != "samples":
            header[key], lines[key] = value, line
        elif value is not None:
            samples.append(_sample(value, line))
    return header, samples, lines.get("results")


def _read_archive(path: Path) -> tuple[Json, list[Sample]]:
    with open_archive(path) as archive:
        if any(map(_CHUNKED_SAMPLE.fullmatch, archive.names)):
            problem = "the log's samples are stored in chunks, a layout that is not read"
            raise InputError(problem, at(path), "name the log that it was converted from")
        return _header(archive), [
            _sample(archive.json(name), None) for name in archive.names if _SAMPLE.fullmatch(name)
        ]


def _header(archive: Archive) -> Json:
    if "header.json" in archive.names:
        reductions = archive.json("reductions.json") if "reductions.json" in archive.names else None
        return {**archive.json("header.json"), "reductions": reductions}
    if "_journal/start.json" in archive.names:
        return {**archive.json("_journal/start.json"), "status": "started"}
    raise InputError("the archive has no `header.json`: it is no Inspect log", at(archive.path), "copy the log again")


def _by_item(samples: Iterable[Sample], declared_ids: list[Any]) -> list[list[Sample]]:
    """In the data set's order."""
    order = {str(item_id): position for position, item_id in enumerate(declared_ids)}
    ordered = sorted(samples, key=lambda s: (order.get(s.item.id, sys.maxsize), len(s.item.id), s.item.id, s.epoch))
    return group_repeats(ordered, lambda sample: (sample.item.id, sample.epoch))


def _text(content: Any, attachments: Json) -> str:
    """The text of a message's content, which is a string or a list of parts. Reasoning parts are left out."""
    if isinstance(content, list):
        return "\n".join(_text(part["text"], attachments) for part in content if part.get("type", "text") == "text")
    text = "" if content is None else str(content)
    attached = _ATTACHMENT.fullmatch(text)
    return str(attachments.get(attached[1], text)) if attached else text


def _sample(record: Json, line: int | None) -> Sample:
    attachments = record.get("attachments") or (record.get("transcript") or {}).get("content") or {}
    turns = _prompt_turns(record.get("messages") or [], attachments)
    given, target = record.get("input"), record.get("target", "")
    if isinstance(given, list):
        given = next((message["content"] for message in reversed(given) if message.get("role") == "user"), None)
    targets = tuple(map(str, as_list(target)))
    choices = tuple(map(str, record.get("choices") or ()))
    output = record.get("output") or {}
    usage = output.get("usage") or {}
    item = Item(
        str(record["id"]),
        [_reply(record, output, attachments, line)],
        targets,
        choices,
        tuple(index for index in range(len(choices)) if choice_label(index) in targets),
        chat_text(turns),
        question=_text(given, attachments) or None,
        row=record.get("metadata") or None,
        prompt_tokens=int(usage["input_tokens"]) if usage.get("input_tokens") else None,
        line=line,
        messages=turns,
    )
    scores = record.get("scores") or ({"": record["score"]} if record.get("score") else {})
    kept = {name: _score(score, attachments) for name, score in scores.items()}
    # Not `completion`, which a scorer may rewrite.
    generated = mapping((output.get("choices") or [{}])[0].get("message")).get("content")
    messages, written = record.get("messages") or [], _squeezed(_text(generated, attachments))
    said = [_squeezed(_text(each.get("content"), attachments)) for each in messages if each.get("role") == "assistant"]
    calls: Iterator[Json] = (event for event in as_list(record.get("events")) if mapping(event).get("event") == "model")
    return Sample(
        item,
        int(record.get("epoch", 1)),
        kept,
        str(output.get("model") or "") or None,
        had_error=bool(record.get("error") or record.get("limit")),
        has_other_inputs=bool(record.get("files") or record.get("sandbox"))
        or any(map(_holds_more_than_text, messages)),
        departs_from_turns=bool(written and said) and written not in said,
        sent=mapping(next(calls, {}).get("config")),
    )


def _squeezed(text: str | None) -> str:
    return "".join((text or "").split())


def _holds_more_than_text(message: Json) -> bool:
    parts = message.get("content") if isinstance(message.get("content"), list) else []
    return message.get("role") == "tool" or any(
        part.get("type", "text") not in ("text", "reasoning") for part in parts or ()
    )


def _prompt_turns(messages: list[Json], attachments: Json) -> tuple[Message, ...]:
    """The messages before the model's first."""
    turns = []
    for message in messages:
        if message.get("source") == "generate" or (message is messages[-1] and message.get("role") == "assistant"):
            break
        turns.append(Message(str(message.get("role")), _text(message.get("content"), attachments)))
    return tuple(turns)


def _reasoning(message: Json, attachments: Json) -> str | None:
    """Later releases keep it in parts of the content, and earlier ones in a field of the message."""
    content = message.get("content")
    parts = (
        [part.get("reasoning") for part in content if part.get("type") == "reasoning"]
        if isinstance(content, list)
        else []
    )
    return "\n".join(_text(part, attachments) for part in parts or [message.get("reasoning")]) or None


def _reply(record: Json, output: Json, attachments: Json, line: int | None) -> Reply:
    error = record.get("error")
    if error and not (record.get("scores") or record.get("score")):
        return Reply(error=without_secrets(str(error.get("message") if isinstance(error, dict) else error)), line=line)
    first = (output.get("choices") or [{}])[0]
    stop = "tool_calls" if mapping(first.get("message")).get("tool_calls") else first.get("stop_reason") or "unknown"
    stop = first["stop_reason"] if first.get("stop_reason") in ("max_tokens", "model_length") else stop
    tokens = (output.get("usage") or {}).get("output_tokens")
    return Reply(
        _text(output.get("completion") or (first.get("message") or {}).get("content"), attachments),
        finish_reason=_FINISH_REASONS.get(stop, str(stop)),
        output_tokens=None if tokens is None else int(tokens),
        line=line,
        reasoning=_reasoning(first.get("message") or {}, attachments),
    )


def _score(score: Json, attachments: Json) -> Json:
    """What the checks need of a score: its value and texts, whether it was edited, and the grader's messages."""
    texts = {key: _text(score[key], attachments) for key in ("answer", "explanation") if score.get(key) is not None}
    metadata = score.get("metadata") or {}
    kept = {"value": score["value"], "edited": bool(score.get("history")), **texts}
    match metadata.get("grading"):
        case [prompt, dict(message)] if "panel" not in metadata:
            content = prompt.get("content") if isinstance(prompt, dict) else prompt
            kept |= {"grader_prompt": _text(content, attachments), "grader": message.get("model")}
    return kept
