"""Expands a suite into its tasks and its averages, as they were written."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from evalrepro.contract.compose import Config
from evalrepro.files.typed import Locate
from evalrepro.tasks.schema import Draft, Section


class SuiteFile(Section, frozen=True):
    """Any other key of a suite is laid over each of its tasks."""

    tasks: Annotated[list[str | dict[str, Any]], Meta(min_length=1)]
    averages: list[dict[str, Any]] = []
    version: int | float | str = 1


@dataclass
class Suite:
    config: Config
    tasks: dict[str, Draft] = field(default_factory=dict)
    averages: list[tuple[dict[str, Any], Locate]] = field(default_factory=list)

    def add(self, draft: Draft, within: tuple[str, ...] = ()) -> None:
        """Add a task, or all that a suite holds. `within` names the files that led here."""
        if "tasks" not in draft.values:
            if self.tasks.setdefault(draft.name, draft).values != draft.values:
                raise draft.error("is in the suite twice", [], "give each its own `name`")
            return
        own = {key: value for key, value in draft.values.items() if key in SuiteFile.__struct_fields__}
        shared = {key: value for key, value in draft.values.items() if key not in own}
        file = Draft(draft.name, own, draft.locate).read(SuiteFile)
        for index, entry in enumerate(file.tasks):
            member, source = self._member(draft, index, entry, within)
            self.add(member.overlaid(shared, draft.locate), (*within, source))
        self.averages += [(entry, draft.under("averages", index)) for index, entry in enumerate(file.averages)]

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
        known = f"task/{source}" in self.config.tree
        base = draft_of(self.config.option("task", source, None if known else locate([])))
        return Draft(str(name or base.name), base.values, base.locate).overlaid(values, locate), source


def draft_of(section: Config) -> Draft:
    values = dict(section.values)
    return Draft(str(values.pop("name", "task")), values, section.locate)
