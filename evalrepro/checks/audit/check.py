"""Verifies the working tree, and compares its registry with the merge base."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from evalrepro.checks.audit.base import Base, added_waivers, changed_thresholds
from evalrepro.checks.audit.moves import Movement, figures, figures_of, has_moved, movement, plain_moves
from evalrepro.checks.audit.published import check_published
from evalrepro.checks.audit.report import AuditReport, ExperimentChange, Move
from evalrepro.checks.checker import Checker
from evalrepro.checks.locate import registered_name
from evalrepro.contract.spec import pinned_files
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Report, Score, Severity, noting_unreadable
from evalrepro.findings.rule import Seen, Skipped, record
from evalrepro.findings.settings import Settings
from evalrepro.findings.wording import listed, two_numbers
from evalrepro.project.dvc_pins import Objects, Pin, read_pins
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, Lock, entry_paths, read_entry
from evalrepro.rules.integrity import checksum_mismatch
from evalrepro.rules.project import UNVERSIONED_CHANGE
from evalrepro.runs.scored import ScoredRun, recompute

_FIX = (
    "restore it with `git checkout` or `dvc checkout`; or, if it was made anew, pin it with `dvc repro` or `dvc commit`"
)


def _with_parents(path: str) -> list[str]:
    return [path, *(str(parent) for parent in PurePosixPath(path).parents if parent.name)]


def check_pins(project: Project, locks: Mapping[str, Lock], report: Report) -> None:
    """Check DVC's pins of the experiments' results and data, and not those of the user's other stages."""
    inputs = {part for lock in locks.values() for path in pinned_files(lock.contract) for part in _with_parents(path)}
    beside_results = (path.relative_to(project.root).as_posix() for path in project.results.glob("*/*.dvc"))
    dvc_files = [name for name in (f"{path}.dvc" for path in sorted(inputs)) if (project.root / name).is_file()]
    objects, pinned = Objects(project.root), set[str | None]()
    reported = {each.location.path for each in report.findings if each.rule == checksum_mismatch.name and each.location}
    for pin in read_pins(project.root, [*dvc_files, *beside_results]):
        parts = pin.path.split("/")
        name = parts[1] if parts[0] == "results" and len(parts) > 1 and parts[1] in locks else None
        if name or pin.path in inputs:
            pinned.add(name)
            record(report, checksum_mismatch, _pin_mismatches(pin, objects, reported), name)
    if unpinned := [name for name in locks if name not in pinned and (project.results / name).is_dir()]:
        reason = f"DVC has no pins for the results of {listed(unpinned)}; `dvc repro` makes them"
        record(report, checksum_mismatch, [Skipped(reason)], None)


def _pin_mismatches(pin: Pin, objects: Objects, reported: set[str]) -> Iterator[Seen]:
    for name in objects.changed_files(pin):
        place = at(objects.project_root / name)
        if place.path not in reported:
            damage = ["its copy in DVC's cache is damaged too: delete that first"] * objects.is_damaged(pin.md5)
            evidence = [f"pinned as {pin.md5}", *damage]
            yield Seen(f"{name} is not what {pin.pinned_in} pins", _FIX, place, evidence=evidence)


_MAX_EVIDENCE = 6


def check_version(change: ExperimentChange, entry: Entry, old_why: str) -> Iterator[Seen]:
    old, new, name = change.version_a or 0, entry.experiment.version, change.name
    moved = [(move.score, move.a or 0.0, move.b or 0.0) for move in change.moves if has_moved(move)]
    scores = ["{}: {} -> {}".format(score, *two_numbers(a, b)) for score, a, b in moved]
    evidence = [*map(str, change.differences[:_MAX_EVIDENCE]), *scores[:_MAX_EVIDENCE]]
    raise_it = f"set `version: {old + 1}` in {entry.path.name}, say `why`, and run `dvc repro`"

    def seen(problem: str, fix: str, key: str = "version", severity: Severity | None = None) -> Seen:
        return Seen(f"`{name}` {problem}", fix, entry.locate(key), evidence=evidence, severity=severity)

    if new < old:
        yield seen(f"went back from version {old} to {new}", f"versions only rise: {raise_it}")
    elif new == old and change.differences:
        yield seen(f"has another contract than at the base, and is still version {new}", f"undo that; or {raise_it}")
    elif new == old and moved:
        problem = f"has other scores than at the base, under the same contract and version {new}"
        yield seen(problem, f"restore the base's results; or {raise_it}")
    elif new > old and not change.why.strip():
        yield seen(f"is now version {new}, with no `why`", "say under `why` what changed, and why")
    elif new > old and change.why.strip() == old_why.strip():
        yield seen(
            f"is now version {new}, with the `why` of version {old}", "say what changed", "why", Severity.WARNING
        )


