"""What a benchmark is written with."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
EVALREPRO = (sys.executable, "-m", "evalrepro")


class SkippedError(Exception):
    """The row cannot run here."""


class FailedError(Exception):
    """A command failed, or the two sides gave different answers, so their times mean nothing."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_mb: float | None = None
    stdout: str = ""


@dataclass(frozen=True)
class Result:
    """One line of the table. Its ratio is the peer's time over ours."""

    work: str
    ours: Measured
    peer: Measured | None = None
    peer_name: str = ""
    min_ratio: float | None = None
    max_seconds: float | None = None
    max_mb: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.peer.seconds / self.ours.seconds if self.peer else None

    def targets(self) -> Iterator[tuple[str, bool]]:
        """Each target in words, and whether it is met."""
        if self.min_ratio is not None:
            yield f"ratio of {self.min_ratio:g}", self.ratio is not None and self.ratio >= self.min_ratio
        if self.max_seconds is not None:
            yield f"under {self.max_seconds:g} s", self.ours.seconds < self.max_seconds
        if self.max_mb is not None:
            yield f"under {self.max_mb:,.0f} MB", self.ours.peak_mb is not None and self.ours.peak_mb < self.max_mb


@dataclass(frozen=True)
class Bench:
    scratch: Path
    """An empty folder, removed after the row. Commands run in it."""
    data_folder: Path
    quick: bool = False
    """Whether to do a small part of the work, only to see that the row runs."""

    def data(self, relative: str) -> Path:
        if not (path := self.data_folder / relative).exists():
            raise SkippedError(f"{path} is absent")
        return path

    def run(
        self, *command: str | Path, repeat: int = 1, codes: Collection[int] = (0,), env: Mapping[str, str] = {}
    ) -> Measured:
        """Time a whole process. Of several repeats, the one with the median time is returned."""
        runs = sorted((self._run_once(command, codes, env) for _ in range(repeat)), key=lambda run: run.seconds)
        return runs[len(runs) // 2]

    def _run_once(self, command: tuple[str | Path, ...], codes: Collection[int], env: Mapping[str, str]) -> Measured:
        report = self.scratch / ".stopwatch.json"
        search_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, "-S", ROOT / "benchmarks" / "stopwatch.py", report, *command],
            cwd=self.scratch,
            env={**os.environ, "PYTHONPATH": search_path, **env},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in codes:
            shown = " ".join(map(str, command))
            raise FailedError(f"`{shown}` exited with {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
        return Measured(**json.loads(report.read_text()), stdout=done.stdout)


Row = Callable[[Bench], Iterator[Result]]
ROWS: dict[str, Row] = {}


def row(name: str) -> Callable[[Row], Row]:
    """Register a benchmark. The first line of its docstring describes it in `--list`."""

    def register(function: Row) -> Row:
        ROWS[name] = function
        return function

    return register


def require_agreement(agrees: bool, problem: str) -> None:
    if not agrees:
        raise FailedError(f"the answers differ: {problem}")
