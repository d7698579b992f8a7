"""Holds an experiment to its version: the same name and version always mean the same contract."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from evalrepro.checks.audit.moves import has_moved
from evalrepro.checks.audit.report import ExperimentChange
from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Seen
from evalrepro.checks.wording import two_numbers
from evalrepro.errors import at
from evalrepro.project.registry import Entry

_MAX_EVIDENCE = 6


def check_version(change: ExperimentChange, entry: Entry, old_why: str) -> Iterator[Seen]:
    old, new, name = change.version_a or 0, entry.experiment.version, change.name
    moved = [(move.score, move.a or 0.0, move.b or 0.0) for move in change.moves if has_moved(move)]
    scores = ["{}: {} -> {}".format(score, *two_numbers(a, b)) for score, a, b in moved]
    evidence = [*map(str, change.differences[:_MAX_EVIDENCE]), *scores[:_MAX_EVIDENCE]]
    raise_it = f"set `version: {old + 1}` in {entry.path.name}, say `why`, and run `dvc repro`"

    def seen(problem: str, fix: str, key: str = "version", severity: Severity | None = None) -> Seen:
        return Seen(f"`{name}` {problem}", fix, entry.locate(key), evidence=evidence, severity=severity)

    if new < old:
        yield seen(f"went back from version {old} to {new}", f"versions only rise: {raise_it}")
    elif new == old and change.differences:
        yield seen(f"has another contract than at the base, and is still version {new}", f"undo that; or {raise_it}")
    elif new == old and moved:
        problem = f"has other scores than at the base, under the same contract and version {new}"
        yield seen(problem, f"restore the base's results; or {raise_it}")
    elif new > old and not change.why.strip():
        yield seen(f"is now version {new}, with no `why`", "say under `why` what changed, and why")
    elif new > old and change.why.strip() == old_why.strip():
        yield seen(
            f"is now version {new}, with the `why` of version {old}", "say what changed", "why", Severity.WARNING
        )


def replaced_results(folder: Path) -> Seen:
    """Removing the declaration must not free a name from its version."""
    return Seen(
        f"`{folder.name}` is no longer registered, but a table shows other results under its name",
        "register it again with a raised `version` and a `why`; or give the new results another name",
        at(folder),
    )
