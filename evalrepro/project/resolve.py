"""From a composed config to a contract."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from evalrepro.config.compose import Config, compose
from evalrepro.config.judge import resolve_judge
from evalrepro.config.model import resolve_model
from evalrepro.config.resolving import EDITION, Resolving
from evalrepro.config.tree import ConfigTree
from evalrepro.config.weights import locked_revisions
from evalrepro.contract.contract import Contract, Generation, Runtime, Scoring
from evalrepro.contract.model import Model
from evalrepro.contract.spec import identity, pinned_files
from evalrepro.errors import InputError, at
from evalrepro.files.stored import FORMAT, read_stored
from evalrepro.files.typed import convert
from evalrepro.project.layout import Project, check_name
from evalrepro.project.registry import Entry, Lock
from evalrepro.project.softprompts import resolve_prompted_model
from evalrepro.project.sources import lock_source
from evalrepro.runs.store.imported import SourceRecord
from evalrepro.runs.store.records import SOURCE_RECORD
from evalrepro.tasks.resolve import ResolvedTasks, resolve_tasks

Positive = Annotated[int, Meta(ge=1)]


class RunConfig(Struct, kw_only=True, forbid_unknown_fields=True):
    """The top level of `conf/config.yaml`. Each group checks its own keys."""

    model: dict[str, Any]
    task: dict[str, Any]
    shots: dict[str, Any] | None = None
    parser: dict[str, Any] | None = None
    judge: dict[str, Any] | None = None
    name: str | None = None
    limit: Positive | None = None
    seed: int = 0
    step: Annotated[int, Meta(ge=0)] | None = None
    """For other keys to refer to, as in `model.pretrained=checkpoints/${step}`."""
    batch_size: Positive = Runtime().batch_size
    device: str = Runtime().device
    fast: bool | Literal["always"] = Runtime().fast
    shards: Positive = 1
    shard: Annotated[int, Meta(ge=0)] | None = None


def run_config(config: Config) -> RunConfig:
    name = config.values.get("name")
    values = config.values | {"name": str(name) if type(name) is int else name}
    top = convert(values, RunConfig, "the config", config.locate)
    if top.name is not None:
        check_name(top.name, config.locate(["name"]))
    if top.shard is not None and top.shard >= top.shards:
        message = f"there is no shard {top.shard} of {top.shards}"
        raise InputError(message, config.locate(["shard"]), "set `shards`, and count `shard` from 0")
    return top


def _model(section: Config, tasks: ResolvedTasks, seed: int, resolving: Resolving) -> Model:
    if "soft_prompts" not in section.values:
        return resolve_model(section, resolving)
    return resolve_prompted_model(section, tasks, seed, resolving)


def resolve_contract(config: Config, resolving: Resolving) -> Contract:
    config = config.unescaped() if resolving.edition > 1 else config
    top = run_config(config)
    tasks = resolve_tasks(config, resolving)
    generation = Generation(_model(config.section("model"), tasks, top.seed, resolving), tasks.generation)
    scoring = Scoring(tasks.scoring, tasks.averages, training=tasks.training)
    if top.judge:
        scoring = resolve_judge(config.section("judge"), generation, scoring, resolving)
    if resolving.edition > 1:
        chats = generation.model.chat or (scoring.judge and scoring.judge.baseline.chat)
        generation = Generation(generation.model, tasks.for_chat() if chats else tasks.for_plain_text())
    for name, task in scoring.tasks.items():
        if not task.measures:
            fix = "list some under `metrics`, or add a judge, such as judge=local"
            raise InputError(f"the task `{name}` has no metrics", config.locate(["task", "metrics"]), fix)
    return Contract(generation, scoring, Runtime(top.batch_size, top.device, top.fast))


@dataclass
class Resolver:
    """Resolves a project's experiments, reading each config and data file once."""

    project: Project
    may_fetch: bool = False
    revisions: dict[str, str] = field(default_factory=dict)
    """For a model that an experiment's own lock does not hold."""
    cache: dict[object, object] = field(default_factory=dict)
    made_by: Mapping[str, str] = field(default_factory=dict)
    """The stage that makes each output of the user's pipeline."""
    awaited: list[str] = field(default_factory=list)
    """Collects the outputs that an experiment reads and that are not made yet."""

    @cached_property
    def tree(self) -> ConfigTree:
        return self.project.config_tree()

    def contract(
        self, config: Config, previous: Contract | None = None, absent: set[str] | None = None, edition: int = EDITION
    ) -> Contract:
        """`previous` is the locked contract, whose revisions are kept. `absent` collects files that are not pulled."""
        revisions = self.revisions | locked_revisions([previous])
        root, digests = self.project.root, pinned_files(previous)
        resolving = Resolving(root, self.may_fetch, digests, revisions, self.cache, _or_new(absent), edition, previous)
        resolving = replace(resolving, made_by=self.made_by, awaited=self.awaited)
        contract = resolve_contract(config, resolving)
        self.revisions = locked_revisions([contract]) | self.revisions
        return contract

    def lock(self, entry: Entry, old: Lock | None, absent: set[str] | None = None, edition: int | None = None) -> Lock:
        """What the entry's lock should hold."""
        version = entry.experiment.version
        edition = edition or (old.edition if old and old.version == version else EDITION)
        if entry.experiment.source:
            return lock_source(self.project, entry, old, _or_new(absent))
        if entry.experiment.imported:
            files_id = _imported_id(self.project.results / entry.name)
            return Lock(format=FORMAT, name=entry.name, version=version, generation_id=files_id, scoring_id=files_id)
        try:
            config = compose(self.tree, entry.experiment.overrides, at(entry.path))
            contract = self.contract(config, old.contract if old else None, absent, edition)
            return structs.replace(Lock.of(entry.name, version, contract, edition), swept=entry.swept)
        except InputError as error:
            place = entry.locate("overrides") if error.location in (None, at(entry.path)) else error.location
            raise InputError(error.message, place, error.fix) from None


def previous_lock(member: Entry, locks: Mapping[str, Lock], siblings: Sequence[Lock]) -> Lock | None:
    """The lock whose edition, revisions and digests a member keeps: its own, or else its nearest sibling's."""
    if member.name in locks:
        return locks[member.name]
    return max(siblings, key=lambda lock: len(lock.swept.items() & member.swept.items()), default=None)


def _or_new(absent: set[str] | None) -> set[str]:
    return set() if absent is None else absent


def _imported_id(folder: Path) -> str:
    if not (folder / SOURCE_RECORD).is_file():
        raise InputError("the imported run is not here", at(folder), "restore it, or run `evalrepro import` again")
    return identity(read_stored(folder / SOURCE_RECORD, SourceRecord))
