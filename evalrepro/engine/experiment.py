"""Runs one experiment from end to end, into a run folder."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from evalrepro.contract.contract import Contract
from evalrepro.engine.cache import cache_folder, find_outputs, folder_lock
from evalrepro.engine.generate import Generator
from evalrepro.engine.judge import judge_folder
from evalrepro.engine.shards import merge_shards, missing_shards
from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.atomic import write_atomic
from evalrepro.files.stored import FORMAT, read_stored
from evalrepro.files.yamlfile import dump_yaml
from evalrepro.project.data_rows import scoring_columns
from evalrepro.project.layout import Project
from evalrepro.project.registry import Experiment, find_entry, read_lock
from evalrepro.project.resolve import Resolver
from evalrepro.runs.scored import ScoredRun, recompute
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.read import read_evidence
from evalrepro.runs.store.records import (
    BASELINE,
    DECLARATION,
    GENERATION,
    SCORES,
    SCORING,
    SOURCE_RECORD,
    ScoringRecord,
    Shard,
    write_stored,
)
from evalrepro.runs.store.scores import write_item_scores, write_plot, write_scores

_LOG = logging.getLogger(__name__)


def _previous_scoring(folder: Path) -> ScoringRecord | None:
    try:
        return read_stored(folder / SCORING, ScoringRecord)
    except InputError:
        return None


def score_folder(folder: Path, contract: Contract, root: Path) -> ScoredRun:
    """Score the folder's outputs, and write its score files. `root` is the project, which holds the data."""
    outputs = StoredOutputs.open(folder)
    scoring, previous = contract.scoring, _previous_scoring(folder)
    columns = scoring_columns(contract, outputs, previous, root)
    run, judgments_digest = read_evidence(outputs, scoring, columns)
    for defect in run.defects:
        raise InputError(defect.message, defect.location, defect.fix)
    for task in run.tasks:
        if task.absent:
            raise InputError("there is nothing to score", at(outputs.path), task.absent)
    scored = recompute(run)
    claims = scored.as_claims()
    (folder / SCORING).unlink(missing_ok=True)
    record = ScoringRecord(
        format=FORMAT,
        scoring_id=scoring.id,
        generation_id=outputs.record.generation_id,
        outputs_digest=outputs.record.outputs_digest,
        judgments_digest=judgments_digest,
        item_scores_digest=write_item_scores(folder, run, claims),
        scoring=scoring,
        columns=columns,
    )
    if write_scores(folder, claims) and record == previous:
        _LOG.warning("%s was not what the outputs give, and has been rewritten", shown_path(folder / SCORES))
    write_plot(folder, claims)
    write_stored(folder / SCORING, record)
    return scored


def write_declaration(path: Path, experiment: Experiment) -> None:
    fields = {"version": experiment.version, **msgspec.to_builtins(experiment)}
    write_atomic(path, dump_yaml(fields).encode())


def run_experiment(contract: Contract, overrides: Sequence[str], folder: Path, generator: Generator) -> ScoredRun:
    """Generate, judge and score into `folder`."""
    if (folder / SOURCE_RECORD).exists():
        raise InputError("the folder holds an imported run", at(folder), "choose another name")
    with folder_lock(generator.project, folder):
        generator.produce(generator.workload_for(contract.generation), folder)
        if contract.baseline:
            generator.produce(generator.workload_for(contract.baseline), folder / BASELINE)
            judge_folder(folder, contract, generator)
        write_declaration(folder / DECLARATION, Experiment(overrides=tuple(overrides)))
        return score_folder(folder, contract, generator.project.root)


def join_shards(project: Project, parts: Sequence[StoredOutputs]) -> None:
    """Merge shards into the cache, where `run_experiment` then finds them."""
    whole = cache_folder(project, parts[0].record.generation_id)
    with folder_lock(project, whole):
        merge_shards(parts, whole)


def cached_shards(project: Project, generation_id: str, count: int) -> list[StoredOutputs]:
    parts = [find_outputs(project, generation_id, Shard(index, count)) for index in range(count)]
    if missing := [index for index, part in enumerate(parts) if part is None or part.record.errored]:
        raise missing_shards(missing, count)
    return [part for part in parts if part]


def locked_contract(project: Project, name: str) -> Contract:
    """The experiment's contract, once it is certain that the lock is what `conf/` and the data give now."""
    entry, lock = find_entry(project, name), read_lock(project, name)
    if lock is None:
        raise InputError(f"`{name}` is not locked", at(entry.path), "run `evalrepro lock`")
    fresh = Resolver(project).lock(entry, lock)
    if fresh.contract is None:
        raise InputError(f"`{name}` is an imported run", at(entry.path), f"check it with `evalrepro verify {name}`")
    if fresh.ids != lock.ids:
        message = f"conf/, the registry or the data changed since `{name}` was locked"
        raise InputError(message, at(project.lock_path(name)), "run `evalrepro lock`, or `dvc repro`")
    return fresh.contract


def generate_stage(project: Project, name: str, *, baseline: bool = False, force: bool = False) -> StoredOutputs:
    contract, folder = locked_contract(project, name), project.results / name
    generation = contract.baseline if baseline else contract.generation
    if generation is None:
        raise InputError(f"`{name}` has no judge, and so no baseline", fix="leave --baseline out")
    generator = Generator(project, contract.runtime, force=force)
    with folder_lock(project, folder):
        return generator.produce(generator.workload_for(generation), folder / BASELINE if baseline else folder)


def judge_stage(project: Project, name: str, *, force: bool = False) -> StoredOutputs:
    contract, folder = locked_contract(project, name), project.results / name
    with folder_lock(project, folder):
        return judge_folder(folder, contract, Generator(project, contract.runtime, force=force))


def score_stage(project: Project, name: str) -> ScoredRun:
    contract, folder = locked_contract(project, name), project.results / name
    with folder_lock(project, folder):
        if StoredOutputs.open(folder).record.generation_id != contract.generation.id:
            message = "the stored outputs were made under another contract"
            raise InputError(message, at(folder / GENERATION), f"run `dvc repro`, or `evalrepro generate {name}`")
        return score_folder(folder, contract, project.root)
