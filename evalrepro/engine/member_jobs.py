"""Runs a registered experiment's members: in this process, or as jobs of the Hydra launcher that it names."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from evalrepro.config.compose import compose
from evalrepro.config.overrides import is_for_hydra, normalize
from evalrepro.config.tree import ConfigTree
from evalrepro.engine.cache import copy_into_run, folder_lock
from evalrepro.engine.experiment import cached_shards, join_shards, make_run
from evalrepro.engine.generate import Generator
from evalrepro.engine.hydra_app import hydra_settings, launch, write_snapshot
from evalrepro.engine.job import JobResult
from evalrepro.errors import InputError
from evalrepro.files.atomic import write_atomic
from evalrepro.findings.report import Unreadable
from evalrepro.project.layout import Project
from evalrepro.project.members import members_of
from evalrepro.project.registry import Lock, find_entry, split_name
from evalrepro.project.resolve import run_config
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import Shard


@dataclass(frozen=True)
class _Group:
    """Members that share one generation, as those that differ only in the parser do."""

    project: Project
    stale: list[Lock]
    siblings: list[str]
    """The names of all that share it, stale or not, and of other experiments that only score it another way."""
    started: float

    def generator(self, launcher: str | None) -> Generator:
        assert self.stale[0].contract
        return Generator(self.project, self.stale[0].contract.runtime, launcher, started=self.started)

    def stored(self) -> StoredOutputs | None:
        """What the experiment already stands on needs no asking whether a server still gives it."""
        found = filter(None, (StoredOutputs.peek(self.project.results / name) for name in self.siblings))
        ours = (each for each in found if each.record.generation_id == self.stale[0].generation_id)
        return next((each for each in ours if not each.record.errored and each.is_intact), None)

    def run(self, launcher: str | None = None) -> list[JobResult]:
        outcomes: list[JobResult] = []
        for lock in self.stale:
            assert lock.contract
            folder = self.project.results / lock.name
            outcome = JobResult(overrides=[], folder=str(folder))
            try:
                here = StoredOutputs.peek(folder)
                if (here is None or here.record.generation_id != lock.generation_id) and (stored := self.stored()):
                    with folder_lock(self.project, folder):
                        copy_into_run(self.project, stored, folder)
                if outcomes and outcomes[-1].failure and not self.stored():
                    outcome.failure = outcomes[-1].failure
                else:
                    outcome.add_scores(make_run(lock.contract, folder, self.generator(launcher)))
            except InputError as error:
                outcome.failure = Unreadable.of(error)
            outcomes.append(outcome)
        return outcomes


@dataclass(frozen=True)
class _Job:
    """The function that Hydra calls. It runs the locked contracts, so the config only says which."""

    work: list[tuple[_Group, Shard | None]]
    results_folder: Path

    def __call__(self, config: DictConfig) -> None:
        (group, shard), launcher = self.work[config.member], HydraConfig.get().runtime.choices.get("hydra/launcher")
        outcomes = [] if shard else group.run(launcher)
        if shard and (contract := group.stale[0].contract):
            generator = group.generator(launcher)
            try:
                generator.produce(generator.workload_for(contract.generation, shard), None)
            except InputError as error:
                outcomes = [_failed(group.project, lock, Unreadable.of(error)) for lock in group.stale]
        write_atomic(self.results_folder / f"{config.member}.json", msgspec.json.encode(outcomes))


def _failed(project: Project, lock: Lock, failure: Unreadable) -> JobResult:
    return JobResult(overrides=[], folder=str(project.results / lock.name), failure=failure)


def _has_launcher(tree: ConfigTree, overrides: Sequence[str]) -> bool:
    chosen = [f"{key}/{value}" for key, _, value in (text.lstrip("+").partition("=") for text in overrides)]
    files = [tree["config"], *(tree[name] for name in chosen if name in tree)]
    return any(map(is_for_hydra, overrides)) or any("hydra/launcher" in repr(file.defaults) for file in files)


def run_members(project: Project, locks: Iterable[Lock], stale: Sequence[Lock], started: float) -> list[JobResult]:
    """Generate, judge and score the `stale` members of one experiment. One that fails stops no other."""
    experiment = split_name(stale[0].name)[0]
    by_id: dict[str, _Group] = {}
    for lock in stale:
        by_id.setdefault(lock.generation_id, _Group(project, [], [], started)).stale.append(lock)
    for lock in (lock for lock in locks if lock.generation_id in by_id):
        group = by_id[lock.generation_id]
        # The same contract under a new name is a second run, for which a server may hold other weights.
        if split_name(lock.name)[0] == experiment or all(lock.scoring_id != each.scoring_id for each in group.stale):
            group.siblings.append(lock.name)
    groups = list(by_id.values())
    tree = project.config_tree()
    overrides = members_of(find_entry(project, experiment), tree)[0].experiment.overrides
    if not _has_launcher(tree, overrides):
        return [outcome for group in groups for outcome in group.run()]
    # Scoring stored outputs is not worth a place in a queue.
    at_hand = [group for group in groups if group.stored() and not any(lock.judging_id for lock in group.stale)]
    outcomes = [outcome for group in at_hand for outcome in group.run()]
    if launched := [group for group in groups if not any(group is each for each in at_hand)]:
        outcomes += _launch(project, tree, overrides, launched)
    return outcomes


def _launch(project: Project, tree: ConfigTree, typed: Sequence[str], groups: list[_Group]) -> list[JobResult]:
    count = run_config(compose(tree, typed)).shards
    shards: list[Shard | None] = [Shard(index, count) for index in range(count)] if count > 1 else [None]
    work = [(group, shard) for group in groups for shard in shards]
    overrides = [normalize(text, tree) for text in typed]
    stamp = f"{time.strftime('%Y-%m-%d/%H-%M-%S')}-{os.urandom(3).hex()}"
    scratch = project.scratch("sweeps", stamp.replace("/", "-"))
    try:
        write_snapshot(tree, overrides, hydra_settings(project.root, stamp), scratch / "conf")
        sweep = ["--multirun", *overrides, f"++member=range(0,{len(work)})"]
        crash = launch(_Job(work, scratch / "job_results"), scratch / "conf", sweep)
        files = (scratch / "job_results").glob("*.json")
        finished = {int(file.stem): msgspec.json.decode(file.read_bytes(), type=list[JobResult]) for file in files}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    lost = Unreadable(
        message=f"the job did not finish: {crash or 'its launcher gave no reason'}",
        fix="run the same command again; only what is missing is done",
    )
    outcomes = []
    for index, group in enumerate(groups):
        own = [finished.get(index * len(shards) + place) for place in range(len(shards))]
        if None in own:
            outcomes += [_failed(project, lock, lost) for lock in group.stale]
        else:
            outcomes += next((each for each in own if each), []) or _join(group, count)
    return outcomes


def _join(group: _Group, count: int) -> list[JobResult]:
    try:
        join_shards(group.project, cached_shards(group.project, group.stale[0].generation_id, count))
    except InputError as error:
        return [_failed(group.project, lock, Unreadable.of(error)) for lock in group.stale]
    return group.run()