def replaced_results(folder: Path) -> Seen:
    """The finding for new results under the name of an experiment that was removed."""
    return Seen(
        f"`{folder.name}` is no longer registered, but a table shows other results under its name",
        "register it again with a raised `version` and a `why`; or give the new results another name",
        at(folder),
    )


def _subject(lock: Lock) -> tuple[str, set[str]] | None:
    return (lock.contract.generation.model.source, set(lock.contract.generation.tasks)) if lock.contract else None


def _holds_all(change: ExperimentChange, values: list[float]) -> bool:
    return all(any(not has_moved(Move(score="", a=value, b=move.b)) for move in change.moves) for value in values)


_ALWAYS_FINDINGS = ("stale-outputs", "runtime-drift")
"""No version accounts for these. The other rules for two runs describe the change that the version announces."""


def audit(
    base: str,
    *,
    project: str | Path | None = None,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
) -> AuditReport:
    """Verify the working tree, check DVC's pins, and compare the registry with the merge base of `base` and HEAD.

    `project` is a folder of the project, by default the working directory. The other options are those of `verify`.
    """
    report = AuditReport(base=base)
    checker = Checker(report, strict=strict, allow=allow, metrics=metrics, settings=settings)
    with noting_unreadable(report):
        home = Project.around(Path(project or ""))
        if home is None:
            fix = "go to the folder that holds registry/, or run `evalrepro init`"
            raise InputError("there is no registry here", at(Path(project or "", "registry")), fix)
        branch, loaded = None, checker.settings_for(home.root)
        with noting_unreadable(report):
            branch = _Branch(home, Base(home, base), checker, loaded, report)
            checker.observer = branch.observe
        checker.check_registry(home)
        with noting_unreadable(report):
            check_pins(home, checker.registry(home).fresh, report)
        if branch:
            branch.compare()
            check_published(home, branch.base, report)
    checker.conclude()
    return report


