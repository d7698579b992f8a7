"""Renders a report in the format that was asked for."""

from __future__ import annotations

import json

from evalrepro.checks.diff.report import DiffReport
from evalrepro.checks.report import Report
from evalrepro.reports.diff_terminal import render_diff
from evalrepro.reports.style import Style
from evalrepro.reports.terminal import render_terminal


def render(report: Report, form: str, style: Style) -> str:
    if form == "json":
        return json.dumps(report.to_dict(), indent=2)
    if isinstance(report, DiffReport):
        return render_diff(report, style)
    return render_terminal(report, style)
