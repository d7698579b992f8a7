"""`Checker`, the path that every checking command takes: options, settings, runs, tables and the verdict."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.checks.locate import (
    Reference,
    in_its_project,
    names_a_revision,
    open_run,
    registered_name,
    resolve,
    run_of_cell,
)
from evalrepro.checks.one_run import Observer, RunCheck
from evalrepro.checks.outside_claims import OutsideClaims
from evalrepro.checks.schedule import Schedule
from evalrepro.checks.shared_claims import settle_claims
from evalrepro.errors import InputError, at, shown_path, suggest
from evalrepro.findings.report import Report, Status, note_unreadable, noting_unreadable
from evalrepro.findings.rule import all_rules, fold
from evalrepro.findings.settings import Settings, Waiver, load_settings
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, entry_paths, is_selected
from evalrepro.rules.misplaced import copied_runs
from evalrepro.rules.siblings import FEWER_ITEMS, short_runs
from evalrepro.rules.softprompts import QueryDraws
from evalrepro.runs.claims import holds_claims
from evalrepro.runs.identity import same_metric
from evalrepro.runs.reader import NO_OPTIONS, FoundRun, ReadOptions, Search, find_one, unknown_format
from evalrepro.runs.run import Run, RunRef
from evalrepro.runs.scored import ScoredRun
from evalrepro.runs.summary import RunSummary
from evalrepro.sandbox.bubblewrap import require_sandbox
from evalrepro.tables.matching import RunScore, run_scores
from evalrepro.tables.pending import PendingTables
from evalrepro.tables.table import Table

if TYPE_CHECKING:
    from evalrepro.checks.registry import RegistryCheck


def as_list(values: Collection[str]) -> list[str]:
    """One text stands for itself, not for its characters."""
    return [values] if isinstance(values, str) else list(values)


class Checker:
    """Adds what it checks to `report`. Whatever cannot be read is noted there, and hides nothing else.

    Call `check`, or `open` and `check_run`; add any findings of the command's own with `add`; then `conclude`.
    With a bad option nothing is checked. Each run is judged under its own project's settings, unless `settings`
    names a file.
    """

    def __init__(
        self,
        report: Report,
        *,
        strict: bool = False,
        allow: Collection[str] = (),
        metrics: Collection[str] = (),
        settings: str | Path | None = None,
        options: ReadOptions = NO_OPTIONS,
        observer: Observer | None = None,
        outlines: bool = False,
        jobs: int | None = None,
    ) -> None:
        self._jobs = jobs
        self.report, self.strict, self.observer = report, strict, observer
        self.outlines = outlines
        """Whether each summary keeps what the test of comparability reads."""
        self.allow, self.metrics = as_list(allow), as_list(metrics)
        self.options = replace(options, claims=Path(options.claims)) if options.claims else options
        self._schedule = Schedule(jobs, self.options, self._how, self.registry)
        self.summaries: list[RunSummary] = []
        """Of the runs that were asked for, in the report's order."""
        self.tables = PendingTables(report)
        self.claims = OutsideClaims()
        self.void_waivers: set[Waiver] = set()
        """Those that do not count, as a branch's own excuse for changing an experiment does not."""
        self._settings_file = Path(settings) if settings else None
        self._settings: dict[Path | None, Settings] = {}
        self._used_waivers: set[Waiver] = set()
        self._whole_registry: Project | None = None
        self._shares_claims = self._tables_checked = False
        self._metrics_seen: set[str] = set()
        self._files_read: set[Path] = set()
        self._checked: dict[RunRef, list[RunSummary]] = {}
        self._for_tables: Checker | None = None
        self._registries: dict[Project, RegistryCheck] = {}
        with self.noting_unreadable():
            self.validate()

    def noting_unreadable(self) -> AbstractContextManager[None]:
        return noting_unreadable(self.report)

    def validate(self) -> None:
        """Raises `InputError` for an option that is wrong whatever the runs hold."""
        if unknown := set(self.allow) - {Status.CONSISTENT, Status.UNCHECKED}:
            raise InputError(f"`{min(unknown)}` cannot be allowed", fix="allow `consistent` or `unchecked`")
        if (claims := self.options.claims) and not claims.is_file():
            raise InputError("there is no such file of claims", at(claims), "check the path given as --claims")
        if self._jobs is not None and self._jobs < 1:
            raise InputError("there must be at least one job", fix="raise --jobs, or leave it out to use every core")
        if self.options.execute:
            require_sandbox()
        if self._settings_file:
            self.settings_for()

    def settings_for(self, *places: Path | None) -> Settings:
        """Those of the named file; or else of the first place that lies in a project, or of the working directory."""
        file = self._settings_file
        if file is None:
            projects = (Project.around(place) for place in (*places, Path.cwd()) if place)
            project = next(filter(None, projects), None)
            file = project.settings_path if project and project.settings_path.is_file() else None
        if file not in self._settings:
            self._settings[file] = load_settings(file)
        return self._settings[file]

    def add(self, part: Report, settings: Settings) -> None:
        """Add scores and findings, setting apart those that `settings` waive."""
        waived = Report()
        waived.extend(part)
        self._used_waivers |= settings.waive(waived)
        self.report.extend(waived)

    def open(self, reference: Reference) -> Run:
        """The one run that `reference` names, unchecked."""
        self.validate()
        run = open_run(reference, self.options)
        if names_a_revision(reference):
            run.root = Project.find().root
        self.note_metrics(run)
        return run

    def note_metrics(self, run: Run) -> None:
        """A name in `metrics` that no run has is refused at the end."""
        self._metrics_seen.update(claim.key.metric for claim in run.claims)

    def check_run(self, run: Run, *, is_current: bool = True) -> ScoredRun:
        """Check a run that is open, as it stands: its lock and its project's data play no part."""
        how = self._how(run.root)
        scored, summary = how.of_run(run, Report(), is_current=is_current)
        self._add_summary(summary, how.settings)
        return scored

    def _how(self, place: Path | None) -> RunCheck:
        return RunCheck(self.settings_for(place), self.metrics, self.observer, self.outlines)

    def check(self, references: Sequence[Reference]) -> None:
        """Check the runs and tables that the references name; with none, the registry of the working directory."""
        with self.noting_unreadable(), closing(self._schedule):
            self.validate()
            self._shares_claims = len(references) != 1
            for reference in references if references[1:] else ():
                self._schedule.expect(reference)
            if not references:
                self.check_registry(Project.require())
            for reference in references:
                with self.noting_unreadable():
                    if names_a_revision(reference):
                        self.check_run(self.open(reference))
                    else:
                        self._check_ref(resolve(reference))
            if self._shares_claims and self.options.claims and holds_claims(self.options.claims):
                settle_claims(self.options.claims, self.summaries, self.report)
            elif self._shares_claims and self.options.claims:
                self.claims.named.append(self.options.claims)

    def hold_runs_together(self) -> None:
        """Hold the checked runs' outputs and item counts against each other."""
        settings, definition = self.settings_for(), all_rules()["stale-outputs"]
        for run, seen in copied_runs(self.summaries, settings.thresholds(definition)):
            self.add(Report(findings=[definition.finding(seen, run.name)]), self.settings_for(run.root))
        for run, seen in short_runs(self.summaries):
            self.add(Report(findings=[FEWER_ITEMS.finding(seen, run.name)]), self.settings_for(run.root))

    def check_registry(self, project: Project) -> None:
        """Check a whole project, so that a waiver that matches nothing is reported too."""
        self.validate()
        with closing(self._schedule):
            self._check_project(project)
        self._whole_registry = project

    def registry(self, project: Project) -> RegistryCheck:
        from evalrepro.checks.registry import RegistryCheck  # it brings Hydra in

        return self._registries.setdefault(project, RegistryCheck(project, Report()))

    def conclude(self) -> None:
        """Check the tables that were met, fold the findings, and set the exit status."""
        report = self.report
        with self.noting_unreadable():
            self.validate()
            self.check_tables()
            self.claims.check(self)
        self._refuse_unknown_metrics()
        for_tables = self._for_tables.summaries if self._for_tables else []
        QueryDraws.of([*self.summaries, *for_tables]).settle(report)
        if self._whole_registry:
            settings = self.settings_for(self._whole_registry.root)
            self._used_waivers |= settings.waive(report, self.void_waivers) | self.void_waivers
            if not self.metrics:
                settings.report_unused(self._used_waivers, report)
        self._settle_passed_over([*self.summaries, *for_tables])
        report.findings = fold(report.findings)
        report.conclude(strict=self.strict, allow=self.allow)

    def _settle_passed_over(self, summaries: Sequence[RunSummary]) -> None:
        """Some files that no reader knew by themselves have been read since, as part of a run or as claims."""
        report = self.report
        read = {shown_path(file) for summary in summaries for file in summary.files}
        read |= {place.path for each in summaries for place, _ in each.claimed_at}
        read |= {problem.location.path for problem in report.unreadable if problem.location}
        read |= {shown_path(path) for path in (*self.tables.copies, self.options.claims) if path}
        report.passed_over = list({each.path: each for each in report.passed_over if each.path not in read}.values())

    def _check_project(self, project: Project) -> None:
        settings = self.settings_for(project.root)
        with self.noting_unreadable():
            for name, path in entry_paths(project).items():
                self._schedule.expect_members(project, name, path)
            for name, path in entry_paths(project).items():
                with self.noting_unreadable():
                    self._check_registered(project, name, path)
            registry = self.registry(project)
            registry.report = Report()
            registry.check_orphans()
            self.add(registry.report, settings)
        self.tables.add_project(project)

    def _check_ref(self, ref: RunRef) -> None:
        path = ref.path
        if registered := registered_name(path):
            self._check_registered(*registered)
            return
        if ref.selector is not None:
            self._check_found(replace(find_one(path, self.options), selector=ref.selector))
            return
        is_project = (project := Project.around(path)) is not None and project.root == path.resolve()
        if project and is_project:
            self._shares_claims = True
            self._check_project(project)
        has_tables = self.tables.add_at(path)
        if self.claims.is_paper(path) and (self.claims.runs or not has_tables):
            self.claims.named.append(path)
            return
        self.claims.folders += [path] if self.claims.searches_folders and path.is_dir() else []
        search, found = (Search(self.options), []) if has_tables and path.is_file() else self._schedule.search(path)
        self.report.passed_over += search.passed_over if path.is_dir() or found else []
        self._shares_claims |= len(found) > 1
        if not (found or has_tables or is_project):
            raise unknown_format(path)
        for each in found:
            with self.noting_unreadable():
                if isinstance(each, InputError):
                    raise each
                if registered := registered_name(each.path):
                    self._check_registered(*registered)
                elif not (each.reader.guesses and each.path.resolve() in self._files_read):
                    self._check_found(each)

    def _is_new(self, ref: RunRef) -> bool:
        key = ref.resolved()
        is_new = key not in self._checked and RunRef(key.path) not in self._checked
        if is_new:
            self._checked[key] = []
        return is_new

    def _check_found(self, found: FoundRun) -> None:
        if self._is_new(RunRef(found.path, found.selector)):
            settings = self.settings_for(found.path)
            checked = self._schedule.found(found, shares_claims=self._shares_claims)
            for summary in checked.summaries:
                if not (summary.ref.selector and self._checked.get(summary.ref.resolved())):
                    self._add_summary(summary, settings)
            self.add(checked.rest, settings)

    def _check_registered(self, project: Project, name: str, declaration: Path | None = None) -> list[RunSummary]:
        """`name` is an experiment's, or selects some of its members."""
        registry, summaries = self.registry(project), []
        try:
            members = registry.members(name, declaration)
        except InputError as error:  # its results are still checked
            note_unreadable(self.report, error)
            return self._check_member(project, name, None) if "/" not in name else []
        self._shares_claims |= len(members) > 1
        self._schedule.expect_members(project, name, declaration)
        for member in members:
            if member.experiment.source:
                summaries += self._check_source(project, member, name)
            else:
                summaries += self._check_member(project, member.name, member)
        return summaries

    def _check_member(self, project: Project, name: str, entry: Entry | None) -> list[RunSummary]:
        folder, registry = project.results / name, self.registry(project)
        if self._is_new(RunRef(folder)):
            settings = self.settings_for(project.root)
            checked = self._schedule.member(project, name, entry, shares_claims=self._shares_claims)
            registry.fresh |= {name: checked.fresh} if checked.fresh else {}
            self.add(checked.rest, settings)
            for summary in checked.summaries:
                self._add_summary(summary, settings)
        return self._checked.get(RunRef(folder).resolved(), [])

    def _check_source(self, project: Project, entry: Entry, wanted: str) -> list[RunSummary]:
        registry, lock, is_current = self.registry(project), None, False
        if self._is_new(RunRef(project.results / entry.name)):
            registry.report = Report()
            with noting_unreadable(registry.report):
                lock, is_current = registry.check_source(entry)
            self.add(registry.report, self.settings_for(project.root))
        for name, logged in lock.runs.items() if lock else ():
            if self._is_new(ref := RunRef(project.root / logged.path, logged.selector)):
                with self.noting_unreadable():
                    found = replace(find_one(ref.path, self.options), selector=ref.selector, shares_claims=True)
                    run = in_its_project(found.read())
                    run.name = name
                    self.check_run(run, is_current=is_current)
            else:
                self.report.notes.append(f"`{name}` is checked under another name, as {ref}")
        return [each for each in self.summaries if each.root == project.root and is_selected(each.name, wanted)]

    def _add_summary(self, summary: RunSummary, settings: Settings) -> None:
        key = summary.ref.resolved()
        for each in {key, RunRef(key.path)} if RunRef(key.path) in self._checked else {key}:
            self._checked.setdefault(each, []).append(summary)
        self.summaries.append(summary)
        self._files_read.update(file.resolve() for file in summary.files)
        self._metrics_seen.update(summary.metrics)
        self.add(summary.report, settings)

    def check_tables(self) -> None:
        """Those that were met so far. `conclude` does it if nobody has."""
        if self._tables_checked or not (self.tables.unsaved or self.tables.copies):
            return
        from evalrepro.tables.check import check_table, check_table_at  # it brings in all that compares runs

        self._tables_checked = True
        for table in self.tables.unsaved:
            with self.noting_unreadable():
                part, settings = Report(), self.settings_for()
                self.tables.filled[table.path] = check_table(table, self._scores_of, part, settings, self.metrics)
                self.add(part, settings)
        for path, copies in self.tables.copies.items():
            with self.noting_unreadable():
                part, settings = Report(), self.settings_for(path)
                self.tables.filled[path] = check_table_at(path, copies, self._scores_of, part, settings, self.metrics)
                self.add(part, settings)
        if self._for_tables:
            self.take_findings(self._for_tables)

    def helper(self) -> Checker:
        """For runs that only a table names."""
        options = replace(self.options, claims=None) if self.options.claims in self.claims.named else self.options
        helper = Checker(
            Report(), settings=self._settings_file, options=options, observer=self.observer, jobs=self._jobs
        )
        helper._registries = self._registries
        return helper

    def take_findings(self, helper: Checker, runs: Collection[str] | None = None) -> None:
        """Those of all its runs, or of the named ones. Its scores are left out, as cells show those that matter."""
        ours, theirs = self.report, helper.report

        def counts(run: str | None) -> bool:
            return runs is None or run in runs

        ours.findings += [each for each in theirs.findings if each not in ours.findings and counts(each.run)]
        ours.not_checked += [each for each in theirs.not_checked if counts(each.run) and each not in ours.not_checked]
        ours.waived += [each for each in theirs.waived if each not in ours.waived and counts(each.finding.run)]
        ours.inferred += [each for each in theirs.inferred if each not in ours.inferred and counts(each.run)]
        ours.unreadable += [each for each in theirs.unreadable if each not in ours.unreadable]
        self._used_waivers |= helper._used_waivers

    def _scores_of(self, table: Table, reference: str) -> list[RunScore]:
        """A run that only a table names is checked apart: its findings count, but not the scores that no cell shows."""
        ref = run_of_cell(table.path, reference)
        summaries = None if self.metrics or table.is_generated else self._checked.get(ref.resolved())
        if not summaries:
            self._for_tables = self._for_tables or self.helper()
            self._for_tables.outlines = True
            summaries = self._for_tables._summaries_at(ref, one_path=not table.is_generated)
        return [score for summary in summaries for score in run_scores(summary)]

    def _summaries_at(self, ref: RunRef, *, one_path: bool) -> list[RunSummary]:
        if registered := registered_name(ref.path):
            with closing(self._schedule):
                return self._check_registered(*registered)
        if not (one_path or ref.selector) and ref.path.is_dir():
            before = len(self.summaries)
            with closing(self._schedule):
                self._check_ref(ref)
            inside = (
                each for each in self.summaries[:before] if each.ref.path.resolve().is_relative_to(ref.path.resolve())
            )
            return [*inside, *self.summaries[before:]]
        if not self._checked.get(ref.resolved()):
            found = replace(find_one(ref.path, self.options), selector=ref.selector)
            checked = (how := self._how(found.path)).of_found(found)
            if unreadable := checked.rest.unreadable:
                raise InputError(unreadable[0].message, unreadable[0].location, unreadable[0].fix)
            for summary in checked.summaries:
                self._add_summary(summary, how.settings)
            self._checked[ref.resolved()] = checked.summaries
        return self._checked.get(ref.resolved(), [])

    def _refuse_unknown_metrics(self) -> None:
        for metric in self.metrics:
            in_table = any(same_metric(metric, score.metric) for score in self.report.scores)
            if self._metrics_seen and metric not in self._metrics_seen and not in_table:
                error = InputError(f"no score has the metric `{metric}`", fix=suggest(metric, self._metrics_seen))
                note_unreadable(self.report, error)
