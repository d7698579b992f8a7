"""What the commands that run experiments print."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from evalrepro.cli.output import say, uses_color, write
from evalrepro.errors import shown_path
from evalrepro.findings.wording import listed

if TYPE_CHECKING:
    from evalrepro.engine.job import JobResult
    from evalrepro.project.locking import Locked
    from evalrepro.runs.scored import ScoredRun
    from evalrepro.runs.store.outputs import StoredOutputs

_MAX_MEMBERS = 12
RETRY = "run the same command again to retry them"


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), sys.stderr)


def show_log() -> None:
    logger = logging.getLogger("evalrepro")
    logger.handlers[:], logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)


def finish_outputs(outputs: StoredOutputs) -> int:
    """Failed requests give status 1."""
    record = outputs.record
    say(f"{shown_path(outputs.path)}: {sum(record.items.values()):,} items")
    if record.errored:
        say(f"error: {record.errored:,} requests failed; {RETRY}", sys.stderr)
    return 1 if record.errored else 0


def print_scores(scored: ScoredRun) -> None:
    from evalrepro.reports.show import summary_lines
    from evalrepro.reports.style import Style

    scores = [scored.score(result) for result in scored.results]
    write("\n".join(summary_lines(shown_path(scored.run.path), scores, Style(uses_color(sys.stdout)))))


def finish_jobs(jobs: Sequence[JobResult]) -> int:
    """Print each job's scores, or why it failed. Returns the exit status."""
    from evalrepro.reports.show import summary_lines
    from evalrepro.reports.style import Style
    from evalrepro.reports.terminal import unreadable_lines

    failed: dict[str, list[JobResult]] = {}
    for job in jobs:
        if job.failure:
            failed.setdefault(repr(job.failure), []).append(job)
        else:
            write("\n".join(summary_lines(shown_path(job.folder), job.scores, Style(uses_color(sys.stdout)))))
        if job.errored:
            say(f"error: {shown_path(job.folder)}: requests failed for {job.errored:,} items; {RETRY}", sys.stderr)
    for alike in failed.values():
        assert alike[0].failure
        write("\n".join(unreadable_lines(alike[0].failure, Style(uses_color(sys.stderr)))), sys.stderr)
        say(f"   = not made: {listed([shown_path(job.folder) for job in alike])}", sys.stderr)
    return 1 if any(job.errored for job in jobs) else 2 if failed else 0


def _by_experiment(names: Iterable[str]) -> list[str]:
    """A sweep's members are counted, where there are many."""
    grouped: dict[str, list[str]] = {}
    for name in names:
        grouped.setdefault(name.partition("/")[0], []).append(name)
    return [
        shown
        for name, members in grouped.items()
        for shown in (members if len(members) <= _MAX_MEMBERS else [f"{len(members):,} members of {name}"])
    ]


def print_locked(locked: Locked, *, is_last: bool = True) -> None:
    """Locking that is repeated at once need not say what waits."""
    for name in _by_experiment(locked.added):
        say(f"locked {name}")
    for name, changes in locked.changed.items():
        say(f"changed {name}")
        for change in changes[:6]:
            say(f"  {change}")
        if name in locked.unversioned:
            say("  note: if the old contract is merged, `evalrepro audit` needs a higher `version` and a `why`")
    for name in _by_experiment(locked.removed):
        say(f"removed the lock of {name}; its results are kept")
    if not is_last:
        return
    for name, moved in locked.outdated.items():
        say(f"{name} keeps the defaults that it was locked with; raising its `version` brings the corrected ones:")
        for line in moved[:2]:
            say(f"  {line}")
    for name, cause in list(locked.waiting.items())[:_MAX_MEMBERS]:
        say(f"{name} waits for {cause}; `dvc repro` does that first")
    if len(locked.waiting) > _MAX_MEMBERS:
        say(f"and {len(locked.waiting) - _MAX_MEMBERS:,} more wait")
    if not (locked.added or locked.changed or locked.removed or locked.waiting):
        say(f"no contract changed ({len(locked.locks)} locked)")
