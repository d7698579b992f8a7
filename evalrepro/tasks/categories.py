"""OPT-IML's tree of plain means: a data set's versions, then categories, then levels and the whole."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from evalrepro.tasks.schema import Draft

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
