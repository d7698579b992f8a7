"""`run`: the Hydra app. Every job's config is checked before Hydra starts any."""

from __future__ import annotations

import logging
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from evalrepro.config.compose import compose
from evalrepro.config.overrides import expand_sweep, is_for_hydra, normalize
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.contract import Contract
from evalrepro.engine.experiment import cached_shards, join_shards, run_experiment
from evalrepro.engine.generate import Generator
from evalrepro.engine.hydra_app import hydra_settings, launch, write_snapshot
from evalrepro.engine.job import Job, JobResult, experiment_overrides
from evalrepro.errors import InputError
from evalrepro.findings.report import Unreadable
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock, read_locks
from evalrepro.project.resolve import Resolver, RunConfig, run_config
from evalrepro.tasks.requests import validate_task

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedJob:
    overrides: list[str]
    top: RunConfig
    contract: Contract


def _plan(resolver: Resolver, overrides: Sequence[str], multirun: bool) -> list[PlannedJob]:
    planned, validated = [], set()
    for job in expand_sweep(overrides, resolver.tree) if multirun else [[o for o in overrides if not is_for_hydra(o)]]:
        config = compose(resolver.tree, job, resolvers=True)
        contract = resolver.contract(config)
        planned.append(PlannedJob(job, run_config(config), contract))
        for name, task in contract.generation.tasks.items():
            if (key := msgspec.json.encode(task)) not in validated:
                validated.add(key)
                validate_task(name, task, resolver.project.root)
    names = [job.top.name for job in planned if job.top.name and job.top.shard is None]
    if len(set(names)) < len(names):
        raise InputError(
            f"several jobs would land in results/{max(names, key=names.count)}",
            fix="leave `name` out, and afterwards give one of the results to `evalrepro register`",
        )
    if len({job.top.shards for job in planned}) > 1:
        raise InputError("`shards` cannot be swept", fix="give it one value")
    return planned


def _uses_custom_sweeper(resolver: Resolver, overrides: Sequence[str]) -> bool:
    """Whether a sweeper's own settings decide the jobs, which then cannot be listed beforehand."""
    primary = resolver.tree["config"]
    chosen = [f"{key}/{value}" for key, _, value in (text.lstrip("+").partition("=") for text in overrides)]
    files = [primary, *(resolver.tree[name] for name in chosen if name in resolver.tree)]
    mentions = [*filter(is_for_hydra, overrides), *(repr((file.defaults, file.values.get("hydra"))) for file in files)]
    return any("sweeper" in text for text in mentions)


def run_sweep(
    project: Project, typed: Sequence[str], multirun: bool, hydra_flags: Sequence[str] = ()
) -> list[JobResult]:
    """Run what the overrides describe. With `hydra_flags`, such as `--cfg job`, Hydra only prints."""
    locks, started = read_locks(project), time.time()
    resolver = Resolver(project, may_fetch=True, revisions=locked_revisions(locks.values()))
    overrides = [normalize(text, resolver.tree) for text in typed]
    unplanned = hydra_flags or (multirun and _uses_custom_sweeper(resolver, overrides))
    planned = [] if unplanned else _plan(resolver, overrides, multirun)
    for job in planned:
        if (lock := locks.get(job.top.name or "")) and lock.ids != Lock.of(lock.name, lock.version, job.contract).ids:
            _LOG.warning("`%s` is registered with another contract; `dvc repro` brings its own results back", lock.name)
    sharded = [job for job in planned if job.top.shards > 1 and job.top.shard is None]
    if sharded:
        overrides.append(f"++shard=range(0,{sharded[0].top.shards})")
    # Hydra names its folders by the second, and two sweeps started together would share one.
    stamp = f"{time.strftime('%Y-%m-%d/%H-%M-%S')}-{os.urandom(3).hex()}"
    scratch = project.scratch("sweeps", stamp.replace("/", "-"))
    try:
        write_snapshot(resolver.tree, overrides, hydra_settings(project.root, stamp), scratch / "conf")
        flags = hydra_flags or (["--multirun"] if multirun or sharded else [])
        crash = launch(Job(resolver, scratch / "job_results", not sharded), scratch / "conf", [*flags, *overrides])
        paths = sorted((scratch / "job_results").glob("*.json"), key=lambda path: int(path.stem))
        job_results = [msgspec.json.decode(path.read_bytes(), type=JobResult) for path in paths]
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if sharded:
        merged = Path(job_results[0].folder).parent if job_results else project.root / "multirun" / stamp
        failed = [outcome for outcome in job_results if outcome.failure]
        return failed + [_merge(project, job, merged / f"merged-{index}", started) for index, job in enumerate(sharded)]
    return job_results + _results_of_lost_jobs(planned, job_results, crash)


def _results_of_lost_jobs(
    planned: Sequence[PlannedJob], job_results: Sequence[JobResult], crash: str | None
) -> list[JobResult]:
    """A failure for each job that left none, as when its worker was killed."""
    done = [experiment_overrides(outcome.overrides) for outcome in job_results]
    lost = [job.overrides for job in planned if experiment_overrides(job.overrides) not in done]
    failure = Unreadable(
        message=f"the job did not finish: {crash or 'its launcher gave no reason'}",
        fix="run the same command again; only what is missing is done",
    )
    return [JobResult(overrides=job, folder="", failure=failure) for job in lost or ([[]] if crash else [])]


def _merge(project: Project, job: PlannedJob, unnamed: Path, started: float) -> JobResult:
    folder = project.results / job.top.name if job.top.name else unnamed
    outcome, generation_id = JobResult(overrides=job.overrides, folder=str(folder)), job.contract.generation.id
    try:
        generator = Generator(project, job.contract.runtime, started=started)
        whole = generator.reusable(generator.workload_for(job.contract.generation))
        if whole is None or whole.record.errored:
            join_shards(project, cached_shards(project, generation_id, job.top.shards))
        outcome.add_scores(run_experiment(job.contract, experiment_overrides(job.overrides), folder, generator))
    except InputError as error:
        outcome.failure = Unreadable.of(error)
    return outcome