@dataclass
class _Branch:
    project: Project
    base: Base
    checker: Checker
    settings: Settings
    report: AuditReport
    _movements: dict[str, Movement] = field(default_factory=dict)

    @contextmanager
    def _reading_base(self, name: str) -> Iterator[None]:
        """A damaged base fails nothing, or no branch could repair it."""
        try:
            yield
        except InputError as error:
            place = f"{error.location}: " if error.location else ""
            record(self.report, UNVERSIONED_CHANGE, [Skipped(place + error.message)], name)
            self.report.notes.append(f"`{name}` could not be compared with the base: {place}{error.message}.")

    def _base_run(self, name: str) -> ScoredRun:
        return recompute(self.base.snapshot.run(name), self.checker.metrics)

    def observe(self, scored: ScoredRun) -> None:
        """Each run is compared while it is open, so that none has to be kept or read twice."""
        folder, name = scored.run.path, scored.run.path.name
        is_ours = name in self.base.names and folder.resolve() == (self.project.results / name).resolve()
        if not is_ours or name in self._movements or not self.base.has_other_results(name):
            return
        self._movements[name] = Movement()
        if registered_name(folder) is None:  # only a table can have brought it in
            record(self.report, UNVERSIONED_CHANGE, [replaced_results(folder)], name)
        else:
            with self._reading_base(name):
                self._movements[name] = movement(self._base_run(name), scored, self.settings)

    def compare(self) -> None:
        base, report, settings = self.base, self.report, self.settings
        report.merge_base, report.tables = base.commit, base.table_changes()
        old_settings = base.settings()
        report.waivers_added = added_waivers(old_settings, settings)
        self.checker.void_waivers = {each for each in report.waivers_added if each.rule == UNVERSIONED_CHANGE.name}
        report.thresholds_changed = list(changed_thresholds(old_settings, settings))
        scores: dict[str, list[Score]] = {}
        for score in report.scores:
            scores.setdefault(score.run, []).append(score)
        declared, locks = entry_paths(self.project), self.checker.registry(self.project).fresh
        for name in sorted({*declared, *base.names}):
            if name not in declared:
                self._removed(name)
            elif name not in base.names:
                with suppress(InputError):  # verifying the tree has reported it
                    self._added(read_entry(declared[name]), scores.get(name, []))
            elif name in locks:
                with self._reading_base(name):
                    self._kept(declared[name], base.lock(name), locks[name], scores.get(name, []))
            else:
                record(report, UNVERSIONED_CHANGE, [Skipped("the experiment has no lock, or does not compose")], name)
        self._check_renames(declared, locks)

    def _check_renames(self, declared: Mapping[str, Path], locks: Mapping[str, Lock]) -> None:
        """An experiment that takes the place of one with the same model and tasks is that one under a new name."""
        added = [change for change in self.report.experiments if change.change == "added" and change.name in locks]
        for old in (change for change in self.report.experiments if change.change == "removed"):
            with suppress(InputError):
                lock = self.base.lock(old.name)
                heirs = [change for change in added if lock.contract and _subject(locks[change.name]) == _subject(lock)]
                before = sorted(move.a or 0.0 for move in old.moves)
                if heirs and not any(
                    _holds_all(heir, before) or (heir.version_b or 0) > lock.version for heir in heirs
                ):
                    entry = read_entry(declared[heirs[0].name])
                    message = f"`{entry.name}` takes the place of `{old.name}` with other scores, and no higher version"
                    fix = f"set `version: {lock.version + 1}` in {entry.path.name}, say `why`, and run `dvc repro`"
                    record(self.report, UNVERSIONED_CHANGE, [Seen(message, fix, entry.locate("version"))], entry.name)

    def _removed(self, name: str) -> None:
        change = ExperimentChange(name=name, change="removed")
        self.report.experiments.append(change)
        with suppress(InputError):  # it is gone either way
            change.version_a = self.base.lock(name).version
            change.moves = plain_moves(figures_of(self._base_run(name)), {})

    def _added(self, entry: Entry, scores: list[Score]) -> None:
        version, why, moves = entry.experiment.version, entry.experiment.why, plain_moves({}, figures(scores))
        change = ExperimentChange(name=entry.name, change="added", version_b=version, why=why, moves=moves)
        self.report.experiments.append(change)

    def _kept(self, declaration: Path, old: Lock, new: Lock, scores: list[Score]) -> None:
        from evalrepro.project.locking import changes_of_meaning  # it brings Hydra in, which no report format needs

        name, moved = declaration.stem, self._movements.get(declaration.stem, Movement())
        is_same = (old.ids, old.version) == (new.ids, new.version)
        lasting = [finding for finding in moved.findings if finding.rule in _ALWAYS_FINDINGS]
        self.report.findings += lasting
        if is_same and not lasting and all(move.a == move.b for move in moved.moves):
            return
        entry = read_entry(declaration)
        change = ExperimentChange(
            name=name,
            change="changed",
            version_a=old.version,
            version_b=new.version,
            why=entry.experiment.why if new.version != old.version else "",
            differences=changes_of_meaning(old, new),
            moves=moved.moves if name in self.base.snapshot.results else plain_moves({}, figures(scores)),
            gaps=moved.gaps,
            drift=[finding for finding in moved.findings if finding.rule.endswith("-drift") and finding not in lasting],
        )
        self.report.experiments.append(change)
        if moved.unexplained:
            self.report.notes.append(f"Why the scores of `{name}` moved cannot be told: {moved.unexplained}.")
        record(self.report, UNVERSIONED_CHANGE, check_version(change, entry, self.base.why(name)), name)
