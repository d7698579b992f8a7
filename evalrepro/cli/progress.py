"""What the commands that run experiments print."""

from __future__ import annotations

import logging
import sys
from typing import TYPE_CHECKING

from evalrepro.cli.output import say, uses_color, write
from evalrepro.errors import shown_path

if TYPE_CHECKING:
    from evalrepro.project.locking import Locked
    from evalrepro.runs.scored import ScoredRun
    from evalrepro.runs.store.outputs import StoredOutputs

RETRY = "run the same command again to retry them"


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), sys.stderr)


def show_log() -> None:
    logger = logging.getLogger("evalrepro")
    logger.handlers[:], logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)


def finish_outputs(outputs: StoredOutputs) -> int:
    """Failed requests give status 1, so that DVC pins nothing and runs the stage again."""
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


def print_locked(locked: Locked) -> None:
    for name in locked.added:
        say(f"locked {name}")
    for name, changes in locked.changed.items():
        say(f"changed {name}")
        for change in changes[:6]:
            say(f"  {change}")
        if name in locked.unversioned:
            say("  note: if the old contract is merged, `evalrepro audit` needs a higher `version` and a `why`")
    for name, moved in locked.outdated.items():
        say(f"{name} keeps the defaults that it was locked with; raising its `version` brings the corrected ones:")
        for line in moved[:2]:
            say(f"  {line}")
    for name in locked.removed:
        say(f"removed the lock of {name}; results/{name} is left as it is")
    for name, library in locked.waiting.items():
        say(f"{name} waits for the library `{library}`: run `evalrepro tune {library}` and lock again, or `dvc repro`")
    if not (locked.added or locked.changed or locked.removed or locked.waiting):
        say(f"no contract changed ({len(locked.locks)} locked)")
