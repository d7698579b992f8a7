"""Sorts a description's rows into runs, tasks and subsets, in one pass."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from msgspec import structs

from evalrepro.descriptions.expressions import compiled, field_names, is_true, plain_field
from evalrepro.descriptions.items import Entry, ItemMaker, merged
from evalrepro.descriptions.joins import Joiner, key_of
from evalrepro.descriptions.schema import Description, Lookup, Steps
from evalrepro.descriptions.sources import CONTEXT, Files, Record
from evalrepro.descriptions.values import as_label
from evalrepro.errors import InputError, at
from evalrepro.findings.wording import listed
from evalrepro.runs.kit import as_list, group_repeats
from evalrepro.runs.run import Items, Spool

MAX_GROUPS = 10_000
"""Runs, tasks and subsets in one description."""
_SPLITS_RUNS = ("model", "shots", "temperature", "top_p", "max_tokens", "seed", "judge")

RunKey = tuple[tuple[str, str], ...]
"""The field and the value of each thing that may tell a run from the others."""


@dataclass
class Gathered:
    """The rows of one run's task. The lists are in item order."""

    first: Record
    items: Items
    rows: int = 0
    answers: list[list[str | None]] = field(default_factory=list)
    scores: list[dict[str, list[float | None]]] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    subsets: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """By field and value: the positions of its items."""
    failed_checks: dict[str, dict[str, int | None]] = field(default_factory=dict)
    """By the problem: the id and line of each item."""
    pending: list[tuple[tuple[str, str | None], Entry]] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        for subset in entry.subsets:
            self.subsets.setdefault(subset, []).append(len(self.items))
        self.items.append(entry.item)
        self.answers.append(entry.answers)
        self.scores.append(entry.scores)
        self.replies.append(len(entry.item.replies))

    def finish(self) -> None:
        for repeats in group_repeats(self.pending, lambda pair: pair[0]):
            self.add(merged([entry for _, entry in repeats]))
        self.pending = []
        self.items.flush()


def short_field(expression: str) -> str:
    """What a field is called in the names of runs and subsets."""
    names = re.findall(r'"[^"]+"|[^\W\d]\w*+(?!\()', expression.partition(",")[0].partition("|")[0])
    return names[-1].strip('"_') if names else expression


def _subsets(fields: list[Steps], values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A list puts the item in a subset for each of its entries."""
    for steps in map(as_list, fields):
        found = [dict.fromkeys(filter(None, map(as_label, as_list(compiled(step)(values))))) for step in steps]
        for labels in product(*found):
            yield ", ".join(map(short_field, steps)), ", ".join(labels)


class Gatherer:
    def __init__(
        self, description: Description, files: Files, fix_for: Callable[[str], str], *, is_strict: bool
    ) -> None:
        self.description, self.files, self.spool = description, files, Spool()
        self._fix_for, self._is_strict = fix_for, is_strict
        self._maker = ItemMaker(description.fields, fix_for, is_strict=is_strict)
        self._joiners = [Joiner(join, files, is_strict=is_strict) for join in as_list(description.join)]
        declared = {name: getattr(description.declares, name) for name in _SPLITS_RUNS}
        by_row = {name: each.field for name, each in declared.items() if isinstance(each, Lookup) and not each.file}
        self._run_fields = by_row | {
            short_field(each): each for each in description.runs if each not in by_row.values()
        }
        task = description.declares.task
        self._task_field = task.field if isinstance(task, Lookup) and not task.file else None
        self._ids_found = Counter[bool]()
        self.groups: dict[tuple[RunKey, str | None], Gathered] = {}

    def gather(self, optional: Collection[str]) -> dict[tuple[RunKey, str | None], Gathered]:
        """The `optional` fields may be null in every row."""
        fields = structs.asdict(self.description.fields).values()
        expected = [name for each in fields if isinstance(each, str) for name in field_names(each)]
        record = None
        for record in self.files.records(self.description.items, expected):
            try:
                self._add(record)
            except InputError as error:
                raise record.failure(error) from None
        for group in self.groups.values():
            group.finish()
        if record:
            for joiner in self._joiners:
                joiner.require_equal_lengths(record)
            self._refuse_idle_fields(record, optional)
        return self.groups

    def _add(self, record: Record) -> None:
        description, values = self.description, record.values
        run = tuple((name, as_label(compiled(each)(values)) or "") for name, each in self._run_fields.items())
        joined: dict[str, Any] = {}
        for joiner in self._joiners:
            joined |= joiner.row_for(record, run)
        values = {**joined, **values} if joined else values
        key = (run, as_label(compiled(self._task_field)(values)) if self._task_field else None)
        group = self.groups.get(key) or self.groups.setdefault(
            key, Gathered(record._replace(values=values), Items(spool=self.spool))
        )
        entry = self._maker.entry(record, joined, self._id(record, values, group))
        entry.subsets = list(_subsets(description.subsets, values)) if description.subsets else ()
        for check in description.checks:
            if not is_true(compiled(check.holds)(values)):
                group.failed_checks.setdefault(check.problem, {})[entry.item.id] = record.line
        group.rows += 1
        if description.fields.repeat:
            group.pending.append(((entry.item.id, as_label(compiled(description.fields.repeat)(values))), entry))
        else:
            group.add(entry)
        if len(self.groups) + len(group.subsets) > MAX_GROUPS:
            fix = "tell them apart by fields with fewer values"
            raise InputError(f"the rows make more than {MAX_GROUPS:,} runs, tasks or subsets", fix=fix)

    def _id(self, record: Record, values: dict[str, Any], group: Gathered) -> str:
        steps = self.description.fields.id
        found = key_of(steps, values) if steps else None
        self._ids_found[found is not None] += 1
        return found or str(values["_key"] if record.is_keyed else group.rows)

    def _refuse_idle_fields(self, record: Record, optional: Collection[str]) -> None:
        """A misspelt name gives null in every row, and would otherwise pass unseen."""
        description = self.description
        idle = {role: text for role, text in self._maker.never_found.items() if plain_field(text) not in record.values}
        idle |= {"id": str(description.fields.id)} if description.fields.id and not self._ids_found[True] else {}
        runs = {name for run, _ in self.groups for name, value in run if value}
        idle |= {name: text for name, text in self._run_fields.items() if name not in runs}
        if self._task_field and not any(task for _, task in self.groups):
            idle["task"] = self._task_field
        subsets = {name for group in self.groups.values() for name, _ in group.subsets}
        for steps in map(as_list, description.subsets):
            idle |= {} if ", ".join(map(short_field, steps)) in subsets else {"subsets": ", ".join(steps)}
        for role, text in ((role, text) for role, text in idle.items() if self._is_strict and role not in optional):
            names = listed([f"`{name[:40]}`" for name in record.values if name not in CONTEXT], 12)
            raise InputError(f"`{text}` is in no row; they have {names}", at(record.path), self._fix_for(role))
