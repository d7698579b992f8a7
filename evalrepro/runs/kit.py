"""What readers are built from: loosely typed values, chats, repeats, slices and defects."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from msgspec import structs

from evalrepro.errors import Location
from evalrepro.findings.wording import listed
from evalrepro.runs.run import Defect, Items, Run, Spool, TaskRun
from evalrepro.scoring.items import Item, Message

Json = dict[str, Any]
T = TypeVar("T")

COPY_AGAIN = "copy the run again, unedited"
_MAX_LITERAL_CHARS = 2**20
_SEQUENCES = (list, tuple)


def as_list(value: Any) -> list[Any]:
    """For a field that holds one value or several."""
    return list(value) if isinstance(value, _SEQUENCES) else [value]


def mapping(value: Any) -> Json:
    """For a section that may be missing or null."""
    return value if isinstance(value, dict) else {}


def literal(text: str) -> Any:
    """The value that `text` spells in Python, or None. It is parsed and never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text) if len(text) <= _MAX_LITERAL_CHARS else None
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None


def joined(names: Iterable[str | None], separator: str = ", ") -> str | None:
    """The distinct names in a fixed order, or None if there are none."""
    return separator.join(sorted(set(filter(None, names)))) or None


def content_text(content: Any) -> str:
    """The text of a message's content: a string, or a list of parts of which only the text parts count."""
    if not isinstance(content, list):
        return "" if content is None else str(content)
    parts = (part if isinstance(part, dict) else {"text": part} for part in content)
    return "\n".join(str(part.get("text") or "") for part in parts if part.get("type", "text") == "text")


def read_messages(value: Any) -> tuple[Message, ...]:
    """The turns of a list of `role` and `content` objects; none for any other value."""
    if not isinstance(value, list) or not all(isinstance(turn, dict) and "role" in turn for turn in value):
        return ()
    return tuple([Message(str(turn["role"]), content_text(turn.get("content"))) for turn in value])


def chat_text(messages: Sequence[Message]) -> str | None:
    """A chat as one text, for `Item.prompt`. It is for showing and comparing, and is never parsed back."""
    if len(messages) == 1:
        return messages[0].content or None
    return "\n\n".join(f"{message.role}: {message.content}" for message in messages) or None


def system_prompt(messages: Iterable[Message]) -> str:
    return "\n\n".join(message.content for message in messages if message.role in ("system", "developer"))


def group_repeats(records: Iterable[T], key: Callable[[T], tuple[Hashable, Hashable]]) -> list[list[T]]:
    """The records of each item, in the order given. `key` gives a record's item and its repeat.

    A repeat that comes again starts a second item with the same id, which `items-duplicated` then reports.
    """
    groups: dict[tuple[Hashable, int], list[T]] = {}
    copies = Counter[tuple[Hashable, Hashable]]()
    for record in records:
        repeat = key(record)
        copies[repeat] += 1
        groups.setdefault((repeat[0], copies[repeat]), []).append(record)
    return list(groups.values())


def merge_repeats(repeats: Sequence[Item]) -> Item:
    """One item with the replies of all. A repeat that was asked in another way keeps that, in `Reply.asked`."""
    if len(repeats) == 1:
        return repeats[0]
    # A request that failed may have been logged before its prompt was built.
    first = next((item for item in repeats if any(reply.error is None for reply in item.replies)), repeats[0])
    usual, replies = structs.replace(first, replies=[], line=None, prompt_tokens=None), []
    for item in repeats:
        own = structs.replace(item, replies=[], line=None, prompt_tokens=None)
        asked = None if own == usual else structs.replace(item, replies=[])
        replies += [
            structs.replace(reply, asked=asked) if asked and not reply.asked else reply for reply in item.replies
        ]
    return structs.replace(first, replies=replies)


def _same_question(a: Item, b: Item) -> bool:
    if a.question != b.question or sorted(a.choices) != sorted(b.choices):
        return False
    if a.choices != b.choices:  # shuffled options move the right letter
        return sorted(a.choices[index] for index in a.gold) == sorted(b.choices[index] for index in b.gold)
    return (a.targets, a.gold) == (b.targets, b.gold)


def _repeats_agree(item: Item) -> bool:
    """Prompts may differ, by their demonstrations or the order of options, but all or none hold the question."""
    answered = [item.as_asked(reply) for reply in item.replies if reply.error is None]
    holds_question = {(each.question or "") in each.prompt for each in answered if each.prompt}
    return len(holds_question) < 2 and all(_same_question(item, each) for each in item.variants()[1:])


def repeat_defects(task: TaskRun) -> list[Defect]:
    """Holds each item's repeats to one another: they must be of one question, with the same references."""
    lines = {
        item.id: next(reply.line for reply in item.replies if reply.asked)
        for item in task.items
        if any(reply.asked for reply in item.replies) and not _repeats_agree(item)
    }
    problem = f"in {len(lines):,} of {len(task.items):,} items, the repeats hold different questions or references"
    return [task_defect(task, "checksum-mismatch", problem, lines)] if lines else []


def task_defect(
    task: TaskRun, rule: str, problem: str, lines: dict[str, int | None] | None = None, fix: str = COPY_AGAIN
) -> Defect:
    """`lines` has the id and line of each item concerned."""
    place = task.locate(next(iter((lines or {}).values()), None))
    message = f"{task.name}: {problem}"
    return Defect(rule=rule, message=message, fix=fix, location=place, task=task.name, items=tuple(lines or ()))


def record_mismatch(
    task: TaskRun,
    problem: str,
    place: Location | None = None,
    *,
    lines: dict[str, int | None] | None = None,
    fix: str = COPY_AGAIN,
    is_doubtful: bool = False,
) -> Defect:
    """What the log says of the task's items is not what they show."""
    defect = task_defect(task, "record-mismatch", problem, lines, fix)
    return replace(defect, location=place or defect.location, is_doubtful=is_doubtful)


def mixed_models(names: Iterable[str], place: Location) -> Defect:
    message = f"the replies come from more than one model: {listed(sorted(names))}"
    return Defect(rule="mixed-models", message=message, fix="run it again on one model", location=place)


def slice_of(task: TaskRun, split: str, items: Iterable[Item], spool: Spool | None = None) -> TaskRun:
    """Some of a task's items, such as one category, for a score of their own."""
    return replace(task, split=split, items=Items(items, spool), declared=None, is_slice=True)


def name_by_model(runs: Mapping[str, Run]) -> list[Run]:
    """The runs of one file, each with its model as its selector. A run that stands alone needs none."""
    several = sum(not run.is_implied for run in runs.values()) > 1
    for model, run in runs.items():
        run.selector = model if several or run.is_implied else None
    return list(runs.values())
