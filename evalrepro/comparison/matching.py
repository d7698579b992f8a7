"""Pairs the tasks of two runs, and reads each pair's items side by side."""

from __future__ import annotations

import json
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from evalrepro.files.digests import canonical_json
from evalrepro.runs.identity import same_model
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.items import Item

_PASSAGE_COLUMNS = ("passage", "context", "article", "paragraph", "story", "document")
_MIN_PASSAGE = 100

Positions = tuple[int, int]
"""An item's position in A, and its counterpart's in B."""


class Fingerprint(NamedTuple):
    """Hashes that stand for an item, so that matching holds no text in memory. None where it lacks the part."""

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


def row_hash(row: dict[str, Any]) -> int:
    try:
        return hash(canonical_json(row))
    except (TypeError, ValueError, OverflowError):  # a lone surrogate, or a key that is no text
        return hash(json.dumps(row, default=str, skipkeys=True))


def _passage(item: Item) -> str | None:
    texts = ((item.row or {}).get(column) for column in _PASSAGE_COLUMNS)
    return next((text for text in texts if isinstance(text, str) and len(text) >= _MIN_PASSAGE), None)


def fingerprint(item: Item) -> Fingerprint:
    options = tuple(sorted(choice.strip() for choice in item.choices))
    row = row_hash(item.row) if item.row else None
    core, shared = core_text(item), item.cluster or _passage(item)
    return Fingerprint(
        item.id,
        # Some tools keep only metadata in the row, which many items share.
        None if row is None else hash((row, core)) if item.question and core == item.question.strip() else row,
        hash((item.question, options)) if item.question else None,
        hash((item.prompt, options)) if item.prompt else None,
        hash(" ".join(core.split())) if core else None,
        hash(shared) if shared else None if row is None else hash((row, core)),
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


_Name = tuple[str, str | None]
_MIN_QUESTION = 12  # a shorter text can stand in any prompt by chance
_SIMILAR = 70


@dataclass
class Side:
    """One run's part in a pair of tasks."""

    task: TaskRun
    tool: str
    results: list[Result] = field(default_factory=list)

    @cached_property
    def fingerprints(self) -> list[Fingerprint]:
        return [fingerprint(item) for item in self.task.items]

    @cached_property
    def has_source_rows(self) -> bool:
        """Whether its rows tell its items apart. Some tools keep only metadata there, which many items share."""
        return 2 * len({row_hash(item.row) for item in self.task.items if item.row}) > len(self.task.items)

    def references(self, item: Item) -> set[str]:
        """As this side's parser reads them: one tool stores a whole solution where another stores `18`."""
        parser = next((result.claim.method.parser for result in self.results if result.claim.method), None)
        return {parser.target(text, item).strip() for text in item.targets} if parser else set(item.targets)


@dataclass
class Matching:
    shared: list[Positions] = field(default_factory=list)
    changed: dict[Positions, str] = field(default_factory=dict)
    """With what changed: `question`, `options` or `references`."""
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    unconfirmed: int = 0
    """Shared items that nothing but their id and references ties together."""


@dataclass
class TaskPair:
    a: Side
    b: Side

    @property
    def name(self) -> str:
        return self.a.task.name

    @property
    def same_tool(self) -> bool:
        return self.a.tool == self.b.tool

    @property
    def same_model(self) -> bool | None:
        return same_model(self.a.task.setup.model, self.b.task.setup.model)

    @property
    def has_items(self) -> bool:
        return bool(self.a.task.items and self.b.task.items)

    def shared_items(self) -> Iterator[tuple[Item, Item]]:
        return ((x, y) for _, x, y in side_by_side(self.a.task.items, self.b.task.items, self.matching.shared))

    def items_for(self, side: int, parser: int) -> Iterable[Item]:
        """One side's items (0 for A), with their references in the form that a side's parser expects."""
        own, other = (self.a.task, self.b.task)[side].items, (self.a.task, self.b.task)[parser].items
        if self.same_tool or side == parser:
            return own
        targets = [item.targets for item in other]
        borrowed = {both[side]: targets[both[parser]] for both in self.matching.shared}
        return (replace(item, targets=borrowed.get(place, item.targets)) for place, item in enumerate(own))

    @cached_property
    def matching(self) -> Matching:
        by_content, by_id = match_items(self.a.fingerprints, self.b.fingerprints)
        found, doubtful = Matching(), set(by_id)
        for positions, x, y in side_by_side(self.a.task.items, self.b.task.items, by_content + by_id):
            same = self._same_question(x, y, matched=positions not in doubtful)
            if change := "question" if same is False else self._changed_answer(x, y):
                found.changed[positions] = change
            else:
                found.shared.append(positions)
                found.unconfirmed += same is None
        found.removed = sorted(set(range(len(self.a.task.items))) - {in_a for in_a, _ in by_content + by_id})
        found.added = sorted(set(range(len(self.b.task.items))) - {in_b for _, in_b in by_content + by_id})
        return found

    def _same_question(self, x: Item, y: Item, *, matched: bool) -> bool | None:
        if (x.prompt and x.prompt == y.prompt) or (x.question and x.question == y.question):
            return True
        if self.same_tool and x.row and y.row and x.row != y.row and _edited_in_view(x, y):
            return False
        if matched or self._one_row_reworded(x, y):
            return True
        core_x, core_y = core_text(x), core_text(y)
        if not (core_x and core_y):
            return None
        if not self.same_tool and (_holds(y, core_x) or _holds(x, core_y)):
            return True
        # With no row to go by, a similar question may be the same one in another template.
        reworded = self.a.task.setup.prompt.template != self.b.task.setup.prompt.template and not (x.row and y.row)
        return None if reworded and _are_similar(core_x, core_y) else False

    def _one_row_reworded(self, x: Item, y: Item) -> bool:
        """A template need not show any text of its row as it stands: the row may hold numbers, or pass a filter."""
        reworded = self.same_tool and self.a.task.setup.prompt != self.b.task.setup.prompt
        return reworded and x.row == y.row and self.a.has_source_rows

    def _changed_answer(self, x: Item, y: Item) -> str | None:
        if x.choices and y.choices:
            options_x, options_y = ([choice.strip() for choice in item.choices] for item in (x, y))
            relabelled = bool(x.row) and x.row == y.row and sorted(options_x) != sorted(options_y)
            if options_x != options_y and not relabelled:
                return "options"
            return "references" if set(x.gold) != set(y.gold) else None
        if set(x.targets) == set(y.targets) or x.choices or y.choices:
            return None
        return None if not self.same_tool and self.a.references(x) == self.b.references(y) else "references"

    @cached_property
    def clusters(self) -> tuple[list[Hashable], list[Hashable]]:
        """For each item of A and of B, what it shares with the items that it is not independent of."""
        in_a, in_b = (_clusters(side) for side in (self.a, self.b))
        for position_a, position_b in [*self.matching.shared, *self.matching.changed]:
            in_b[position_b] = in_a[position_a]
        return in_a, in_b


def _shown(item: Item) -> str:
    return item.question or item.prompt or ""


def _holds(item: Item, question: str) -> bool:
    return len(question) >= _MIN_QUESTION and question in _shown(item)


def _are_similar(a: str, b: str) -> bool:
    from rapidfuzz.fuzz import token_set_ratio

    return token_set_ratio(a, b) >= _SIMILAR


def _edited_in_view(x: Item, y: Item) -> bool:
    """Whether the rows differ in a column that the model is shown."""
    row_x, row_y = x.row or {}, y.row or {}
    edited = [key for key in row_x.keys() & row_y.keys() if row_x[key] != row_y[key]]
    return any(
        text and text in _shown(item) and text not in item.targets
        for key in edited
        for text, item in ((str(row_x[key]).strip(), x), (str(row_y[key]).strip(), y))
    )


def _clusters(side: Side) -> list[Hashable]:
    declared = [item.cluster for item in side.fingerprints]
    usable = len(set(declared)) > 1  # what every item shares is part of the task
    return [(id(side), place) if key is None or not usable else key for place, key in enumerate(declared)]


def with_members(results: Iterable[Result]) -> list[Result]:
    """The results and all that they rest on: an average that `--metric` selects brings its members along."""
    found = {id(result): result for result in results}
    waiting = list(found.values())
    while waiting:
        for member in waiting.pop().members:
            if member and id(member) not in found:
                found[id(member)] = member
                waiting.append(member)
    return list(found.values())


def _sides(scored: ScoredRun) -> dict[_Name, Side]:
    sides = {(task.name, task.split): Side(task, scored.run.tool) for task in scored.run.tasks}
    for result in with_members(scored.results):
        if result.claim.average is None:
            name, split = result.claim.key.task, result.claim.key.split
            if (name, split) not in sides:
                sides[name, split] = Side(TaskRun(name=name, split=split), scored.run.tool)
            sides[name, split].results.append(result)
    return sides


def pair_tasks(a: ScoredRun, b: ScoredRun) -> tuple[list[TaskPair], list[Side], list[Side]]:
    """The pairs, and the tasks that only A and only B have. Names come first, then content."""
    left, right = _sides(a), _sides(b)
    pairs = [TaskPair(left.pop(name), right.pop(name)) for name in list(left) if name in right]
    for name_a, name_b in _renamed(left, right, alone=not pairs):
        pairs.append(TaskPair(left.pop(name_a), right.pop(name_b)))
    for name_a, name_b in _other_splits(left, right):
        pairs.append(TaskPair(left.pop(name_a), right.pop(name_b)))
    new_name = {pair.name: pair.b.task.name for pair in pairs}
    for name, split in list(left):  # slices follow their task
        if (counterpart := (new_name.get(name, name), split)) in right:
            pairs.append(TaskPair(left.pop((name, split)), right.pop(counterpart)))
    return pairs, list(left.values()), list(right.values())


def _other_splits(left: dict[_Name, Side], right: dict[_Name, Side]) -> list[tuple[_Name, _Name]]:
    """A task's test split in one run and its validation split in the other would be read as one score."""
    in_a, in_b = ({name[0]: name for name, side in sides.items() if not side.task.is_slice} for sides in (left, right))
    return [(in_a[task], in_b[task]) for task in in_a if task in in_b and left[in_a[task]].task.items]


def _renamed(left: dict[_Name, Side], right: dict[_Name, Side], *, alone: bool) -> list[tuple[_Name, _Name]]:
    """The tasks that share most of their items. With `alone`, a run's only task pairs with the other's."""
    whole_a, whole_b = ([name for name, side in sides.items() if not side.task.is_slice] for sides in (left, right))
    if alone and len(whole_a) == len(whole_b) == 1:
        return [(whole_a[0], whole_b[0])]
    if not (whole_a and whole_b):
        return []
    # Templates over one data set share rows; the last owner of a prompt or question tells them apart.
    owners: dict[int | None, _Name] = {}
    for name in whole_b:
        owners |= {key: name for item in right[name].fingerprints for key in _content(item)}
    votes: Counter[tuple[_Name, _Name]] = Counter()
    for name in whole_a:
        for item in left[name].fingerprints:
            votes.update([(name, owners[key]) for key in _content(item) if key in owners][:1])
    found: dict[_Name, _Name] = {}
    taken = set()
    for (name_a, name_b), count in votes.most_common():
        smaller = min(len(left[name_a].task.items), len(right[name_b].task.items))
        if name_a not in found and name_b not in taken and 2 * count >= smaller:
            found[name_a] = name_b
            taken.add(name_b)
    return list(found.items())


def _content(item: Fingerprint) -> list[int]:
    return [key for key in (item.question, item.prompt, item.row, item.core) if key is not None]
