"""Whether generated code passes its tests. The running is a stage of its own, before scoring."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from evalrepro.errors import InputError
from evalrepro.scoring.items import Execution, Item
from evalrepro.scoring.metric import METRICS, Case, Metric

TEST_CODE = re.compile(r"^[ \t]*(?:assert\b|def (?:check|test)\w*\(|check\(\w+\)\s*$)", re.MULTILINE)


def _lines(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple) else [value] if isinstance(value, str) else []


def tests_of(item: Item) -> str | None:
    """The references, if they are test code; or else the tests in HumanEval's or MBPP's columns."""
    row = item.row or {}
    if item.targets and all(map(TEST_CODE.search, item.targets)):
        tests = "\n".join(item.targets)
    elif listed := _lines(row.get("test_list")):
        tests = "\n".join([*_lines(row.get("test_imports")), *_lines(row.get("test_setup_code")), *listed])
    else:
        tests = "\n".join(_lines(row.get("test")))
    if re.search(r"(?m)^def check\(", tests) and not re.search(r"(?m)^check\(", tests):  # defined, it tests nothing
        return f"{tests}\ncheck({row['entry_point']})" if row.get("entry_point") else None
    return tests if TEST_CODE.search(tests) else None


def program_digest(program: str) -> str:
    return hashlib.sha256(program.encode(errors="replace")).hexdigest()[:24]


@METRICS.register
@dataclass(frozen=True)
class PassesTests(Metric):
    """Share of programs that run to the end of their tests. It needs `--execute`."""

    id = "pass_tests@1"
    binary = True
    needs_target = False
    runs_code = True
    columns = ("test", "test_list", "test_imports", "test_setup_code", "entry_point")

    def program(self, case: Case) -> str:
        if (tests := tests_of(case.item)) is None:
            fix = "make the reference the test code, or give the data a `test_list`, or a `test` and an `entry_point`"
            raise InputError(f"item {case.item.id} has no tests that would run", fix=fix)
        return f"{case.text}\n{tests}"

    def _execution(self, case: Case) -> Execution | None:
        return (case.reply.executed or {}).get(program_digest(self.program(case)))

    def score(self, case: Case) -> float | None:
        execution = self._execution(case)
        return None if execution is None else float(execution.passed)

    def doubt(self, case: Case) -> str | None:
        execution = self._execution(case)
        return execution.doubt if execution else None
