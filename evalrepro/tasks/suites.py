"""Expands a suite, or a protocol's own files, into tasks and averages as a user would have written them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from evalrepro.contract.compose import Config
from evalrepro.errors import suggest
from evalrepro.files.typed import Locate
from evalrepro.tasks.categories import Unit, category_averages, is_zero_shot_only
from evalrepro.tasks.protocols import PROTOCOLS
from evalrepro.tasks.protocols.base import Context
from evalrepro.tasks.schema import Draft, Section, TaskFile


class SuiteFile(Section, frozen=True):
    """Any other key of a suite is laid over each of its tasks."""

    tasks: list[str | dict[str, Any]] = []
    protocol: str | None = None
    averages: list[dict[str, Any]] = []
    by_category: bool = False
    mixed_average: bool = False


@dataclass
class Suite:
    config: Config
    context: Context
    tasks: dict[str, Draft] = field(default_factory=dict)
    averages: list[tuple[dict[str, Any], Locate]] = field(default_factory=list)

    def add(self, draft: Draft, within: tuple[str, ...] = ()) -> list[Unit]:
        """Add a task, or all that a suite holds. `within` names the configs that led here."""
        if is_zero_shot_only(draft) and self._shot_count(draft):
            return []
        if "tasks" in draft.values or "protocol" in draft.values:
            return self._add_suite(draft, within)
        if self.tasks.setdefault(draft.name, draft).values != draft.values:
            raise draft.error("is in the suite twice", [], "give each its own `name`")
        return [Unit(draft.name, draft)]

    def _shot_count(self, draft: Draft) -> object:
        return draft.values.get("num_fewshot") if self.context.shots is None else self.context.shots

    def _add_suite(self, draft: Draft, within: tuple[str, ...]) -> list[Unit]:
        file, shared = draft.split(SuiteFile)
        for key in shared.values.keys() - set(TaskFile.__struct_fields__):
            if meant := get_close_matches(str(key), SuiteFile.__struct_fields__, n=1, cutoff=0.8):
                raise draft.error(f"has an unknown key `{key}`", [key], suggest(str(key), meant))
        members = [self._member(draft, index, entry, within) for index, entry in enumerate(file.tasks)]
        averages = [(entry, draft.under("averages", index)) for index, entry in enumerate(file.averages)]
        if file.protocol is None:
            shared.values.pop("version", None)  # each member keeps its own
        elif file.protocol in PROTOCOLS:
            protocol, shared = shared.split(PROTOCOLS[file.protocol])
            expansion = protocol.expand(draft, self.context)
            members += [(task, "") for task in expansion.tasks]
            averages[:0] = [(entry, draft.under("protocol")) for entry in expansion.averages]
        else:
            raise draft.error("has an unknown protocol", ["protocol"], suggest(file.protocol, PROTOCOLS))
        units = [
            unit
            for member, source in members
            for unit in self.add(member.overlaid(shared.values, draft.locate), (*within, source))
        ]
        if file.by_category and units:
            for mixed in (False, True) if file.mixed_average else (False,):
                averages += [
                    (entry, draft.under("by_category")) for entry in category_averages(draft.name, units, mixed)
                ]
        elif file.mixed_average and units:
            raise draft.error("has no categories to mix", ["mixed_average"], "add `by_category: true`")
        self.averages += averages
        stands_as_one = averages and "category" in draft.values
        return [Unit(str(averages[-1][0].get("name")), draft)] if stands_as_one else units

    def _member(self, suite: Draft, index: int, entry: Any, within: tuple[str, ...]) -> tuple[Draft, str]:
        """A member, and the name of the config that it starts from."""
        values = {"task": entry} if isinstance(entry, str) else dict(entry)
        source, name = str(values.pop("task", "")), values.pop("name", None)
        locate = suite.under("tasks", index)
        if not source:
            if name is None:
                raise suite.error("has a member with no name", ["tasks", index], "add `task: NAME` or `name: NAME`")
            return Draft(str(name), values, locate), source
        if source in within:
            raise suite.error(f"holds `{source}`, which holds it", ["tasks", index], "remove the circular entry")
        known = f"task/{source}" in self.config.tree  # finding the line is slow, so only for the error
        base = draft_of(self.config.option("task", source, None if known else locate([])))
        return replace(base, name=str(name or base.name)).overlaid(values, locate), source


def draft_of(section: Config) -> Draft:
    values = dict(section.values)
    return Draft(str(values.pop("name", "task")), values, section.locate)
