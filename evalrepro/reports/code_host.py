"""What SARIF and GitHub's annotations share: paths from the top of the repository, and a finding as one text."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from evalrepro.checks.report import Finding, Report, Status, Unreadable
from evalrepro.checks.wording import counted, listed
from evalrepro.errors import Location
from evalrepro.project.git import repository_root
from evalrepro.reports.style import visible


def repository_path(location: Location) -> Path:
    """Relative for a file in the repository around the working directory, and otherwise absolute."""
    path, top = Path.cwd() / location.path, repository_root(Path.cwd()) or Path.cwd()
    return path.relative_to(top) if path.is_relative_to(top) else path


def described(problem: Finding | Unreadable) -> str:
    lines = [problem.message]
    if isinstance(problem, Finding):
        lines += [*problem.evidence, *([f"items: {listed(problem.items)}"] if problem.items else [])]
    return "\n".join(map(visible, [*lines, *([f"fix: {problem.fix}"] if problem.fix else [])]))


def open_claims(report: Report) -> list[str]:
    """Why the exit status is 3, which no finding says."""
    due = (Status.UNCHECKED, Status.CONSISTENT) if report.exit_code == 3 else ()
    counts = Counter((score.run, score.status, score.reason) for score in report.scores if score.status in due)
    return [
        visible(f"{run}: {counted(count, 'score')} {status}: {why}") for (run, status, why), count in counts.items()
    ]
