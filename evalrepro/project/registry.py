"""The registry's declared experiments, and their locks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from evalrepro.config.resolving import EDITION
from evalrepro.contract.contract import Contract
from evalrepro.contract.spec import identity
from evalrepro.errors import InputError, Location, at, suggest
from evalrepro.files.stored import FORMAT, NewerFormatError, read_stored
from evalrepro.files.typed import Keys, convert
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.project.layout import Project, check_name


class Experiment(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """`registry/experiments/NAME.yaml`. The same name and version always mean the same contract."""

    version: Annotated[int, Meta(ge=0)] = 1
    why: str = ""
    overrides: tuple[str, ...] = ()
    imported: bool = False
    """Its results are another tool's run, stored by `evalrepro import`."""


class Lock(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`registry/locks/NAME.json`. DVC's stages watch its ids."""

    format: int
    name: str
    version: int
    edition: int = 1
    """Of the defaults under which its config is resolved."""
    generation_id: str
    scoring_id: str
    judging_id: str | None = None
    baseline_id: str | None = None
    contract: Contract | None = None
    """None for an imported run, whose two ids are both that of its files."""

    @classmethod
    def of(cls, name: str, version: int, contract: Contract, edition: int = EDITION) -> Lock:
        judge = contract.scoring.judge
        return cls(
            format=FORMAT,
            name=name,
            version=version,
            edition=edition,
            generation_id=contract.generation.id,
            scoring_id=contract.scoring.id,
            judging_id=identity(judge) if judge else None,
            baseline_id=contract.baseline.id if contract.baseline else None,
            contract=contract,
        )

    @property
    def ids(self) -> tuple[str | None, ...]:
        return self.generation_id, self.scoring_id, self.judging_id, self.baseline_id


@dataclass(frozen=True)
class Entry:
    """An experiment, with the file that declares it."""

    name: str
    path: Path
    experiment: Experiment

    def locate(self, *keys: str | int) -> Location:
        return locate_key(self.path, keys)


def entry_paths(project: Project) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for path in sorted(project.experiments.rglob("*")):
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            if path.parent != project.experiments or path.stem in paths:
                fix = "keep one file for each experiment, directly in registry/experiments/"
                raise InputError("the experiment is in a subfolder, or declared twice", at(path), fix)
            paths[path.stem] = path
    return paths


def split_name(name: str) -> tuple[str, str]:
    """A run's name as its experiment and its member, which is empty for a single run."""
    experiment, _, member = name.partition("/")
    return experiment, member


def is_registered(project: Project, name: str) -> bool:
    """Whether the run of this name belongs to a declared experiment."""
    return any((project.experiments / f"{split_name(name)[0]}{suffix}").is_file() for suffix in (".yaml", ".yml"))


def read_entry(path: Path) -> Entry:
    def locate(keys: Keys) -> Location:
        return locate_key(path, keys)

    name, data = check_name(path.stem, at(path)), read_yaml(path) or {}
    experiment = convert(data, Experiment, f"the experiment `{name}`", locate)
    if experiment.imported == bool(experiment.overrides):
        fix = "write them as for `evalrepro run`: overrides: [model=smollm2, task=sums]"
        raise InputError(f"the experiment `{name}` needs `overrides`, or else `imported`", at(path), fix)
    return Entry(name, path, experiment)


def find_entry(project: Project, name: str) -> Entry:
    paths = entry_paths(project)
    if name not in paths:
        raise InputError(f"no experiment is registered as `{name}`", at(project.experiments), suggest(name, paths))
    return read_entry(paths[name])


def read_lock(project: Project, name: str) -> Lock | None:
    path = project.lock_path(name)
    try:
        return read_stored(path, Lock) if path.is_file() else None
    except NewerFormatError:
        raise
    except InputError as error:
        raise InputError(error.message, error.location, "delete the file and run `evalrepro lock`") from None


def locked_names(project: Project) -> list[str]:
    return sorted(
        path.relative_to(project.locks).as_posix().removesuffix(".json") for path in project.locks.rglob("*.json")
    )


def read_locks(project: Project) -> dict[str, Lock]:
    return {name: lock for name in locked_names(project) if (lock := read_lock(project, name))}
