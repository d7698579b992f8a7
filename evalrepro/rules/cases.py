"""Gathers the items on which a rule fires, keeping their ids and one example, so that memory stays small."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Seen, Skipped, Thresholds
from evalrepro.findings.wording import counted
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import ScoredRun
from evalrepro.scoring.items import Item


@dataclass
class Cases:
    task: TaskRun
    sample: int = sys.maxsize
    """Only so many of the first items are read."""
    ids: list[str] = field(default_factory=list)
    line: int | None = None
    example: str = ""

    def add(self, item: Item, example: str) -> None:
        if not self.ids:
            self.line, self.example = item.line, f"item {item.id}: {example}"
        self.ids.append(item.id)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def read(self) -> int:
        return min(self.sample, len(self.task.items))

    def reach(self, share: float) -> bool:
        return bool(self.ids) and len(self.ids) / self.read >= share

    @property
    def is_slight(self) -> bool:
        """Whether they could not move a percentage that is printed with one decimal."""
        return not self.reach(0.0005)

    def __str__(self) -> str:
        """Such as `3 of 40 items`."""
        first = "the first " if self.read < len(self.task.items) else ""
        return f"{len(self.ids):,} of {first}{counted(self.read, 'item')}"

    def seen(self, message: str, fix: str, *evidence: str, severity: Severity | None = None) -> Seen:
        task = self.task
        return Seen(message, fix, task.locate(self.line), task.name, self.ids, [self.example, *evidence], severity)


def as_remark_if(is_slight: bool, seen: Seen) -> Seen:
    return replace(seen, is_remark=is_slight)


def title(task: TaskRun) -> str:
    return f"{task.name} ({task.split})" if task.split else task.name


def sample_size(scored: ScoredRun, thresholds: Thresholds) -> int:
    """How many of each task's first items a rule reads: the tasks share its `sample`."""
    return max(math.ceil(min(thresholds["sample"], sys.maxsize // 2) / max(len(scored.tasks()), 1)), 1)


def no_items(task: TaskRun) -> Skipped:
    return Skipped(task.absent or "no items are stored")


def generates(task: TaskRun) -> bool:
    """Whether the model wrote text, which shows in the first item where the set-up does not say."""
    if task.setup.output_type is not None:
        return task.setup.output_type == "generate_until"
    return not task.items or not any(reply.logprobs for reply in task.items[0].replies)


def generating_tasks(scored: ScoredRun) -> Iterator[TaskRun]:
    return filter(generates, scored.tasks())
