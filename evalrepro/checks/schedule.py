"""Finds the runs that a check will come to, so that workers can start on them before their turn."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.checks.locate import Reference, names_a_revision, registered_name, resolve
from evalrepro.checks.one_run import Checked, RunCheck
from evalrepro.checks.workers import WorkerDiedError, Workers
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Report, Unreadable
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry
from evalrepro.runs.reader import FoundRun, ReadOptions, Search

if TYPE_CHECKING:
    from evalrepro.checks.registry import RegistryCheck

_Work = tuple[Hashable, Callable[[], Checked]]


class Schedule:
    """Looking ahead raises nothing: what is wrong is reported in its turn."""

    def __init__(
        self,
        jobs: int | None,
        options: ReadOptions,
        how: Callable[[Path], RunCheck],
        registry: Callable[[Project], RegistryCheck],
    ) -> None:
        self._options, self._how, self._registry = options, how, registry
        self._workers: Workers[Checked] = Workers(1 if options.execute else jobs)  # programs already use every core
        self._searches: dict[Path, tuple[Search, list[FoundRun | InputError]]] = {}

    def expect(self, reference: Reference) -> None:
        with suppress(InputError, OSError):
            if names_a_revision(reference) or (ref := resolve(reference)).selector:
                return
            if registered := registered_name(ref.path):
                self.expect_members(*registered)
            else:
                self.search(ref.path)

    def expect_members(self, project: Project, name: str, declaration: Path | None = None) -> None:
        with suppress(InputError, OSError):
            for member in self._registry(project).members(name, declaration):
                if not member.experiment.source:
                    self._expect(project.root, self._member_work(project, member.name, member, shares_claims=True))

    def search(self, path: Path) -> tuple[Search, list[FoundRun | InputError]]:
        """The runs at a path, which are then expected."""
        if path not in self._searches:
            search = Search(self._options)
            self._searches[path] = search, search.runs_at(path)
            for each in (each for each in self._searches[path][1] if isinstance(each, FoundRun)):
                with suppress(InputError):
                    if registered := registered_name(each.path):
                        self.expect_members(*registered)
                    else:  # claims are shared wherever there are several runs
                        self._expect(each.path, self._found_work(each, shares_claims=True))
        return self._searches[path]

    def found(self, found: FoundRun, *, shares_claims: bool) -> Checked:
        return self._take(found.path, self._found_work(found, shares_claims=shares_claims))

    def member(self, project: Project, name: str, entry: Entry | None, *, shares_claims: bool) -> Checked:
        return self._take(project.results / name, self._member_work(project, name, entry, shares_claims=shares_claims))

    def close(self) -> None:
        self._workers.close()

    def _found_work(self, found: FoundRun, *, shares_claims: bool) -> _Work:
        found = replace(found, shares_claims=shares_claims)
        return found, partial(self._how(found.path).of_found, found)

    def _member_work(self, project: Project, name: str, entry: Entry | None, *, shares_claims: bool) -> _Work:
        shared, how = shares_claims and bool(self._options.claims), self._how(project.root)
        check = partial(self._registry(project).check_member, name, entry, how, self._options, shares_claims=shared)
        return (project, name, shared), check

    def _expect(self, place: Path, work: _Work) -> None:
        if not self._how(place).observer:  # which needs the items in this process
            self._workers.expect(*work)

    def _take(self, path: Path, work: _Work) -> Checked:
        try:
            return self._workers.take(*work)
        except WorkerDiedError:
            fix = "it may have run out of memory: check this run alone, or lower --jobs"
            problem = InputError("the process that checked this run died", at(path), fix)
            return Checked(rest=Report(unreadable=[Unreadable.of(problem)]))
