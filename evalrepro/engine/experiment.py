"""Carries one experiment out from end to end, into a run folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec

from evalrepro.checks.scored import ScoredRun
from evalrepro.contract.contract import Contract
from evalrepro.engine.cache import cache_folder, exclusively, find_outputs
from evalrepro.engine.generate import Generator
from evalrepro.engine.judge import judge_folder
from evalrepro.engine.score import score_folder
from evalrepro.engine.shards import merge_shards, missing_shards
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import write_atomic
from evalrepro.project.layout import Project
from evalrepro.project.registry import Experiment
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import BASELINE, DECLARATION, SOURCE_RECORD, Shard

"""In a folder made by `evalrepro run`: the registry entry that would declare it."""


def declare(path: Path, experiment: Experiment) -> None:
    fields = {"version": experiment.version, **msgspec.to_builtins(experiment)}
    write_atomic(path, msgspec.yaml.encode(fields))


def carry_out(contract: Contract, overrides: Sequence[str], folder: Path, generator: Generator) -> ScoredRun:
    if (folder / SOURCE_RECORD).exists():
        raise InputError("the folder holds an imported run", at(folder), "choose another name")
    with exclusively(generator.project, folder):
        generator.produce(generator.work_for(contract.generation), folder)
        if contract.baseline:
            generator.produce(generator.work_for(contract.baseline), folder / BASELINE)
            judge_folder(folder, contract, generator)
        declare(folder / DECLARATION, Experiment(overrides=tuple(overrides)))
        return score_folder(folder, contract.scoring)


def join_shards(project: Project, parts: Sequence[StoredOutputs]) -> None:
    """Merge shards into the cache, where `carry_out` then finds them."""
    whole = cache_folder(project, parts[0].record.generation_id)
    with exclusively(project, whole):
        merge_shards(parts, whole)


def cached_shards(project: Project, generation_id: str, count: int) -> list[StoredOutputs]:
    parts = [find_outputs(project, generation_id, Shard(index, count)) for index in range(count)]
    if missing := [index for index, part in enumerate(parts) if part is None or part.record.errored]:
        raise missing_shards(missing, count)
    return [part for part in parts if part]
