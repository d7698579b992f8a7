"""`lock`: resolves the registry into its locks and the DVC pipeline."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from filelock import FileLock
from msgspec import structs

from evalrepro.config.compose import compose
from evalrepro.config.resolving import EDITION, Resolving
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.renames import with_names_of
from evalrepro.contract.spec import Difference, differences, identity, pinned_files, plain
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import remove_leftovers
from evalrepro.project.layout import Project
from evalrepro.project.members import members_of
from evalrepro.project.pipeline import declared_deps, other_stages, write_pipeline
from evalrepro.project.registry import Entry, Lock, entry_paths, read_entry, read_locks, split_name
from evalrepro.project.resolve import Resolver, previous_lock
from evalrepro.project.softprompts import Library, declared_libraries, open_library
from evalrepro.project.sources import source_differences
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
    """Those that cannot be locked until a library is tuned or a stage has run, each with what it waits for."""
    outdated: dict[str, list[str]] = field(default_factory=dict)
    """Experiments that keep an earlier edition's defaults, each with what today's would change."""
    upstream: dict[str, str] = field(default_factory=dict)
    """The outputs of the user's stages that experiments read, each with its stage."""
    pipeline_changed: bool = False


def lock_differences(old: Lock, new: Lock) -> list[Difference]:
    if old.contract and new.contract:
        return list(differences(old.contract, new.contract))
    pairs = [(run, new.runs[name]) for name, run in old.runs.items() if name in new.runs]
    files = [] if old.ids == new.ids else [Difference("files", old.generation_id[:8], new.generation_id[:8])]
    return [each for pair in pairs for each in source_differences(*pair)] or files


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


@dataclass(frozen=True)
class _Options:
    update: bool
    edition: int | None


def _resolve(resolver: Resolver, entry: Entry, old: Lock | None, options: _Options) -> Lock:
    absent: set[str] = set()
    kept = structs.replace(old, contract=None) if options.update and old else old
    lock = resolver.lock(entry, kept, absent, options.edition)
    if lock.contract and not absent and (old is None or old.generation_id != lock.generation_id):
        for name, task in lock.contract.generation.tasks.items():
            if (key := ("valid", identity(task))) not in resolver.cache:
                validate_task(name, task, resolver.project.root)
                resolver.cache[key] = True
    return lock


def _libraries(resolver: Resolver) -> tuple[list[Library], list[str]]:
    """Those that resolve, and the names of those whose data a stage has yet to make."""
    root, libraries, waiting = resolver.project.root, [], []
    resolving = Resolving(root, may_fetch=True, locked_revisions=resolver.revisions, cache=resolver.cache)
    resolving = replace(resolving, made_by=resolver.made_by, awaited=resolver.awaited)
    for name in declared_libraries(root):
        awaited = len(resolver.awaited)
        try:
            libraries.append(open_library(name, resolver.tree, resolving))
        except InputError:
            if len(resolver.awaited) == awaited:
                raise
            waiting.append(name)
    return libraries, waiting


def _untuned_library(resolver: Resolver, member: Entry, untuned: Collection[str]) -> str | None:
    if not untuned or not member.experiment.overrides:
        return None
    model = compose(resolver.tree, member.experiment.overrides, at(member.path)).section("model")
    name = model.section("soft_prompts").values.get("library")
    return str(name) if name in untuned else None


def _lock_members(
    resolver: Resolver, entry: Entry, old: dict[str, Lock], outcome: Locked, untuned: Collection[str], options: _Options
) -> None:
    siblings = [lock for name, lock in old.items() if split_name(name)[0] == entry.name]
    for member in members_of(entry, resolver.tree):
        awaited = len(resolver.awaited)
        try:
            if library := _untuned_library(resolver, member, untuned):
                outcome.waiting[member.name] = f"the library `{library}`, which `evalrepro tune {library}` makes"
            else:
                lock = _resolve(resolver, member, previous_lock(member, old, siblings), options)
                outcome.locks[member.name] = lock
                is_old = lock.contract and lock.edition < EDITION
                if is_old and (moved := _under_todays_defaults(resolver, member, lock)):
                    outcome.outdated[entry.name] = moved
        except InputError as error:
            if len(resolver.awaited) == awaited:
                raise
            outcome.waiting[member.name] = f"its input: {error.message}"
        if member.name in outcome.waiting and member.name in old:
            outcome.locks[member.name] = old[member.name]


def _note_changes(outcome: Locked, old: dict[str, Lock]) -> None:
    for name, lock in outcome.locks.items():
        if name not in old:
            outcome.added.append(name)
        elif old[name].ids != lock.ids:
            outcome.changed[name] = lock_differences(old[name], lock)
            if old[name].version == lock.version and changes_of_meaning(old[name], lock):
                outcome.unversioned.append(name)
    outcome.removed = sorted(old.keys() - outcome.locks.keys())


def lock_registry(
    project: Project,
    *,
    update: bool = False,
    revisions: dict[str, str] | None = None,
    editions: dict[str, int] | None = None,
    tables: Sequence[str] | None = None,
) -> Locked:
    """Nothing is written unless every experiment resolves, or waits and so keeps the lock that it has.

    With `update`, model revisions are resolved anew. `tables` are the files that tables get written to; by default,
    those that the pipeline has.
    """
    with FileLock(project.scratch() / "registry.lock"):
        remove_leftovers(project.locks)
        old, others = read_locks(project), other_stages(project)
        known = {} if update else locked_revisions(old.values()) | (revisions or {})
        resolver = Resolver(project, may_fetch=True, revisions=known, made_by=others.outs)
        entries = [read_entry(path) for path in entry_paths(project).values()]
        (libraries, untuned), outcome = _libraries(resolver), Locked({})
        untuned += [library.name for library in libraries if not library.is_tuned]
        for entry in entries:
            options = _Options(update, (editions or {}).get(entry.name))
            try:
                _lock_members(resolver, entry, old, outcome, untuned, options)
            except InputError as error:
                raise error.placed(at(entry.path)) from None
        _note_changes(outcome, old)
        for name, lock in outcome.locks.items():
            if name not in old or plain(old[name]) != plain(lock):
                write_stored(project.lock_path(name), lock)
        for path in map(project.lock_path, outcome.removed):
            path.unlink()
            if path.parent != project.locks and not any(path.parent.iterdir()):
                path.parent.rmdir()
        read = [*(lock.contract for lock in outcome.locks.values()), *(library.recipe for library in libraries)]
        sources = [path for lock in outcome.locks.values() for run in lock.runs.values() for path in run.files]
        inputs = {*pinned_files(read), *sources, *resolver.awaited}
        outcome.pipeline_changed = write_pipeline(project, outcome.locks, inputs, tables, others)
        outcome.upstream = {dep: others.outs[dep] for dep in declared_deps(project) or () if dep in others.outs}
    return outcome
