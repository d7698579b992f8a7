"""Checks registered experiments: the declaration against the lock, and the lock against the results."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from evalrepro.checks.data import changed_file
from evalrepro.checks.locate import in_its_project
from evalrepro.checks.one_run import Checked, RunCheck
from evalrepro.config.compose import compose
from evalrepro.contract.spec import Difference, differences, pinned_files
from evalrepro.errors import InputError, Location, at
from evalrepro.files.text import find_line
from evalrepro.findings.report import Report, Score, Status, noting_unreadable
from evalrepro.findings.rule import Seen, Skipped, all_rules, record
from evalrepro.findings.wording import listed
from evalrepro.project.layout import Project
from evalrepro.project.locking import lock_differences
from evalrepro.project.members import members_of, select
from evalrepro.project.registry import (
    Entry,
    Lock,
    entry_paths,
    find_entry,
    locked_names,
    read_entry,
    read_lock,
    run_names_of,
    split_name,
)
from evalrepro.project.resolve import Resolver, previous_lock
from evalrepro.project.softprompts import declared_libraries
from evalrepro.rules.project import STALE_LOCK
from evalrepro.runs.reader import ReadOptions, find_one
from evalrepro.runs.run import Run
from evalrepro.runs.store.records import GENERATION, SCORING

_RELOCK = "undo the edit; or raise the experiment's version, say `why`, and run `dvc repro`"
_MAX_DIFFERENCES = 6
# Where a field of the contract is written in the configs.
_CONFIG_KEYS = {
    "shots": ("shots",),
    "parsers": ("parser",),
    "measures": ("task", "metrics"),
    "decoding": ("task", "generation_kwargs"),
    "text": ("task", "doc_to_text"),
    "target": ("task", "doc_to_target"),
    "judge": ("judge",),
    "model": ("model",),
}


@dataclass
class RegistryCheck:
    project: Project
    report: Report
    fresh: dict[str, Lock] = field(default_factory=dict)
    """What each checked experiment or member composes to now."""
    declared: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """The members of each experiment that was read, by name."""
    _siblings: dict[str, list[Lock]] = field(default_factory=dict)

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.project)

    def members(self, name: str, declaration: Path | None = None) -> list[Entry]:
        """Those that `name` selects. Another tool's logs are one member, however many runs they hold."""
        experiment = split_name(name)[0]
        if experiment not in self.declared:
            entry = read_entry(declaration) if declaration else find_entry(self.project, experiment)
            self.declared[experiment] = {each.name: each for each in members_of(entry, self._resolver.tree)}
        members = self.declared[experiment]
        if name in members or (experiment in members and members[experiment].experiment.source):
            return [members.get(name) or members[experiment]]
        return select(list(members.values()), name)

    def _without_lock(self, entry: Entry) -> None:
        """A member that only got another name is still composed, so that the audit sees what it means."""
        self._stale(entry.name, Seen(f"`{entry.name}` has no lock", "run `evalrepro lock`", at(entry.path)))
        experiment = split_name(entry.name)[0]
        if experiment not in self._siblings:
            names = run_names_of(self.project, experiment)
            self._siblings[experiment] = [lock for name in names if (lock := read_lock(self.project, name))]
        if sibling := previous_lock(entry, {}, self._siblings[experiment]):
            with suppress(InputError):
                self.fresh[entry.name] = self._resolver.lock(entry, sibling)

    def check_source(self, entry: Entry) -> tuple[Lock | None, bool]:
        """The runs of another tool's logs as they are now, if they are here; and whether the lock holds the same."""
        lock, absent = read_lock(self.project, entry.name), set[str]()
        fresh = self.fresh[entry.name] = self._resolver.lock(entry, lock, absent)
        before = len(self.report.findings)
        if lock is None:
            self._stale(entry.name, Seen(f"`{entry.name}` has no lock", "run `evalrepro lock`", at(entry.path)))
        elif fresh.ids != lock.ids or fresh.runs.keys() != lock.runs.keys():
            message = f"the logs in {fresh.source} are not those that `{entry.name}` was locked with"
            fix = "restore them; or run `evalrepro lock`, with a raised version and a `why` if set-up or scores changed"
            evidence = _described(lock_differences(lock, fresh))
            self._stale(entry.name, Seen(message, fix, entry.locate("source"), evidence=evidence))
        else:
            self._stale(entry.name, *self._lock_problems(entry, lock, fresh))
        if fresh.superseded:
            self.report.notes.append(
                f"`{entry.name}`: later runs stand in for {listed(fresh.superseded)}, unchecked here"
            )
        if absent:
            self._no_results(entry.name, f"{fresh.source} is not here; run `dvc pull`")
        return None if absent else fresh, len(self.report.findings) == before

    def _no_results(self, name: str, reason: str) -> None:
        self.report.scores.append(Score(run=name, task="-", metric="-", status=Status.UNCHECKED, reason=reason))

    def check_member(
        self, name: str, entry: Entry | None, how: RunCheck, options: ReadOptions, *, shares_claims: bool
    ) -> Checked:
        """Its lock and its stored run. `entry` is None where the declaration cannot be read."""
        checked, folder = Checked(), self.project.results / name
        runs, is_current, self.report = list[Run](), False, checked.rest
        with noting_unreadable(checked.rest):
            if folder.is_dir() and any(path.name[0] != "." and path.is_file() for path in folder.iterdir()):
                found = replace(find_one(folder, options), shares_claims=shares_claims)
                runs = list(map(in_its_project, found.read_all()))
        with noting_unreadable(checked.rest):
            is_current = entry is not None and self.check(entry, runs[0] if runs else None)
        for run in runs:
            with noting_unreadable(checked.rest):
                checked.summaries.append(how.of_run(run, Report(), is_current=is_current)[1])
        checked.fresh = self.fresh.get(name)
        return checked

    def check(self, entry: Entry, run: Run | None) -> bool:
        """Says whether the run is of the experiment as it is now declared."""
        before = len(self.report.findings)
        lock = read_lock(self.project, entry.name)
        if lock is None:
            self._without_lock(entry)
            return False
        absent: set[str] = set()
        fresh = self.fresh[entry.name] = self._resolver.lock(entry, lock, absent)
        checksums = all_rules()["checksum-mismatch"]
        if absent:
            reason = f"{listed(sorted(absent))} is not here, so its digest is taken from the lock; run `dvc pull`"
            record(self.report, checksums, [Skipped(reason)], entry.name)
        record(self.report, checksums, self._changed_files(lock, fresh, run), entry.name)
        self._stale(entry.name, *self._lock_problems(entry, lock, fresh), *self._result_problems(lock, run))
        if run is None:
            self._no_results(entry.name, "the experiment has no results; run `dvc pull` or `dvc repro`")
        return len(self.report.findings) == before

    def check_orphans(self) -> None:
        declared = entry_paths(self.project)

        def is_loose(name: str) -> bool:
            experiment = split_name(name)[0]
            return experiment not in declared or name not in self.declared.get(experiment, [name])

        if loose := list(filter(is_loose, self.project.stored_runs())):
            self.report.notes.append(f"in results/ but not registered, and so not checked here: {listed(loose)}")
        for name in filter(is_loose, locked_names(self.project)):
            place = at(self.project.lock_path(name))
            self._stale(name, Seen("no experiment is declared for this lock", "run `evalrepro lock`", place))

    def _stale(self, name: str, *seen: Seen) -> None:
        record(self.report, STALE_LOCK, seen, name)

    def _changed_files(self, lock: Lock, fresh: Lock, run: Run | None) -> Iterator[Seen]:
        now = pinned_files(fresh.contract)
        for path, digest in pinned_files(lock.contract).items():
            if now.get(path, digest) != digest:
                yield changed_file(self.project.root, path, run, f"is not what `{lock.name}` was locked with", _RELOCK)

    def _lock_problems(self, entry: Entry, lock: Lock, fresh: Lock) -> Iterator[Seen]:
        path = self.project.lock_path(entry.name)
        if lock.contract and Lock.of(entry.name, lock.version, lock.contract).ids != lock.ids:
            place = at(path, find_line(path, '"generation_id"'))
            yield Seen("the lock's contract does not give its ids: it was edited", "run `evalrepro lock`", place)
        elif fresh.ids != lock.ids:
            changed = lock_differences(lock, fresh)
            same_files = pinned_files(lock.contract).keys() == pinned_files(fresh.contract).keys()
            # An edit to a pinned file is reported by itself, with its line.
            changed = [each for each in changed if not (same_files and each.field.endswith(".digest"))]
            if changed or not lock.contract:
                message = f"conf/ and the registry no longer compose to the lock of `{entry.name}`"
                yield Seen(message, _RELOCK, self._written_at(entry, changed), evidence=_described(changed))
        elif fresh.version != lock.version:
            message = f"`{entry.name}` is at version {fresh.version}, and its lock at {lock.version}"
            yield Seen(message, "run `evalrepro lock`", entry.locate("version"))

    def _written_at(self, entry: Entry, changed: list[Difference]) -> Location:
        """The line of `conf/` behind the first difference, as nearly as it can be told."""
        parts = changed[0].field.split(".") if changed and entry.experiment.overrides else []
        keys = next((_CONFIG_KEYS[part] for part in parts if part in _CONFIG_KEYS), ("task",))
        # A parser or a task that comes or goes was chosen in the overrides, not edited in its file.
        if not parts or keys == ("shots",) or parts[-2] in ("parsers", "tasks"):
            return entry.locate("overrides")
        config = compose(self._resolver.tree, entry.experiment.overrides, entry.locate("overrides"))
        if parts[2:4] == ["soft_prompts", "recipe"]:
            library = config.section("model").section("soft_prompts").values["library"]
            return at(declared_libraries(self.project.root).get(library, entry.path))
        if keys == ("parser",) and not config.values.get("parser"):
            keys = ("task", "parsers")
        return config.locate([*keys, parts[-1]]) or entry.locate("overrides")

    def _result_problems(self, lock: Lock, run: Run | None) -> Iterator[Seen]:
        if run is None or lock.contract is None:
            return
        if run.contract is None:
            yield Seen(
                f"the results of `{lock.name}` are an imported or re-scored run", "run `dvc repro`", at(run.path)
            )
        elif (run.contract.generation.id, run.contract.scoring.id) != (lock.generation_id, lock.scoring_id):
            regenerate = run.contract.generation.id != lock.generation_id
            yield Seen(
                f"the results of `{lock.name}` were {'generated' if regenerate else 'scored'} under another contract "
                "than its lock's",
                "run `dvc repro`",
                at(run.path / (GENERATION if regenerate else SCORING)),
                evidence=_described(list(differences(run.contract, lock.contract))),
            )


def _described(changed: list[Difference]) -> list[str]:
    more = [f"and {len(changed) - _MAX_DIFFERENCES} more"] if len(changed) > _MAX_DIFFERENCES else []
    return [*map(str, changed[:_MAX_DIFFERENCES]), *more]
