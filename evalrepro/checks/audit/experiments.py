"""Holds each of the branch's experiments, member by member, against the merge base's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from evalrepro.checks.audit.base import Base
from evalrepro.checks.audit.moves import Movement, figures, figures_of, has_moved, movement, plain_moves
from evalrepro.checks.audit.report import AuditReport, ExperimentChange, Move
from evalrepro.contract.spec import Difference
from evalrepro.errors import InputError
from evalrepro.findings.report import Score, Severity
from evalrepro.findings.rule import Seen, Skipped, record
from evalrepro.findings.settings import Settings
from evalrepro.findings.wording import two_numbers
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, Lock, SourceRun, by_experiment, entry_paths, read_entry, split_name
from evalrepro.project.sources import source_differences
from evalrepro.rules.project import UNVERSIONED_CHANGE
from evalrepro.runs.reader import ReadOptions, read_one_run
from evalrepro.runs.recompute import recompute
from evalrepro.runs.scored import ScoredRun

T = TypeVar("T")
_MAX_EVIDENCE = 6
_ALWAYS_FINDINGS = ("stale-outputs", "runtime-drift")
"""No version accounts for these. The other rules for two runs describe the change that the version announces."""


def check_version(change: ExperimentChange, entry: Entry, old_why: str) -> Iterator[Seen]:
    old, new = change.version_a or 0, entry.experiment.version
    moved = [(move.score, move.a or 0.0, move.b or 0.0) for move in change.moves if has_moved(move)]
    scores = ["{}: {} -> {}".format(score, *two_numbers(a, b)) for score, a, b in moved]
    evidence = [*map(str, change.differences[:_MAX_EVIDENCE]), *scores[:_MAX_EVIDENCE]]
    raise_it = f"set `version: {old + 1}` in {entry.path.name}, say `why`, and run `dvc repro`"

    def seen(problem: str, fix: str, key: str = "version", severity: Severity | None = None) -> Seen:
        name = change.name if new == old else entry.name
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


def _paired(
    old: Mapping[str, T], new: Mapping[str, T], likeness: Callable[[T, T], tuple[int, ...]]
) -> list[tuple[str | None, str | None]]:
    """By name. A member that is gone is then paired with the likest new one: it was changed, and its name with it."""
    pairs: list[tuple[str | None, str | None]] = [(name, name) for name in new if name in old]
    gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
    ranked = sorted(((a, b) for a in gone for b in added), key=lambda p: likeness(old[p[0]], new[p[1]]), reverse=True)
    left, right = dict.fromkeys(gone), dict.fromkeys(added)
    for a, b in ranked:
        if a in left and b in right:
            del left[a], right[b]
            pairs.append((a, b))
    return [*pairs, *((name, None) for name in left), *((None, name) for name in right)]


def _like_members(a: Lock, b: Lock) -> tuple[int, ...]:
    return a.ids == b.ids, a.generation_id == b.generation_id, len(a.swept.items() & b.swept.items())


def _like_logs(a: SourceRun, b: SourceRun) -> tuple[int, ...]:
    return a.files == b.files, a.model == b.model, a.tasks == b.tasks


def _subject(lock: Lock) -> tuple[str, frozenset[str]] | None:
    return (lock.contract.generation.model.source, frozenset(lock.contract.generation.tasks)) if lock.contract else None


@dataclass
class Experiments:
    project: Project
    base: Base
    locks: Mapping[str, Lock]
    """What the branch's members compose to now."""
    settings: Settings
    options: ReadOptions
    metrics: list[str]
    report: AuditReport
    _scores: dict[str, list[Score]] = field(default_factory=dict)
    _removed: dict[str, Lock] = field(default_factory=dict)

    def compare(self) -> None:
        for score in self.report.scores:
            self._scores.setdefault(score.run, []).append(score)
        declared, fresh = entry_paths(self.project), by_experiment(self.locks)
        for name in sorted({*declared, *self.base.names}):
            new = {lock.name: lock for lock in fresh.get(name, ())}
            if name not in declared:
                self._remove_all(name)
            elif name not in self.base.names:
                with suppress(InputError):  # verifying the tree has reported it
                    runs = [run for lock in new.values() for run in lock.runs or [lock.name]]
                    self.report.experiments += [self._added(run, read_entry(declared[name])) for run in runs or [name]]
            elif new:
                with self._reading_base(name):
                    self._kept(read_entry(declared[name]), self.base.locks(name), new)
            else:
                record(
                    self.report, UNVERSIONED_CHANGE, [Skipped("the experiment has no lock, or does not compose")], name
                )
        self._check_renames(declared)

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
        return recompute(self.base.snapshot.run(name), self.metrics)

    def _added(self, name: str, entry: Entry) -> ExperimentChange:
        moves, declared = plain_moves({}, figures(self._scores.get(name, []))), entry.experiment
        return ExperimentChange(name=name, change="added", version_b=declared.version, why=declared.why, moves=moves)

    def _remove_all(self, experiment: str) -> None:
        try:
            for name, lock in self.base.locks(experiment).items():
                self._remove(name, lock)
        except InputError:  # it is gone either way
            self.report.experiments.append(ExperimentChange(name=experiment, change="removed"))

    def _remove(self, name: str, lock: Lock) -> None:
        change = ExperimentChange(name=name, change="removed", version_a=lock.version)
        self.report.experiments.append(change)
        self._removed[name] = lock
        with suppress(InputError):
            change.moves = plain_moves(figures_of(self._base_run(name)), {})

    def _kept(self, entry: Entry, old: dict[str, Lock], new: dict[str, Lock]) -> None:
        before, after, changes = next(iter(old.values())), next(iter(new.values())), []
        if before.runs and after.runs:
            pairs = _paired(before.runs, after.runs, _like_logs)
            changes = [self._changed_logs(b, before.runs[a], after.runs[b]) for a, b in pairs if a and b]
        else:
            pairs = _paired(old, new, _like_members)
            changes = [self._changed_member(old[a], new[b]) for a, b in pairs if a and b]
        outcomes: dict[str, Seen] = {}
        for change, lasting in changes:
            change.version_a, change.version_b = before.version, after.version
            change.why = entry.experiment.why if before.version != after.version else ""
            is_same = before.version == after.version and not (change.differences or lasting)
            if not (is_same and all(move.a == move.b for move in change.moves)):
                self.report.experiments.append(change)
                outcomes |= {seen.message: seen for seen in check_version(change, entry, self.base.why(entry.name))}
        record(self.report, UNVERSIONED_CHANGE, outcomes.values(), entry.name)
        for a, b in pairs:
            if a and not b:
                self._remove(a, old.get(a, before))
            elif b and not a:
                self.report.experiments.append(self._added(b, entry))

    def _changed_member(self, old: Lock, new: Lock) -> tuple[ExperimentChange, bool]:
        from evalrepro.project.locking import changes_of_meaning  # it brings Hydra in, which no report format needs

        moved, folder = Movement(), self.project.results / new.name
        if old.name not in self.base.snapshot.results:
            is_same = old.ids == new.ids and old.version == new.version
            moved.moves = [] if is_same else plain_moves({}, figures(self._scores.get(new.name, [])))
        elif new.name in self._scores and (old.name != new.name or self.base.has_other_results(new.name)):
            with suppress(InputError):  # verifying the tree has reported it
                run = recompute(replace(read_one_run(folder, self.options), name=new.name), self.metrics)
                with self._reading_base(new.name):
                    moved = movement(self._base_run(old.name), run, self.settings)
        return self._change(new.name, changes_of_meaning(old, new), moved)

    def _changed_logs(self, name: str, old: SourceRun, new: SourceRun) -> tuple[ExperimentChange, bool]:
        """The old logs may be in git. Otherwise their lock still has the set-up and the claims."""
        moved = Movement()
        if sorted(old.files.values()) != sorted(new.files.values()):
            moved.moves = [Move(score=k, a=old.scores.get(k), b=new.scores.get(k)) for k in old.scores | new.scores]
            moved.unexplained = "the base's logs are not in git"
            with suppress(InputError):
                before = self.base.snapshot.logs(old)
                after = replace(read_one_run(self.project.root / new.path, self.options, new.selector), name=name)
                moved = movement(recompute(before, self.metrics), recompute(after, self.metrics), self.settings)
        return self._change(name, source_differences(old, new) or moved.drift, moved)

    def _change(self, name: str, differences: list[Difference], moved: Movement) -> tuple[ExperimentChange, bool]:
        lasting = [finding for finding in moved.findings if finding.rule in _ALWAYS_FINDINGS]
        self.report.findings += lasting
        if moved.unexplained and (differences or any(move.a != move.b for move in moved.moves)):
            self.report.notes.append(f"Why the scores of `{name}` moved cannot be told: {moved.unexplained}.")
        drift = [finding for finding in moved.findings if finding.rule.endswith("-drift") and finding not in lasting]
        change = ExperimentChange(
            name=name, change="changed", differences=differences, moves=moved.moves, gaps=moved.gaps, drift=drift
        )
        return change, bool(lasting)

    def _check_renames(self, declared: Mapping[str, Path]) -> None:
        """An experiment that takes the place of one with the same model and tasks is that one under a new name."""
        changes = self.report.experiments
        added = [change for change in changes if change.change == "added" and change.name in self.locks]
        outcomes: dict[str, Seen] = {}
        for old in (change for change in changes if change.name in self._removed):
            lock = self._removed[old.name]
            heirs = [
                change for change in added if lock.contract and _subject(self.locks[change.name]) == _subject(lock)
            ]
            if heirs and not any(_keeps(heir, old) or (heir.version_b or 0) > lock.version for heir in heirs):
                entry = read_entry(declared[split_name(heirs[0].name)[0]])
                message = f"`{entry.name}` takes the place of `{old.name}` with other scores, and no higher version"
                fix = f"set `version: {lock.version + 1}` in {entry.path.name}, say `why`, and run `dvc repro`"
                outcomes.setdefault(entry.name, Seen(message, fix, entry.locate("version")))
        for name, seen in outcomes.items():
            record(self.report, UNVERSIONED_CHANGE, [seen], name)


def _keeps(new: ExperimentChange, old: ExperimentChange) -> bool:
    """Whether it has each of the old scores, under any name."""
    return all(any(not has_moved(Move(score="", a=was.a, b=move.b)) for move in new.moves) for was in old.moves)
