"""Turns what cannot be read into an entry of the report, so that it hides nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from evalrepro.checks.report import Report, Unreadable
from evalrepro.errors import InputError, at


def note_unreadable(report: Report, error: InputError) -> None:
    if (problem := Unreadable.of(error)) not in report.unreadable:
        report.unreadable.append(problem)


@contextmanager
def noting_unreadable(report: Report) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        note_unreadable(report, error)
    except OSError as error:
        place = at(error.filename) if isinstance(error.filename, str) else None
        note_unreadable(report, InputError(str(error.strerror or error), place, "check the path and the disk"))
