"""Renders a report in the format that was asked for. A command's own modules are imported only for its reports."""

from __future__ import annotations

import json

from evalrepro.checks.report import Report
from evalrepro.reports.style import Style
from evalrepro.reports.terminal import render_terminal


def render(report: Report, form: str, style: Style) -> str:
    if form == "json":
        return json.dumps(report.to_dict(), indent=2)
    if form == "terminal":
        return render_terminal(report, style) if type(report) is Report else _commands_terminal(report, style)
    from evalrepro.reports.github import render_github
    from evalrepro.reports.markdown import render_markdown
    from evalrepro.reports.sarif import render_sarif

    return {"markdown": render_markdown, "sarif": render_sarif, "github": render_github}[form](report)


def _commands_terminal(report: Report, style: Style) -> str:
    from evalrepro.checks.audit.report import AuditReport
    from evalrepro.checks.diff.report import DiffReport
    from evalrepro.checks.paradigms import ParadigmReport
    from evalrepro.checks.rescoring.changes import RescoreReport
    from evalrepro.reports.audit_terminal import render_audit
    from evalrepro.reports.diff_terminal import render_diff
    from evalrepro.reports.paradigms_terminal import render_paradigms
    from evalrepro.reports.rescore_terminal import render_rescore

    match report:
        case AuditReport():
            return render_audit(report, style)
        case DiffReport():
            return render_diff(report, style)
        case ParadigmReport():
            return render_paradigms(report, style)
        case RescoreReport():
            return render_rescore(report, style)
    return render_terminal(report, style)
