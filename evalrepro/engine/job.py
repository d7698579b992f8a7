"""One Hydra job, which may run in another process or on another machine."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from evalrepro.config.compose import Config
from evalrepro.config.escapes import escaped_keys
from evalrepro.contract.contract import Contract
from evalrepro.engine.experiment import run_experiment, write_declaration
from evalrepro.engine.generate import Generator
from evalrepro.errors import InputError
from evalrepro.files.atomic import write_atomic
from evalrepro.findings.report import Score, Unreadable
from evalrepro.project.registry import Experiment
from evalrepro.project.resolve import Resolver, run_config
from evalrepro.runs.scored import ScoredRun
from evalrepro.runs.store.records import DECLARATION, Shard

_NOT_THE_EXPERIMENT = ("name", "shard", "shards")


class JobResult(msgspec.Struct, kw_only=True):
    """What a job did. It is left in a file, since Hydra gives the results of jobs to no caller."""

    overrides: list[str]
    folder: str
    scores: list[Score] = []
    errored: int = 0
    """How many items have a failed request."""
    failure: Unreadable | None = None

    def add_scores(self, scored: ScoredRun) -> None:
        self.scores += map(scored.score, scored.results)
        by_task = {score.task: score.errored or 0 for score in self.scores if score.split is None}
        self.errored = sum(by_task.values())


def experiment_overrides(overrides: Sequence[str]) -> list[str]:
    """A job's overrides as a registry entry holds them."""
    plain = [text.removeprefix("++") for text in overrides]
    kept = [text for text in plain if text.partition("=")[0] not in _NOT_THE_EXPERIMENT]
    return [text.replace("'", "") if text.startswith("shots=") else text for text in kept]


@dataclass
class Job:
    """The function that Hydra calls for each job."""

    resolver: Resolver
    results_folder: Path
    keeps_shards: bool
    """Each shard is copied into its job's folder, to be merged by hand."""
    started: float = field(default_factory=time.time)

    def __call__(self, config: DictConfig) -> float | None:
        """Returns the last score, which is a suite's top average, for a sweeper that optimises."""
        hydra = HydraConfig.get()
        outcome = JobResult(overrides=list(hydra.overrides.task), folder=hydra.runtime.output_dir)
        try:
            values: Any = OmegaConf.to_container(config, resolve=True)
            config_as_typed = Config(values, self.resolver.tree, escaped=escaped_keys(outcome.overrides))
            self._run(config_as_typed, outcome, hydra.runtime.choices.get("hydra/launcher"))
        except InputError as error:
            outcome.failure = Unreadable.of(error)
        number = 0 if OmegaConf.is_missing(hydra.job, "num") else hydra.job.num
        write_atomic(self.results_folder / f"{number}.json", msgspec.json.encode(outcome))
        return outcome.scores[-1].recomputed if outcome.scores else None

    def _run(self, config: Config, outcome: JobResult, launcher: str | None) -> None:
        top, project = run_config(config), self.resolver.project
        contract = self.resolver.contract(config)
        generator = Generator(project, contract.runtime, launcher, started=self.started)
        overrides = experiment_overrides(outcome.overrides)
        if top.shard is not None:
            self._run_shard(contract, Shard(top.shard, top.shards), generator, outcome)
            return
        folder = project.results / top.name if top.name else Path(outcome.folder)
        outcome.folder = str(folder)
        outcome.add_scores(run_experiment(contract, overrides, folder, generator))

    def _run_shard(self, contract: Contract, shard: Shard, generator: Generator, outcome: JobResult) -> None:
        whole = None if self.keeps_shards else generator.reusable(generator.workload_for(contract.generation))
        if whole and not whole.record.errored:
            return
        folder = Path(outcome.folder) if self.keeps_shards else None
        outcome.errored = generator.produce(generator.workload_for(contract.generation, shard), folder).record.errored
        if folder:
            write_declaration(
                folder / DECLARATION, Experiment(overrides=tuple(experiment_overrides(outcome.overrides)))
            )
