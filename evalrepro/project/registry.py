"""The registry's declared experiments, and their locks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    """As for `evalrepro run`. They may sweep, as with `-m`."""
    source: str | None = None
    """Another tool's logs, or a description of some, from the project's root."""
    imported: bool = False
    """Its results are another tool's run, stored by `evalrepro import`."""


class SourceRun(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One run of a `source`, with enough of it to audit a change where the old logs are gone."""

    path: str
    selector: str | None = None
    model: str | None = None
    tasks: tuple[str, ...] = ()
    files: dict[str, str] = {}
    """Each one's digest."""
    setup: dict[str, str] = {}
    scores: dict[str, float] = {}
    """As claimed."""


class Lock(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`registry/locks/NAME.json`, or `NAME/MEMBER.json` for each member of a sweep."""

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
    """None for another tool's runs, whose two ids are both that of their files."""
    swept: dict[str, str] = {}
    """For a member of a sweep, its value of each swept key."""
    source: str | None = None
    runs: dict[str, SourceRun] = {}
    """Those of the source, by name."""
    superseded: tuple[str, ...] = ()
    """Logs of the source that a later run of the same model and tasks stands in for."""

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
    """An experiment or one member of it, with the file that declares it."""

    name: str
    path: Path
    experiment: Experiment
    swept: dict[str, str] = field(default_factory=dict)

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


_UNSAFE = re.compile(r"[^A-Za-z0-9._+-]+")
_MAX_PART = 48
_MAX_MEMBER = 160


def _slug(text: str) -> str:
    return _UNSAFE.sub("_", text)[-_MAX_PART:].strip("._") or "_"


def member_names(members: Sequence[Mapping[str, str]]) -> list[str]:
    """Such as `model=small,shots=5`. Names that a file system would not tell apart end in a digest."""
    names = [",".join(f"{_slug(key)}={_slug(value)}" for key, value in each.items()) for each in members]
    names = [name[:_MAX_MEMBER].rstrip(".") for name in names]
    counts = Counter(map(str.lower, names))
    return [
        name if counts[name.lower()] == 1 else f"{name}-{identity(dict(each))[:8]}"
        for name, each in zip(names, members, strict=True)
    ]


def is_selected(name: str, wanted: str) -> bool:
    """`grid` selects all its members, and `grid/shots=5` those with that value. The keys may come in any order."""
    (experiment, member), (asked, selector) = split_name(name), split_name(wanted)
    parts = {"=".join(map(_slug, part.split("=", 1))) for part in selector.split(",") if part}
    return name == wanted or (experiment == asked and parts <= set(member.split(",")))


def by_experiment(locks: Mapping[str, Lock]) -> dict[str, list[Lock]]:
    grouped: dict[str, list[Lock]] = {}
    for name, lock in locks.items():
        grouped.setdefault(split_name(name)[0], []).append(lock)
    return grouped


def is_registered(project: Project, name: str) -> bool:
    """Whether the run of this name belongs to a declared experiment."""
    return any((project.experiments / f"{split_name(name)[0]}{suffix}").is_file() for suffix in (".yaml", ".yml"))


def read_entry(path: Path) -> Entry:
    def locate(keys: Keys) -> Location:
        return locate_key(path, keys)

    name, data = check_name(path.stem, at(path)), read_yaml(path) or {}
    experiment = convert(data, Experiment, f"the experiment `{name}`", locate)
    if [experiment.imported, bool(experiment.overrides), bool(experiment.source)].count(True) != 1:
        fix = "write them as for `evalrepro run`: overrides: [model=smollm2, task=sums]"
        raise InputError(f"the experiment `{name}` needs one of `overrides`, `source` and `imported`", at(path), fix)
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


def run_names_of(project: Project, experiment: str) -> list[str]:
    """The names of its runs, as they are locked."""
    if lock := read_lock(project, experiment):
        return list(lock.runs) or [experiment]
    return sorted(f"{experiment}/{path.stem}" for path in (project.locks / experiment).glob("*.json"))


def read_locks(project: Project) -> dict[str, Lock]:
    return {name: lock for name in locked_names(project) if (lock := read_lock(project, name))}
