"""`verify`: checks runs, tables or the whole registry."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from evalrepro.checks.report import Report, Unreadable
from evalrepro.checks.run_check import check_run
from evalrepro.checks.settings import load_settings
from evalrepro.errors import InputError
from evalrepro.runs.discovery import NO_OPTIONS, find_runs, unknown_format
from evalrepro.runs.reader import ReadOptions


def verify(
    *paths: str | Path,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: Path | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> Report:
    report, loaded = Report(), load_settings(settings)
    for path in map(Path, paths):
        for found in find_runs(path, options) or [unknown_format(path)]:
            try:
                if isinstance(found, InputError):
                    raise found
                check_run(found.read(), report, loaded, metrics)
            except InputError as error:
                report.unreadable.append(Unreadable.of(error))
    loaded.settle(report)
    report.conclude(strict=strict, allow=allow)
    return report
