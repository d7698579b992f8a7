"""The steps that DVC's stages run for a registered experiment."""

from __future__ import annotations

from evalrepro.checks.scored import ScoredRun
from evalrepro.contract.contract import Contract
from evalrepro.engine.cache import exclusively
from evalrepro.engine.generate import Generator
from evalrepro.engine.judge import judge_folder
from evalrepro.engine.score import score_folder
from evalrepro.errors import InputError, at
from evalrepro.project.layout import Project
from evalrepro.project.registry import find_entry, read_lock
from evalrepro.project.resolve import Resolver
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import BASELINE, GENERATION


def locked_contract(project: Project, name: str) -> Contract:
    """The experiment's contract, once it is certain that the lock is what `conf/` and the data give now."""
    entry, lock = find_entry(project, name), read_lock(project, name)
    if lock is None:
        raise InputError(f"`{name}` is not locked", at(entry.path), "run `evalrepro lock`")
    fresh = Resolver(project).lock(entry, lock.contract)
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
    with exclusively(project, folder):
        return generator.produce(generator.work_for(generation), folder / BASELINE if baseline else folder)


def judge_stage(project: Project, name: str, *, force: bool = False) -> StoredOutputs:
    contract, folder = locked_contract(project, name), project.results / name
    with exclusively(project, folder):
        return judge_folder(folder, contract, Generator(project, contract.runtime, force=force))


def score_stage(project: Project, name: str) -> ScoredRun:
    contract, folder = locked_contract(project, name), project.results / name
    with exclusively(project, folder):
        if StoredOutputs.open(folder).record.generation_id != contract.generation.id:
            message = "the stored outputs were made under another contract"
            raise InputError(message, at(folder / GENERATION), f"run `dvc repro`, or `evalrepro generate {name}`")
        return score_folder(folder, contract.scoring)
