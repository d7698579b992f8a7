"""The documents whose claims a check must match to its runs, once those are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.comparison.labels import model_of
from evalrepro.errors import InputError, at, shown_path
from evalrepro.findings.report import Report, RunLine, Status
from evalrepro.project.git import repository_root
from evalrepro.project.layout import Project
from evalrepro.runs.reader import walk_files
from evalrepro.runs.store.records import PLOT
from evalrepro.runs.summary import RunSummary
from evalrepro.tables.papers.documents import ALIASES, PROSE, may_hold_claims

if TYPE_CHECKING:
    from evalrepro.checks.checker import Checker
    from evalrepro.checks.papers import PaperCheck
    from evalrepro.tables.papers.aliases import Aliases


@dataclass
class OutsideClaims:
    named: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    """Searched for more."""
    runs: list[str | Path] = field(default_factory=list)
    """Where the runs of the named documents lie. They count only as far as a figure names them."""
    searches_folders: bool = False
    _aliases: Path | None = None

    def expect(self, *, runs: str | Path | Sequence[str | Path] = (), aliases: str | Path | None = None) -> None:
        runs = [runs] if isinstance(runs, str | Path) else runs
        self.searches_folders, self.runs, self._aliases = True, list(runs), Path(aliases) if aliases else None

    def is_paper(self, path: Path) -> bool:
        return self.searches_folders and path.is_file() and (bool(self.runs) or path.suffix.lower() in PROSE)

    def check(self, checker: Checker) -> None:
        if (self.runs and not self.named) or (self._aliases and not (self.named or self.folders)):
            problem = f"{'--runs' if self.runs else '--aliases'} is for the tables of a LaTeX, Markdown or CSV file"
            raise InputError(problem, fix="name that file, as in `evalrepro verify paper.tex --runs results`")
        if not (self.named or self.folders):
            return
        behind = self._runs_behind(checker)
        summaries = [*checker.summaries, *(behind.summaries if behind else ())]
        read = {file.resolve() for run in summaries for file in run.files} | set(checker.tables.copies)
        found = {folder: _documents_in(folder, summaries, read) for folder in self.folders}
        if not (self.named or any(found.values()) or self._aliases_file()):
            checker.report.runs = _run_lines(summaries, claimed=set())
            return
        from evalrepro.checks.papers import PaperCheck

        part = Report()
        papers = PaperCheck(part, summaries, checker.open, self._read_aliases(), checker.metrics, read=read)
        for path in self.named:
            papers.check_named(path)
        for folder, files in found.items():
            papers.check_found(files, needs_a_run=Project.around(folder) is not None)
        papers.finish()
        checker.add(part, checker.settings_for(*self.named, *self.folders))
        _conclude(checker.report, part, papers, summaries)
        if behind:
            checker.take_findings(behind, {str(key[0]) for key in papers.matched})

    def _runs_behind(self, checker: Checker) -> Checker | None:
        """Without `runs`, a paper's are looked for in its repository, unless others were named beside it."""
        places = self.runs
        if self.named and not (places or checker.summaries):
            folder = self.named[0].parent
            places = [repository_root(folder) or folder]
        if not places:
            return None
        behind = checker.helper()
        behind.check(places)
        with behind.noting_unreadable():
            behind.hold_runs_together()
        return behind

    def _aliases_file(self) -> Path | None:
        beside = (folder / ALIASES for folder in (*(path.parent for path in self.named), *self.folders))
        return self._aliases or next(filter(Path.is_file, beside), None)

    def _read_aliases(self) -> Aliases:
        from evalrepro.tables.papers.aliases import Aliases

        if self._aliases and not self._aliases.is_file():
            raise InputError(
                "there is no such file of aliases", at(self._aliases), "draft one with --save aliases=FILE"
            )
        path = self._aliases_file()
        return Aliases.read(path, is_shared=not (self._aliases or self.folders)) if path else Aliases()


def _documents_in(folder: Path, summaries: Sequence[RunSummary], read: set[Path]) -> list[Path]:
    """The scores and plots that we write are held to their runs already."""
    ours = {run.ref.path.resolve() for run in summaries if run.contract}
    files = (path for path in walk_files(folder) if path.name != PLOT and path.parent.resolve() not in ours)
    return [path for path in may_hold_claims(files) if path.resolve() not in read] if summaries else []


def _conclude(report: Report, part: Report, papers: PaperCheck, summaries: Sequence[RunSummary]) -> None:
    """A score that only a table claims takes that table's verdict."""
    read = set(map(shown_path, papers.read))
    report.passed_over = [each for each in report.passed_over if each.path not in read]
    report.aliases = part.aliases
    for score in report.scores:
        entry = papers.matched.get((score.run, score.task, score.metric, score.parser, score.split))
        if (
            entry
            and score.claimed is None
            and entry.claimed is not None
            and entry.status in (Status.REPRODUCED, Status.CONSISTENT)
        ):
            score.claimed, score.status = entry.claimed / entry.scale * score.scale, entry.status
            score.reason, score.location = entry.reason and entry.reason.partition("`: ")[2], entry.location
    report.runs = _run_lines(summaries, claimed={key[0] for key in papers.matched})


def _run_lines(summaries: Sequence[RunSummary], claimed: set[object]) -> list[RunLine]:
    return [
        RunLine(
            run=run.name,
            tool=run.tool,
            model=model_of(run).name,
            tasks=list(dict.fromkeys(task.name for task in run.tasks)),
            items=sum(len(task.ids) for task in run.tasks if not task.is_slice),
            is_claimed=run.name in claimed or any(score.claimed is not None for score in run.report.scores),
        )
        for run in summaries
    ]
