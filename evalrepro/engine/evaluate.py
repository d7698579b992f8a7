"""`evaluate`, the pipeline's stage: locks the registry, makes what is missing or stale, and pins it."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.engine.cache import keep_replaced
from evalrepro.engine.job import JobResult
from evalrepro.engine.member_jobs import run_members
from evalrepro.engine.tuning import tune_library
from evalrepro.errors import InputError, at, shown_path, suggest
from evalrepro.files.stored import read_stored
from evalrepro.project.curves import CURVE, write_sweep_plot
from evalrepro.project.dvc import call_dvc
from evalrepro.project.layout import Project
from evalrepro.project.locking import Locked, lock_registry
from evalrepro.project.pinning import pin, pull_missing
from evalrepro.project.pipeline import declared_deps
from evalrepro.project.registry import Lock, by_experiment, is_selected, split_name
from evalrepro.project.softprompts import declared_libraries, folder_of
from evalrepro.runs.store import records
from evalrepro.runs.store.outputs import StoredOutputs

_LOG = logging.getLogger(__name__)
_RUN_FILES = (records.OUTPUTS, records.GENERATION, records.ITEM_SCORES, records.SCORES, records.SCORING)


@dataclass
class Evaluated:
    locked: list[Locked]
    """Locking is repeated once a stage or tuning has made what an experiment waited for."""
    jobs: list[JobResult] = field(default_factory=list)
    """One for each member that was not up to date."""


def evaluate(project: Project, names: Sequence[str] = (), tables: Sequence[str] | None = None) -> Evaluated:
    """`names` selects experiments or members. `tables` are the files that tables get written to."""
    started, done = (
        time.time(),
        Evaluated(_lock_when_ready(project.executing(False), tables)),
    )  # that is for `lock` to keep
    locks = done.locked[-1].locks
    for name in names:
        if not any(is_selected(each, name) for each in [*locks, *done.locked[-1].waiting]):
            raise InputError(f"no experiment is registered as `{name}`", fix=suggest(name, locks))
    wanted = {each for each in locks if not names or any(is_selected(each, name) for name in names)}
    experiments = {
        name: members
        for name, members in by_experiment(locks).items()
        if members[0].contract and any(each.name in wanted for each in members)
    }
    folders = [project.results / name for name in experiments]
    pull_missing(project, folders)
    try:
        for name, members in experiments.items():
            _follow_renames(project, name, members)
            if stale := [each for each in members if each.name in wanted and not _is_made(project, each)]:
                done.jobs += run_members(project, locks.values(), stale, started)
            if members[0].swept:
                write_sweep_plot(project, members)
    finally:
        pin(project, folders)
    return done


def _lock_when_ready(project: Project, tables: Sequence[str] | None) -> list[Locked]:
    """DVC has run the stages that ours was known to wait for. Those that a new entry needs, it is asked for here."""
    known, libraries = set(declared_deps(project) or ()), declared_libraries(project.root)
    folders = [project.root / folder_of(name) for name in libraries]
    pull_missing(project, folders)
    rounds = [lock_registry(project, tables=tables)]
    while os.environ.get("DVC_STAGE") and (new := rounds[-1].upstream.keys() - known):
        known |= new
        for stage in sorted({rounds[-1].upstream[path] for path in new}):
            _LOG.info("running the stage `%s` first, as an experiment now reads what it makes", stage)
            call_dvc(project.root, "repro", "--", stage, shows_output=True)
        rounds.append(lock_registry(project, tables=tables))
    tuned = [tune_library(project, name)[1] for name in libraries]
    pin(project, folders)
    return rounds + ([lock_registry(project, tables=tables)] if any(tuned) else [])


def _is_made(project: Project, lock: Lock) -> bool:
    """By the records alone. Whether the files are what the records say is for `verify` to find."""
    folder = project.results / lock.name
    if not all((folder / name).is_file() for name in (*_RUN_FILES, records.PLOT)):
        return False
    parts = [
        StoredOutputs.peek(folder / part) for part in ("", *[records.BASELINE, records.JUDGE] * bool(lock.judging_id))
    ]
    made = [part.record for part in parts if part and not part.record.errored]
    try:
        scored = read_stored(folder / records.SCORING, records.ScoringRecord)
    except InputError:
        return False
    if len(made) < len(parts) or (lock.judging_id and scored.judgments_digest != made[2].outputs_digest):
        return False
    is_locked = (made[0].generation_id, scored.scoring_id) == (lock.generation_id, lock.scoring_id)
    return is_locked and scored.outputs_digest == made[0].outputs_digest


def _follow_renames(project: Project, name: str, members: Sequence[Lock]) -> None:
    """A sweep's members get other names when it gains a key. The runs of those that are gone are set aside."""
    home, current = project.results / name, {project.results / lock.name for lock in members}
    found = [folder for folder in (home, *sorted(home.glob("*=*/"))) if (folder / records.GENERATION).is_file()]
    for folder in (folder for folder in found if folder not in current):
        stored = StoredOutputs.peek(folder)
        unmade = [lock for lock in members if not (project.results / lock.name / records.GENERATION).exists()]
        heir = next((lock for lock in unmade if stored and lock.generation_id == stored.record.generation_id), None)
        if heir is None and (folder / records.OUTPUTS).is_file():
            keep_replaced(project, folder)
        _clear(folder, project.results / heir.name if heir else None)
    if not members[0].swept:
        (home / CURVE).unlink(missing_ok=True)


def _clear(folder: Path, target: Path | None) -> None:
    """Move a run's own files to `target`, or delete them. What a user keeps beside them stays."""
    for part in (records.BASELINE, records.JUDGE, ""):
        for file in filter(Path.is_file, (folder / part / name for name in (*_RUN_FILES, records.PLOT))):
            if target:
                (target / part).mkdir(parents=True, exist_ok=True)
                file.replace(target / part / file.name)
            else:
                file.unlink()
        if (folder / part).is_dir() and not any((folder / part).iterdir()):
            (folder / part).rmdir()
    if target:
        _LOG.info("%s is now %s", shown_path(folder), shown_path(target))


def waiting_error(project: Project, locked: Locked) -> InputError | None:
    for name, cause in locked.waiting.items():
        fix = "run `dvc repro`; if that stage has run, make it write this path, or correct the path"
        return InputError(f"`{name}` waits for {cause}", at(project.experiments / f"{split_name(name)[0]}.yaml"), fix)
    return None
