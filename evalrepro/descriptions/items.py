"""Makes an item of a row, with the answers and scores that are stored beside it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from evalrepro.descriptions.expressions import compiled
from evalrepro.descriptions.schema import Fields
from evalrepro.descriptions.sources import CONTEXT, Record
from evalrepro.descriptions.values import as_count, as_label, as_mark, as_number, as_text, is_null
from evalrepro.errors import InputError
from evalrepro.files.secrets import without_keys
from evalrepro.runs.kit import as_list, chat_text, content_text, mapping, merge_repeats, read_messages
from evalrepro.scoring.items import Item, Judgment, Reply

SCORE = "score"
"""The name of `fields.score` among the stored scores."""
_FROM_THE_DATA = ("target", "question", "choices", "row")
_DETAILS = ("finish_reason", "error", "reasoning", "output_tokens", "logprobs", "judgments", "extra")
"""Of a reply."""
_CUT_OFF = ("max_tokens", "model_length", "max_length", "max_output_tokens")
_COLUMNS_SCORED = ("test", "entry_point", "test_list", "test_imports", "instruction_id_list", "kwargs", "prompt")


@dataclass
class Entry:
    """An item with what the authors made of it. `answers` and `scores` have an entry for each reply, or one for all."""

    item: Item
    answers: list[str | None] = field(default_factory=list)
    scores: dict[str, list[float | None]] = field(default_factory=dict)
    subsets: Sequence[tuple[str, str]] = ()
    """The field and the value of each that it belongs to."""


def merged(repeats: Sequence[Entry]) -> Entry:
    names = dict.fromkeys(name for entry in repeats for name in entry.scores)
    return Entry(
        merge_repeats([entry.item for entry in repeats]),
        [answer for entry in repeats for answer in entry.answers],
        {name: [mark for entry in repeats for mark in entry.scores.get(name, [None])] for name in names},
        repeats[0].subsets,
    )


class ItemMaker:
    """With `is_strict`, a row that lacks what an item needs is refused. `fix_for` says how to name another field."""

    def __init__(self, fields: Fields, fix_for: Callable[[str], str], *, is_strict: bool) -> None:
        self._fields, self._fix_for, self._is_strict = fields, fix_for, is_strict
        given = {name: text for name, text in structs.asdict(fields).items() if isinstance(text, str) and name != "id"}
        self._readers = {name: compiled(text) for name, text in given.items()}
        named = fields.scores if isinstance(fields.scores, dict) else {}
        self._scores = {name: compiled(text) for name, text in named.items()}
        self._has_details = not given.keys().isdisjoint(_DETAILS)
        self.never_found = {**given, **{f"scores.{name}": text for name, text in named.items()}}

    def entry(self, record: Record, joined: dict[str, Any], item_id: str) -> Entry:
        """Where both rows have a field, the reference is the joined row's, and the model's answer the item's own."""
        own = {**joined, **record.values} if joined else record.values
        data = {**record.values, **joined} if joined else own
        cells = {name: read(data if name in _FROM_THE_DATA else own) for name, read in self._readers.items()}
        marks = {name: read(own) for name, read in self._scores.items()}
        if self.never_found:
            found = {**cells, **{f"scores.{name}": mark for name, mark in marks.items()}}
            self.never_found = {name: text for name, text in self.never_found.items() if found[name] is None}
        answers = [None if is_null(each) else as_text(each) for each in as_list(cells.get("answer"))]
        scores = self._stored_scores(cells, marks)
        count = max([len(answers), *map(len, scores.values())]) if cells.get("output") is None else 0
        item = self._item(cells, item_id, self._replies(cells, count, record.line), data)
        item.line = record.line
        return Entry(item, answers if "answer" in cells else [], scores)

    def _stored_scores(self, cells: dict[str, Any], named: dict[str, Any]) -> dict[str, list[float | None]]:
        named = named | ({SCORE: cells["score"]} if "score" in cells else {})
        scores = {name: [self._mark(each) for each in as_list(value)] for name, value in named.items()}
        for name, value in mapping(cells.get("scores")).items() if isinstance(self._fields.scores, str) else ():
            entries = as_list(value)
            if name not in CONTEXT and entries and all(isinstance(each, int | float) for each in entries):
                scores.setdefault(name, list(map(as_number, entries)))
        return scores

    def _mark(self, value: Any) -> float | None:
        mark = as_mark(value)
        if mark is None and self._is_strict and not is_null(value) and value != "":
            raise InputError(f"the score {as_text(value)[:40]!r} is no number or truth value", fix=self._fix_for(SCORE))
        return mark

    def _text(self, value: Any, role: str) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, dict | list) and self._is_strict:
            problem = f"`{getattr(self._fields, role)}` holds an object or a nested list, not text"
            raise InputError(problem, fix=self._fix_for(role))
        is_parts = isinstance(value, list) and all(isinstance(part, dict) and "type" in part for part in value)
        return content_text(value) if is_parts else as_text(value)

    def _replies(self, cells: dict[str, Any], count: int, line: int | None) -> list[Reply]:
        outputs = as_list(cells.get("output")) * max(count, 1) or [None]
        return [self._reply(cells, output, index, line) for index, output in enumerate(outputs)]

    def _reply(self, cells: dict[str, Any], output: Any, index: int, line: int | None) -> Reply:
        if isinstance(output, str) and not self._has_details:  # the usual case, and much quicker
            return Reply(output, line=line)

        def own(name: str) -> Any:
            value = cells.get(name)
            value = next(iter(value[index : index + 1]), None) if isinstance(value, list) else value
            return None if is_null(value) or value is False or value == "" else value

        reason, error, reasoning = as_label(own("finish_reason")), own("error"), own("reasoning")
        if is_null(output) and self._is_strict and "output" in cells:
            error = error or "the output is null or NaN"
        logprobs = [as_number(each) for each in as_list(cells.get("logprobs") or [])]
        return Reply(
            None if is_null(output) else self._text(output, "output"),
            finish_reason="length" if reason and reason.lower() in _CUT_OFF else reason,
            output_tokens=as_count(own("output_tokens")),
            logprobs=tuple(float("nan") if each is None else each for each in logprobs) or None,
            judgments=tuple(map(_judgment, filter(None, as_list(cells.get("judgments"))))),
            error=None if error is None else without_keys(as_text(error)),
            line=line,
            extra=mapping(cells.get("extra")) or None,
            reasoning=None if reasoning is None else as_text(reasoning),
        )

    def _item(self, cells: dict[str, Any], item_id: str, replies: list[Reply], data: dict[str, Any]) -> Item:
        given = [self._text(each, "target") for each in as_list(cells.get("target")) if not is_null(each)]
        targets = tuple(filter(str.strip, given))
        if self._is_strict and "target" in cells and not targets and cells.get("score") is None:
            raise InputError("the row has no target", fix=f"fill it in, remove the row, or {self._fix_for('target')}")
        targets = targets or tuple(given[:1])  # a script that empties a reference then marks an empty answer right
        choices = self._choices(cells.get("choices"))
        gold = tuple(index for index, choice in enumerate(choices) if choice in targets) if choices else ()
        if replies[0].logprobs:
            gold = tuple(index for index in map(as_count, targets) if index is not None) or gold
        prompt, question = cells.get("prompt"), cells.get("question")
        messages = read_messages(prompt)
        return Item(
            item_id,
            replies,
            targets,
            choices,
            gold,
            chat_text(messages) if messages else None if is_null(prompt) else as_text(prompt),
            question=None if is_null(question) else as_text(question),
            row=_row(cells, data),
            cluster=as_label(cells.get("cluster")),
            messages=messages,
        )

    def _choices(self, value: Any) -> tuple[str, ...]:
        if value is None:
            return ()
        value = list(value.values()) if isinstance(value, dict) else value
        if isinstance(value, list) and not any(isinstance(choice, dict | list) for choice in value):
            return tuple(map(as_text, value))
        if value and self._is_strict:
            raise InputError("the choices are not a list", fix='write them as ["red", "blue"]')
        return ()


def _row(cells: dict[str, Any], data: dict[str, Any]) -> dict[str, Any] | None:
    """By default only what our scorers read: the rest may hold keys, and differs between runs of the same data."""
    if "row" in cells:
        return {name: value for name, value in mapping(cells["row"]).items() if name not in CONTEXT} or None
    row = {name: data[name] for name in _COLUMNS_SCORED if name in data}
    return row if row.keys() - {"prompt"} else None


def _judgment(value: Any) -> Judgment:
    parts = value if isinstance(value, dict) else {"text": value}
    text, prompt, first = parts.get("text"), parts.get("prompt"), parts.get("target_first")
    shown = chat_text(read_messages(prompt)) or (None if prompt is None else as_text(prompt))
    return Judgment(
        None if text is None else as_text(text), target_first=first if first is None else bool(first), prompt=shown
    )
