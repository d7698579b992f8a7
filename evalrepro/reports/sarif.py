"""A report as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import json
from typing import Any
from urllib.parse import quote

from evalrepro import __version__
from evalrepro.checks.report import Finding, Report
from evalrepro.checks.rule import Rule, all_rules
from evalrepro.errors import Location
from evalrepro.reports.code_host import described, open_claims, repository_path
from evalrepro.reports.style import visible

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
Json = dict[str, Any]


def render_sarif(report: Report) -> str:
    findings = [*report.findings, *(waived.finding for waived in report.waived)]
    names = sorted({finding.rule for finding in findings})
    results = [_result(finding, names) for finding in report.findings]
    for waived in report.waived:
        suppression = {"kind": "external", "justification": visible(waived.reason)}
        results.append(_result(waived.finding, names) | {"suppressions": [suppression]})
    driver = {"name": "evalrepro", "version": __version__, "rules": [_rule(all_rules()[name]) for name in names]}
    invocation = {
        "executionSuccessful": not report.unreadable,
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(report),
    }
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _message(text: str) -> Json:
    """In a message, square brackets would make a link."""
    return {"text": text.replace("[", r"\[").replace("]", r"\]")}


def _rule(rule: Rule) -> Json:
    paragraphs = [" ".join(paragraph.split()) for paragraph in rule.doc.split("\n\n")]
    return {
        "id": rule.name,
        "shortDescription": {"text": paragraphs[0]},
        "fullDescription": {"text": " ".join(paragraphs)},
        "help": {"text": "\n\n".join(paragraphs)},
        "defaultConfiguration": {"level": rule.severity},
    }


def _locations(location: Location | None) -> Json:
    if location is None:
        return {}
    path = repository_path(location)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"region": {"startLine": location.line}} if location.line else {}
    return {"locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}]}


def _result(finding: Finding, names: list[str]) -> Json:
    return {
        "ruleId": finding.rule,
        "ruleIndex": names.index(finding.rule),
        "level": finding.severity,
        "message": _message(described(finding)),
        # GitHub shows no result without a location.
        **_locations(finding.location or Location(finding.run or "registry")),
    }


def _notifications(report: Report) -> list[Json]:
    skipped = [f"not checked: {each.rule}: {each.run or 'the project'}: {each.reason}" for each in report.not_checked]
    return [
        *({"level": "error", "message": _message(described(p)), **_locations(p.location)} for p in report.unreadable),
        *({"level": "warning", "message": _message(text)} for text in open_claims(report)),
        *({"level": "note", "message": _message(visible(text))} for text in [*report.notes, *skipped]),
    ]
