"""`lock`: resolves the registry into its locks and the DVC pipeline."""

from __future__ import annotations

from dataclasses import dataclass, field

from filelock import FileLock
from msgspec import structs

from evalrepro.config.compose import compose
from evalrepro.config.resolving import EDITION, Resolving
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.renames import with_names_of
from evalrepro.contract.spec import Difference, differences, plain
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import remove_leftovers
from evalrepro.project.layout import Project
from evalrepro.project.pipeline import write_pipeline
from evalrepro.project.registry import Entry, Lock, entry_paths, read_entry, read_locks
from evalrepro.project.resolve import Resolver
from evalrepro.project.softprompts import Library, declared_libraries, open_library
from evalrepro.runs.store.records import write_stored
from evalrepro.tasks.requests import validate_task


@dataclass
class Locked:
    """What locking changed."""

    locks: dict[str, Lock]
    added: list[str] = field(default_factory=list)
    changed: dict[str, list[Difference]] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    unversioned: list[str] = field(default_factory=list)
    """Changed under the same version, which `audit` refuses once the old contract is merged."""
    waiting: dict[str, str] = field(default_factory=dict)
    """Experiments that cannot be locked until a library is tuned, each with that library's name."""
    outdated: dict[str, list[str]] = field(default_factory=dict)
    """Experiments that keep an earlier edition's defaults, each with what today's would change."""
    pipeline_changed: bool = False


def lock_differences(old: Lock, new: Lock) -> list[Difference]:
    if old.contract and new.contract:
        return list(differences(old.contract, new.contract))
    return [] if old.ids == new.ids else [Difference("files", old.generation_id[:8], new.generation_id[:8])]


def changes_of_meaning(old: Lock, new: Lock) -> list[Difference]:
    """Without the tasks, parsers and metrics that only got another name."""
    if old.contract and new.contract:
        return list(differences(with_names_of(new.contract, old.contract), new.contract))
    return lock_differences(old, new)


def _under_todays_defaults(resolver: Resolver, entry: Entry, lock: Lock) -> list[str]:
    try:
        return list(map(str, lock_differences(lock, resolver.lock(entry, lock, edition=EDITION))))
    except InputError as error:
        return [f"it would be refused: {error}"]


def _resolve(resolver: Resolver, entry: Entry, old: Lock | None, update: bool, edition: int | None) -> Lock:
    absent: set[str] = set()
    lock = resolver.lock(entry, structs.replace(old, contract=None) if update and old else old, absent, edition)
    if lock.contract and not absent and (old is None or old.generation_id != lock.generation_id):
        for name, task in lock.contract.generation.tasks.items():
            validate_task(name, task, resolver.project.root)
    return lock


def _libraries(resolver: Resolver) -> list[Library]:
    root = resolver.project.root
    resolving = Resolving(root, may_fetch=True, locked_revisions=resolver.revisions, cache=resolver.cache)
    return [open_library(name, resolver.tree, resolving) for name in declared_libraries(root)]


def _waiting(resolver: Resolver, entries: list[Entry], libraries: list[Library]) -> dict[str, str]:
    untuned, waiting = [library.name for library in libraries if not library.is_tuned], {}
    for entry in entries:
        if untuned and not entry.experiment.imported:
            model = compose(resolver.tree, entry.experiment.overrides, at(entry.path)).section("model")
            if (name := model.section("soft_prompts").values.get("library")) in untuned:
                waiting[entry.name] = str(name)
    return waiting


def lock_registry(
    project: Project,
    *,
    update: bool = False,
    revisions: dict[str, str] | None = None,
    editions: dict[str, int] | None = None,
) -> Locked:
    """Nothing is written unless every experiment resolves, or waits for a library and so keeps the lock that it has.

    With `update`, model revisions are resolved anew.
    """
    with FileLock(project.scratch() / "registry.lock"):
        remove_leftovers(project.locks)
        old = read_locks(project)
        known = {} if update else locked_revisions(old.values()) | (revisions or {})
        resolver = Resolver(project, may_fetch=True, revisions=known)
        entries = [read_entry(path) for path in entry_paths(project).values()]
        libraries = _libraries(resolver)
        outcome = Locked({}, waiting=_waiting(resolver, entries, libraries))
        for entry in entries:
            if entry.name not in outcome.waiting:
                edition = (editions or {}).get(entry.name)
                lock = outcome.locks[entry.name] = _resolve(resolver, entry, old.get(entry.name), update, edition)
                if (
                    lock.contract
                    and lock.edition < EDITION
                    and (moved := _under_todays_defaults(resolver, entry, lock))
                ):
                    outcome.outdated[entry.name] = moved
            elif entry.name in old:
                outcome.locks[entry.name] = old[entry.name]
        for name, lock in outcome.locks.items():
            if name not in old:
                outcome.added.append(name)
            elif old[name].ids != lock.ids:
                outcome.changed[name] = lock_differences(old[name], lock)
                outcome.unversioned += [name] * (
                    old[name].version == lock.version and bool(changes_of_meaning(old[name], lock))
                )
            if name not in old or plain(old[name]) != plain(lock):
                write_stored(project.lock_path(name), lock)
        outcome.removed = sorted(old.keys() - outcome.locks.keys())
        for name in outcome.removed:
            project.lock_path(name).unlink()
        outcome.pipeline_changed = write_pipeline(project, outcome.locks, libraries)
    return outcome
