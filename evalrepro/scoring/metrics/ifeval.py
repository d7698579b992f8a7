"""IFEval's four figures, under lm-eval's names. They read the instructions from the item's source row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from evalrepro.errors import InputError
from evalrepro.scoring.ifeval.instructions import Instruction, instructions
from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Metric, Value


def _instructions(item: Item) -> list[Instruction]:
    try:
        return instructions(item.row)
    except InputError as error:
        raise InputError(f"item {item.id}: {error.message}", fix=error.fix) from None


@dataclass(frozen=True)
class FormatCompliance(Metric):
    label = "format compliance"
    needs_target = False
    checks_rows = True
    loose: ClassVar[bool] = False

    def check_row(self, row: dict[str, Any]) -> None:
        instructions(row)

    def value(self, verdicts: Sequence[bool]) -> Value:
        """An item's value, from the verdict on each of its instructions."""
        return float(all(verdicts))

    def score(self, case: Case) -> Value:
        return self.value([instruction.followed(case.text, self.loose) for instruction in _instructions(case.item)])

    def miss(self, item: Item) -> Value:
        return self.value([False] * len(_instructions(item)))

    def explains(self, item: Item, reply: str, stored: Value) -> bool:
        """Whether lm-eval could have stored this value: it differs from ours only where a verdict is in doubt."""
        verdicts = [(i.followed(reply, self.loose), i.in_doubt(reply, self.loose)) for i in _instructions(item)]
        sure = [followed for followed, in_doubt in verdicts if not in_doubt]
        open_count = len(verdicts) - len(sure)
        return any(
            self.value(sure + [True] * passed + [False] * (open_count - passed)) == stored
            for passed in range(open_count + 1)
        )


@METRICS.register
@dataclass(frozen=True)
class PromptsStrict(FormatCompliance):
    """Share of replies that follow all of their instructions."""

    id = "prompt_level_strict_acc@1"
    binary = True


@METRICS.register
@dataclass(frozen=True)
class PromptsLoose(PromptsStrict):
    """The same, where an instruction may be met without the first or last line, or without asterisks."""

    id = "prompt_level_loose_acc@1"
    loose = True


@METRICS.register
@dataclass(frozen=True)
class InstructionsStrict(FormatCompliance):
    """Share of all instructions that are followed. An item's value is (followed, given)."""

    id = "inst_level_strict_acc@1"
    is_mean = False

    def value(self, verdicts: Sequence[bool]) -> Value:
        return float(sum(verdicts)), float(len(verdicts))

    def combine(self, values: Sequence[Value]) -> float:
        followed, given = map(math.fsum, zip(*cast("Sequence[tuple[float, ...]]", values), strict=True))
        return followed / given if given else math.nan


@METRICS.register
@dataclass(frozen=True)
class InstructionsLoose(InstructionsStrict):
    """The same, judged loosely."""

    id = "inst_level_loose_acc@1"
    loose = True
