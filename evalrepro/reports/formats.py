"""Renders a report in the format that was asked for. A command's own modules are imported only for its reports."""

from __future__ import annotations

import json
import re
from pathlib import Path

import msgspec

from evalrepro.files.atomic import refuse_to_replace, write_atomic
from evalrepro.files.secrets import without_keys
from evalrepro.findings.report import Report
from evalrepro.reports.style import Style
from evalrepro.reports.terminal import render_terminal

_EARLIER_REPORT = re.compile(
    rb"""\A\{\s*"format":\s\d+,\s*"scores":\s\[ | \A\{[^\0]{0,600}sarif[^\0]{0,600}"name":\s"evalrepro"
       | \A\#\#\#\sevalrepro: | \A<!doctype\shtml>[^\0]*"generator"\scontent="evalrepro | \A"(?:run|board)","task",
       | \n(?:ok|failed|unreadable\sinput|not\sfully\schecked):\s.*\s*\Z""",
    re.VERBOSE,
)


def write_report(path: Path, text: str) -> None:
    refuse_to_replace(path, _EARLIER_REPORT)
    write_atomic(path, without_keys(text).encode(errors="backslashreplace"))


def render(report: Report, form: str, style: Style) -> str:
    if form == "json":
        return msgspec.json.format(json.dumps(report.to_dict()), indent=2)  # `json` indents slowly, but writes ASCII
    if form == "aliases":
        return (report.aliases or "# evalrepro aliases. Every label is settled.").rstrip("\n")
    if form == "terminal":
        return render_terminal(report, style) if type(report) is Report else _commands_terminal(report, style)
    if form in ("csv", "html"):
        return _of_boards(report, form)
    from evalrepro.reports.ci import render_github, render_sarif
    from evalrepro.reports.markdown import render_markdown

    return {"markdown": render_markdown, "sarif": render_sarif, "github": render_github}[form](report)


def _of_boards(report: Report, form: str) -> str:
    from evalrepro.comparison.boards.report import CompareReport
    from evalrepro.reports.boards import render_boards_csv
    from evalrepro.reports.html.template import render_page

    boards = report.boards if isinstance(report, CompareReport) else []
    return render_page(report, boards) if form == "html" else render_boards_csv(boards).rstrip("\n")


def _commands_terminal(report: Report, style: Style) -> str:
    from evalrepro.checks.audit.report import AuditReport
    from evalrepro.checks.paradigms import ParadigmReport
    from evalrepro.checks.rescore.changes import RescoreReport
    from evalrepro.comparison.boards.report import CompareReport
    from evalrepro.comparison.report import DiffReport
    from evalrepro.reports.audit import render_audit
    from evalrepro.reports.boards import render_compare
    from evalrepro.reports.diff_terminal import render_diff
    from evalrepro.reports.paradigms_terminal import render_paradigms
    from evalrepro.reports.rescore_terminal import render_rescore

    match report:
        case AuditReport():
            return render_audit(report, style)
        case CompareReport():
            return render_compare(report, style)
        case DiffReport():
            return render_diff(report, style)
        case ParadigmReport():
            return render_paradigms(report, style)
        case RescoreReport():
            return render_rescore(report, style)
    return render_terminal(report, style)
