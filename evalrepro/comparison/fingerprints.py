"""Finds each item's counterpart in another run, by its content."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from evalrepro.files.digests import short_digest
from evalrepro.scoring.items import Item

_PASSAGE_COLUMNS = ("passage", "context", "article", "paragraph", "story", "document")
_MIN_PASSAGE = 100

Positions = tuple[int, int]
"""An item's position in A, and its counterpart's in B."""


class Fingerprint(NamedTuple):
    """Digests that stand for an item, so that matching holds no text in memory. None where it lacks the part."""

    id: str
    row: int | None
    question: int | None
    prompt: int | None
    core: int | None
    cluster: int | None


def core_text(item: Item) -> str | None:
    """What the item asks, free of any template: the longest text of its row that the prompt shows."""
    shown = item.question or item.prompt or ""
    texts = (value.strip() for value in (item.row or {}).values() if isinstance(value, str))
    asked = [text for text in texts if text and text in shown and text not in item.targets]
    return max(asked, key=len, default=item.question and item.question.strip())


def _passage(item: Item) -> str | None:
    texts = ((item.row or {}).get(column) for column in _PASSAGE_COLUMNS)
    return next((text for text in texts if isinstance(text, str) and len(text) >= _MIN_PASSAGE), None)


def _singly_spaced(stripped: str) -> str:
    line = stripped.replace("\n", " ")  # no other white space is printable, and splitting is slow
    return line if line.isprintable() and "  " not in line else " ".join(line.split())


def fingerprint(item: Item) -> Fingerprint:
    options = tuple(sorted(choice.strip() for choice in item.choices))
    row = short_digest(item.row) if item.row else None
    core, shared = core_text(item), item.cluster or _passage(item)
    return Fingerprint(
        item.id,
        # Some tools keep only metadata in the row, which many items share.
        None if row is None else short_digest((row, core)) if item.question and core == item.question.strip() else row,
        short_digest((item.question, options)) if item.question else None,
        short_digest((item.prompt, options)) if item.prompt else None,
        short_digest(_singly_spaced(core)) if core else None,
        short_digest(shared) if shared else None if row is None else short_digest((row, core)),
    )


_Key = Callable[[Fingerprint], Hashable | None]


def _with_id(key: _Key) -> _Key:
    return lambda item: None if (content := key(item)) is None else (content, item.id)


_EXACT_KEYS: tuple[_Key, ...] = (lambda item: item.question, lambda item: item.prompt, lambda item: item.row)


def match_items(a: Sequence[Fingerprint], b: Sequence[Fingerprint]) -> tuple[list[Positions], list[Positions]]:
    """The pairs that match by content, and then those that share only an id. Ids also settle ties."""
    left, right = dict(enumerate(a)), dict(enumerate(b))
    by_content: list[Positions] = []
    for key in (*map(_with_id, _EXACT_KEYS), *_EXACT_KEYS, _with_id(lambda item: item.core)):
        by_content += _take(left, right, key)
    # Several questions on one passage have one core text, so alone it counts only where it is unique.
    counts = Counter(item.core for item in left.values()) | Counter(item.core for item in right.values())
    by_content += _take(left, right, lambda item: item.core if counts[item.core] == 1 else None)
    return by_content, _take(left, right, lambda item: item.id)


def _take(left: dict[int, Fingerprint], right: dict[int, Fingerprint], key: _Key) -> list[Positions]:
    """Pair the items whose keys are equal, in order, and remove them from both sides."""
    waiting: dict[Hashable, deque[int]] = {}
    for position, item in right.items():
        if (value := key(item)) is not None:
            waiting.setdefault(value, deque()).append(position)
    pairs = [(position, queue.popleft()) for position, item in left.items() if (queue := waiting.get(key(item)))]
    for in_a, in_b in pairs:
        del left[in_a], right[in_b]
    return pairs


def side_by_side(
    a: Iterable[Item], b: Iterable[Item], pairs: Iterable[Positions]
) -> Iterator[tuple[Positions, Item, Item]]:
    """The paired items in A's order, in one pass over each side. Only items that come out of order are held."""
    partner = dict(pairs)
    wanted = set(partner.values())
    upcoming = ((position, item) for position, item in enumerate(b) if position in wanted)
    held: dict[int, Item] = {}
    for in_a, item in enumerate(a):
        if (in_b := partner.get(in_a)) is not None:
            while in_b not in held:
                held.update([next(upcoming)])
            yield (in_a, in_b), item, held.pop(in_b)
