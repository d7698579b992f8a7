"""Expands a suite, or a protocol's own files, into tasks and averages as a user would have written them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from evalrepro.config.compose import Config
from evalrepro.config.resolving import Resolving
from evalrepro.contract.task import Placement, Training
from evalrepro.errors import InputError, suggest
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import iter_text_lines
from evalrepro.files.typed import Locate
from evalrepro.names import fold_name
from evalrepro.tasks.data import column_texts
from evalrepro.tasks.protocols.base import Context, all_protocols, existing
from evalrepro.tasks.protocols.superni import category_of
from evalrepro.tasks.schema import Draft, Section, TaskFile

_MIXED_WAIVER = "OPT-IML's published average takes in accuracy and ROUGE-L alike"


class Unit(NamedTuple):
    """A task, or the average that stands for a data set's templates or subjects."""

    name: str
    draft: Draft

    def get(self, key: str) -> str:
        return str(self.draft.values.get(key) or "")


def is_zero_shot_only(draft: Draft) -> bool:
    """OPT-IML leaves summarisation out of its few-shot runs, as the demonstrations would not fit."""
    category = str(draft.values.get("category"))
    return draft.values.get("style") == "opt_iml" and bool(re.search("summari[sz]ation", category, re.IGNORECASE))


def category_averages(name: str, units: Sequence[Unit], mixed: bool) -> list[dict[str, Any]]:
    """Each metric has a tree of its own, unless `mixed`. The whole is a mean of categories, not of levels."""
    entries: list[dict[str, Any]] = []

    def average(path: Sequence[str], members: list[str]) -> str:
        title = "/".join(filter(None, ["mixed" if mixed else "", *path]))
        entries.append({"name": title, "of": members, **({"waiver": _MIXED_WAIVER} if mixed else {"apart": True})})
        return title

    tree: dict[str, dict[str, dict[str, list[str]]]] = {}
    for unit in units:
        if not unit.get("category"):
            raise unit.draft.error("has no category to be averaged in", [], "add `category`")
        sources = tree.setdefault(unit.get("level"), {}).setdefault(unit.get("category"), {})
        sources.setdefault(unit.get("source") or unit.name, []).append(unit.name)
    columns = []
    for level, categories in tree.items():
        own = [
            average(
                [level, category], [average([level, category, s], m) if m[1:] else m[0] for s, m in sources.items()]
            )
            for category, sources in categories.items()
        ]
        columns += own
        if level:
            average([level], own)
    average([name], columns)
    return entries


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
        draft = self._settled(draft)
        if is_zero_shot_only(draft) and self._shot_count(draft):
            return []
        if "tasks" in draft.values or "protocol" in draft.values:
            return self._add_suite(draft, within)
        if self.tasks.setdefault(draft.name, draft).values != draft.values:
            raise draft.error("is in the suite twice", [], "give each its own `name`")
        return [Unit(draft.name, draft)]

    def _settled(self, draft: Draft) -> Draft:
        values = dict(draft.values)
        if (parts := values.pop("not_converted", None)) and self.context.resolving.edition > 1:
            listing = "; ".join(str(part).removeprefix("NOT CONVERTED: ") for part in parts)
            fix = "write what stands in for each part, and then remove its `NOT CONVERTED` entry"
            raise draft.error(f"is not fully converted: {listing}", ["not_converted"], fix)
        return replace(draft, values=values)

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
        elif file.protocol in all_protocols():
            protocol, shared = shared.split(all_protocols()[file.protocol])
            expansion = protocol.expand(draft, self.context)
            members += [(task, "") for task in expansion.tasks]
            averages[:0] = [(entry, draft.under("protocol")) for entry in expansion.averages]
        else:
            raise draft.error("has an unknown protocol", ["protocol"], suggest(file.protocol, all_protocols()))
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
        has_own_category = averages and "category" in draft.values
        return [Unit(str(averages[-1][0].get("name")), draft)] if has_own_category else units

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


class TrainingEntry(Section, frozen=True):
    tasks: str | list[str] | dict[str, str] = []
    """Names, names with their categories, or a file of either."""
    categories: list[str] = []
    folder: str | None = None
    """Super-NaturalInstructions task files, which give the categories."""


def _read_task_list(path: Path) -> dict[str, str | None]:
    if path.suffix.lower() == ".txt":
        return dict.fromkeys(line.strip() for line in iter_text_lines(path) if line.strip())
    rows = list(iter_rows(path, ("task", "category")))
    names = column_texts(rows, "task", path)
    return {name: str(row.values.get("category") or "") or None for name, row in zip(names, rows, strict=True)}


def resolve_training(draft: Draft, entry: TrainingEntry, resolving: Resolving) -> Training:
    if isinstance(entry.tasks, str):
        tasks = _read_task_list(existing(entry.tasks, draft.under("training", "tasks"), resolving))
    else:
        tasks = dict(entry.tasks) if isinstance(entry.tasks, dict) else dict.fromkeys(entry.tasks)
    if entry.folder:
        folder = existing(entry.folder, draft.under("training", "folder"), resolving)
        try:
            tasks = {name: known or category_of(folder / f"{name}.json", resolving) for name, known in tasks.items()}
        except InputError as error:
            raise error.placed(draft.locate(["training", "folder"])) from None
    return Training(dict(sorted(tasks.items())), tuple(sorted(set(entry.categories))))


def check_training_names(draft: Draft, training: Training, placements: Collection[Placement]) -> None:
    """Training may name what the suite lacks. A name that only nearly matches would switch `split-leak` off."""
    known = {fold_name(one.category, punctuation=True): one.category for one in placements if one.category}
    for name in {*training.categories, *filter(None, training.tasks.values())}:
        folded = fold_name(name, punctuation=True)
        near = () if folded in known else get_close_matches(folded, known, n=1, cutoff=0.88)
        if near and re.sub(r"\D", "", folded) == re.sub(r"\D", "", near[0]):
            fix = f"did you mean `{known[near[0]]}`?"
            raise draft.error(f"was trained on `{name}`, which is no category of its tasks", ["training"], fix)
