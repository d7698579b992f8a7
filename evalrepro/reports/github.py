"""A report as GitHub Actions' workflow commands, which become annotations on the changed lines."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.checks.audit.report import AuditReport
from evalrepro.checks.diff import wording as diff_wording
from evalrepro.checks.diff.report import DiffReport
from evalrepro.checks.report import Report
from evalrepro.errors import Location
from evalrepro.reports import audit_wording
from evalrepro.reports.code_host import described, open_claims, repository_path
from evalrepro.reports.style import visible
from evalrepro.reports.terminal import verdict

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def render_github(report: Report) -> str:
    """Text from a file only ever stands escaped inside a command, so it cannot start one of its own."""
    lines = [_command(each.severity, each.rule, described(each), each.location) for each in report.findings]
    lines += [_command("error", "unreadable input", described(each), each.location) for each in report.unreadable]
    lines += [_command("warning", "not fully checked", text) for text in open_claims(report)]
    for waived in report.waived:
        finding = waived.finding
        text = f"{visible(finding.message)}\nwaived: {visible(waived.reason)}"
        lines.append(_command("notice", f"waived {finding.rule}", text, finding.location))
    lines += [_command("notice", "evalrepro", visible(text)) for text in _notices(report)]
    return "\n".join([*lines, verdict(report)])


def _notices(report: Report) -> Iterator[str]:
    if isinstance(report, AuditReport):
        yield from audit_wording.other_changes(report)
        yield from map(audit_wording.title, report.experiments)
    if isinstance(report, DiffReport) and report.run_a:
        yield diff_wording.headline(report)
    yield from report.notes


def _command(level: str, title: str, text: str, location: Location | None = None) -> str:
    properties = {"file": repository_path(location).as_posix(), "line": location.line} if location else {}
    given = {name: str(value) for name, value in (properties | {"title": title}).items() if value}
    escaped = ",".join(f"{name}={value.translate(str.maketrans(_IN_PROPERTY))}" for name, value in given.items())
    return f"::{level} {escaped}::{text.translate(str.maketrans(_IN_MESSAGE))}"
