"""Runs one experiment from end to end, into a run folder."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from evalrepro.config.compose import compose
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.contract import Contract
from evalrepro.engine.cache import cache_folder, copy_into_run, find_outputs, folder_lock
from evalrepro.engine.generate import Generator
from evalrepro.engine.judge import judge_folder
from evalrepro.engine.shards import merge_shards, missing_shards
from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.atomic import write_atomic
from evalrepro.files.stored import FORMAT, read_stored
from evalrepro.files.yamlfile import dump_yaml
from evalrepro.project.data_rows import scoring_columns
from evalrepro.project.layout import Project
from evalrepro.project.members import find_members
from evalrepro.project.pinning import pin
from evalrepro.project.pipeline import declared_deps
from evalrepro.project.registry import Experiment, read_lock, read_locks, split_name
from evalrepro.project.resolve import Resolver
from evalrepro.project.trial import FOLDER as TRIAL
from evalrepro.project.trial import trial_overrides, write_no_scores
from evalrepro.runs.recompute import recompute
from evalrepro.runs.scored import ScoredRun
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


def score_folder(folder: Path, contract: Contract, project: Project) -> ScoredRun:
    """Score the folder's outputs, and write its score files."""
    outputs, root = StoredOutputs.open(folder), project.root
    scoring, previous = contract.scoring, _previous_scoring(folder)
    columns = scoring_columns(contract, outputs, previous, root)
    run, judgments_digest = read_evidence(outputs, scoring, columns, [root])
    for defect in run.defects:
        raise InputError(defect.message, defect.location, defect.fix)
    for claim in (claim for claim in run.claims if claim.code):
        raise InputError(f"{claim.key}: {claim.reason}", at(folder), "run the same command again")
    for task in run.tasks:
        if task.absent:
            raise InputError("there is nothing to score", at(outputs.path), task.absent)
    run.execute = project.may_execute
    if not run.execute and any(claim.method and claim.method.metric.runs_code for claim in run.claims):
        fix = "add --execute, which does so in a sandbox; for `dvc repro`, run `evalrepro lock --execute` once"
        raise InputError("the outputs are stored, but scoring them means running generated code", at(folder), fix)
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


def make_run(contract: Contract, folder: Path, generator: Generator, declared: Experiment | None = None) -> ScoredRun:
    """Generate, judge and score into `folder`. A run that is not registered keeps what it was `declared` as."""
    if (folder / SOURCE_RECORD).exists():
        raise InputError("the folder holds an imported run", at(folder), "choose another name")
    with folder_lock(generator.project, folder):
        generator.produce(generator.workload_for(contract.generation), folder)
        if contract.baseline:
            generator.produce(generator.workload_for(contract.baseline), folder / BASELINE)
            judge_folder(folder, contract, generator)
        if declared:
            write_declaration(folder / DECLARATION, declared)
        return score_folder(folder, contract, generator.project)


def run_experiment(contract: Contract, overrides: Sequence[str], folder: Path, generator: Generator) -> ScoredRun:
    return make_run(contract, folder, generator, Experiment(overrides=tuple(overrides)))


def run_trial(project: Project) -> ScoredRun | None:
    """None while `params.yaml` sets nothing."""
    if (described := trial_overrides(project)) is None:
        if not (project.root / TRIAL / GENERATION).exists():
            write_no_scores(project)
        return None
    overrides, place = described
    resolver = Resolver(project, may_fetch=True, revisions=locked_revisions(read_locks(project).values()))
    contract = resolver.contract(compose(resolver.tree, overrides, place))
    return run_experiment(contract, overrides, project.root / TRIAL, Generator(project, contract.runtime))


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


def locked_contracts(project: Project, name: str) -> dict[str, Contract]:
    """Of the experiment or of the named members, once each lock is known to be what `conf/` and the data give."""
    resolver, contracts = Resolver(project), {}
    for member in find_members(project, name, resolver.tree):
        if not member.experiment.overrides:
            fix = f"check it with `evalrepro verify {name}`"
            kind = "an imported" if member.experiment.imported else "another tool's"
            raise InputError(f"`{name}` is {kind} run", at(member.path), fix)
        if (lock := read_lock(project, member.name)) is None:
            raise InputError(f"`{member.name}` is not locked", at(member.path), "run `evalrepro lock`")
        fresh = resolver.lock(member, lock)
        if fresh.ids != lock.ids or fresh.contract is None:
            message = f"conf/, the registry or the data changed since `{member.name}` was locked"
            raise InputError(message, at(project.lock_path(member.name)), "run `evalrepro lock`, or `dvc repro`")
        contracts[member.name] = fresh.contract
    return contracts


def generate_stage(
    project: Project, name: str, *, baseline: bool = False, force: bool = False
) -> Iterator[StoredOutputs]:
    started, made = time.time(), set[str]()
    for member, contract in locked_contracts(project, name).items():
        generation, folder = contract.baseline if baseline else contract.generation, project.results / member
        if generation is None:
            raise InputError(f"`{member}` has no judge, and so no baseline", fix="leave --baseline out")
        generator = Generator(project, contract.runtime, force=force, started=started)
        target = folder / BASELINE if baseline else folder
        with folder_lock(project, folder):
            if force and generation.id in made:
                outputs = copy_into_run(project, StoredOutputs.open(cache_folder(project, generation.id)), target)
            else:
                outputs = generator.produce(generator.workload_for(generation), target)
        made.add(generation.id)
        yield outputs


def judge_stage(project: Project, name: str, *, force: bool = False) -> Iterator[StoredOutputs]:
    for member, contract in locked_contracts(project, name).items():
        with folder_lock(project, project.results / member):
            replies = judge_folder(
                project.results / member, contract, Generator(project, contract.runtime, force=force)
            )
        yield replies


def score_stage(project: Project, name: str) -> Iterator[ScoredRun]:
    for member, contract in locked_contracts(project, name).items():
        folder = project.results / member
        with folder_lock(project, folder):
            if StoredOutputs.open(folder).record.generation_id != contract.generation.id:
                message, fix = (
                    "the stored outputs were made under another contract",
                    f"run `evalrepro generate {member}`",
                )
                raise InputError(message, at(folder / GENERATION), f"{fix}, or `dvc repro`")
            scored = score_folder(folder, contract, project)
        yield scored
    if declared_deps(project) is not None:
        pin(project, [project.results / split_name(name)[0]])
