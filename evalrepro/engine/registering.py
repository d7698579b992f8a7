"""Brings finished runs into the registry: a sweep's result, shards made elsewhere, or another tool's run."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from evalrepro.config.compose import compose
from evalrepro.config.resolving import EDITION
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.contract import Contract
from evalrepro.contract.spec import differences
from evalrepro.engine.cache import cache_folder, copy_into_run, folder_lock
from evalrepro.engine.experiment import join_shards, run_experiment, score_folder, write_declaration
from evalrepro.engine.generate import Generator
from evalrepro.errors import InputError, at
from evalrepro.project.dvc import track
from evalrepro.project.layout import Project, check_name
from evalrepro.project.locking import Locked, lock_registry
from evalrepro.project.registry import Experiment, entry_paths, read_entry
from evalrepro.project.resolve import Resolver
from evalrepro.runs.reader import ReadOptions, read_one_run
from evalrepro.runs.scored import ScoredRun
from evalrepro.runs.store.imported import write_imported
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import BASELINE, DECLARATION, JUDGE, SOURCE


def _recompose(project: Project, outputs: StoredOutputs) -> tuple[Experiment, Contract, int]:
    """What the folder's overrides compose to now, and the edition under which that is what made its outputs."""
    path = outputs.folder / DECLARATION
    if not path.is_file():
        raise InputError(f"the run has no {DECLARATION}", at(outputs.folder), "name a folder made by `evalrepro run`")
    experiment, made = read_entry(path).experiment, outputs.record.generation
    resolver = Resolver(project, may_fetch=True, revisions=locked_revisions([made]))
    config, failures = compose(resolver.tree, experiment.overrides, at(path)), []
    for edition in range(EDITION, 0, -1):
        try:
            contract = resolver.contract(config, edition=edition)
        except InputError as error:
            failures.append(error)
            continue
        if contract.generation.id == outputs.record.generation_id:
            return experiment, contract, edition
        changed = "; ".join(map(str, list(differences(made, contract.generation))[:3]))
        problem = f"conf/ or the data changed since this run: {changed}"
        failures.append(InputError(problem, at(path), "undo that, or run it again"))
    raise failures[0]


def _new_entry(project: Project, name: str) -> Path:
    if existing := entry_paths(project).get(check_name(name)):
        raise InputError(f"`{name}` is already registered", at(existing), "choose another name, or delete that file")
    return project.experiments / f"{name}.yaml"


def register_run(project: Project, folder: Path, name: str, why: str) -> Locked:
    """Register a result of `evalrepro run` without calling a model."""
    entry, outputs = _new_entry(project, name), StoredOutputs.open(folder)
    if outputs.record.shard:
        raise InputError("this is only one shard", at(folder), "join the shards with `evalrepro merge` first")
    experiment, contract, edition = _recompose(project, outputs)
    parts = {
        part: StoredOutputs.open(folder / part) for part in ("", *([BASELINE, JUDGE] if contract.baseline else []))
    }
    for stored in parts.values():
        stored.require_intact()
    with folder_lock(project, project.results / name):
        for part, stored in parts.items():
            copy_into_run(project, stored, project.results / name / part)
        score_folder(project.results / name, contract, project)
    (project.results / name / DECLARATION).unlink(missing_ok=True)
    write_declaration(entry, structs.replace(experiment, why=why))
    return lock_registry(project, revisions=locked_revisions([contract]), editions={name: edition})


def merge_folders(project: Project, folders: Sequence[Path], target: Path) -> ScoredRun:
    """Join shards into a whole run in `target`, and score it."""
    parts = [StoredOutputs.open(folder) for folder in folders]
    experiment, contract, _ = _recompose(project, parts[0])
    join_shards(project, parts)
    copy_into_run(project, StoredOutputs.open(cache_folder(project, contract.generation.id)), target)
    return run_experiment(contract, experiment.overrides, target, Generator(project, contract.runtime))


def import_run(project: Project, path: Path, name: str, why: str, version: int, options: ReadOptions) -> Locked:
    """Copy another tool's run into `results/`, and register it."""
    entry, folder = _new_entry(project, name), project.results / name
    run, was_there = read_one_run(path, options), folder.exists()
    try:
        write_imported(run, folder, options)
    except InputError:
        if not was_there:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    write_declaration(entry, Experiment(version=version, why=why, imported=True))
    locked = lock_registry(project)
    track(project, [folder / SOURCE])
    return locked
