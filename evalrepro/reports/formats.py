"""Renders a report in the format that was asked for."""

from __future__ import annotations

import json

from evalrepro.checks.audit.report import AuditReport
from evalrepro.checks.diff.report import DiffReport
from evalrepro.checks.report import Report
from evalrepro.checks.rescoring.changes import RescoreReport
from evalrepro.reports.audit_terminal import render_audit
from evalrepro.reports.diff_terminal import render_diff
from evalrepro.reports.github import render_github
from evalrepro.reports.markdown import render_markdown
from evalrepro.reports.rescore_terminal import render_rescore
from evalrepro.reports.sarif import render_sarif
from evalrepro.reports.style import Style
from evalrepro.reports.terminal import render_terminal

_PLAIN = {"markdown": render_markdown, "sarif": render_sarif, "github": render_github}


def render(report: Report, form: str, style: Style) -> str:
    if form == "json":
        return json.dumps(report.to_dict(), indent=2)
    if form in _PLAIN:
        return _PLAIN[form](report)
    if isinstance(report, AuditReport):
        return render_audit(report, style)
    if isinstance(report, DiffReport):
        return render_diff(report, style)
    if isinstance(report, RescoreReport):
        return render_rescore(report, style)
    return render_terminal(report, style)
