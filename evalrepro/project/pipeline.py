"""Keeps our part of `dvc.yaml` in step with the locks, and leaves the user's own stages alone.

The stages do not depend on which experiments there are. So a new entry needs no second `dvc repro`, and DVC's cost
does not grow with the registry.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import write_atomic
from evalrepro.files.yamlfile import edit_yaml, locate_key, read_yaml
from evalrepro.project import curves, trial
from evalrepro.project.dvc import STAGE, OtherStages, keeps_outputs_in_dvc, stage_outputs
from evalrepro.project.dvc_pins import read_pins
from evalrepro.project.layout import Project
from evalrepro.project.pinning import CACHED, pins_in, write_pins
from evalrepro.project.registry import Lock, by_experiment
from evalrepro.runs.store import records

Stage = dict[str, Any]

_OURS = "Written by `evalrepro lock`"
"""The description that marks a stage as ours to rewrite."""
_OUR_METRICS = re.compile(rf"(results/.+|{trial.FOLDER})/{re.escape(records.SCORES)}")
_OUR_PLOTS = re.compile(rf"results/[^/]+/({re.escape(records.PLOT)}|{re.escape(curves.CURVE)})")
_RUN_FILES = (records.OUTPUTS, records.GENERATION, records.ITEM_SCORES, records.SCORING)
_FIRST_EDITION_STAGE = re.compile(r"lock-registry|(generate|baseline|judge|score|verify|tune)-.+")


def _literal(path: str) -> str:
    return path.replace("${", r"\${")


def _with_parents(path: str) -> list[str]:
    return [path, *(str(parent) for parent in PurePosixPath(path).parents if parent.name)]


def _deps(project: Project, inputs: Iterable[str], others: OtherStages) -> list[str]:
    """What DVC has to make or pull first. The locks hold the digests of these and of all other inputs."""
    parts = {part for path in inputs if not path.startswith("libraries/") for part in _with_parents(path)}
    deps = {part for part in parts if part in others.outs or (project.root / f"{part}.dvc").is_file()}
    return sorted(deps | {out for out in others.outs if not set(inputs).isdisjoint(_with_parents(out))})


def _outs(made: Iterable[str], others: OtherStages, in_dvc: bool) -> list[Stage]:
    """Only what the user's stages read, so that they run after ours. Without `persist`, DVC would delete it first."""
    read = [path for path in made if not others.deps.isdisjoint(_with_parents(path))]
    return [{path: {"cache": in_dvc and path.endswith(CACHED), "persist": True}} for path in sorted(read)]


def _stages(project: Project, deps: list[str], outs: list[Stage]) -> dict[str, Stage]:
    # DVC never composes configs, so only a stage that always runs sees every edit to conf/.
    common = {"desc": _OURS, "cmd": "", "always_changed": True} | ({"deps": list(map(_literal, deps))} if deps else {})
    ours = _document(project)["stages"].get(STAGE)
    flag = " --execute" * (project.may_execute or (_is_ours(ours) and "--execute" in str(ours.get("cmd"))))
    stages = {STAGE: common | {"cmd": f"evalrepro evaluate{flag}"} | ({"outs": outs} if outs else {})}
    if keys := trial.watched_keys(project):
        stages["trial"] = common | {
            "cmd": f"evalrepro trial{flag}",
            "params": keys,
            "outs": [{trial.FOLDER: {"cache": False}}],
        }
    return stages


def _plots(locks: Mapping[str, Lock]) -> Iterator[Stage]:
    for name, members in by_experiment(locks).items():
        if curves.steps(members):
            chart = {"template": curves.TEMPLATE, "x": "step", "y": "value", "title": name}
            yield {f"results/{name}/{curves.CURVE}": chart}
        elif members[0].contract:
            chart = {"template": "bar_horizontal", "x": "value", "y": "score", "title": name}
            yield {f"results/{name}/{records.PLOT}": chart}


def _is_ours(stage: object) -> bool:
    return isinstance(stage, dict) and stage.get("desc") == _OURS


def _document(project: Project) -> dict[str, Any]:
    path = project.root / "dvc.yaml"
    document = (read_yaml(path) if path.is_file() else None) or {}
    kinds = {"stages": dict, "metrics": list, "plots": list}
    if not isinstance(document, dict) or any(not isinstance(document.get(k) or v(), v) for k, v in kinds.items()):
        raise InputError("this is not a DVC pipeline", at(path), "put its stages under `stages:`")
    return {key: document.get(key) or kind() for key, kind in kinds.items()}


def other_stages(project: Project) -> OtherStages:
    stages = _document(project)["stages"]
    ours = {name for name, stage in stages.items() if _is_ours(stage)}
    return OtherStages.of(project, ours, is_any=len(ours) < len(stages))


def declared_deps(project: Project) -> list[str] | None:
    """What our stage waits for, as `dvc.yaml` has it now. None if it has no such stage."""
    stage = _document(project)["stages"].get(STAGE)
    return list(stage.get("deps") or []) if _is_ours(stage) else None


def _theirs(entries: Iterable[Any], ours: re.Pattern[str]) -> list[Any]:
    names = (next(iter(entry), "") if isinstance(entry, dict) else entry for entry in entries)
    return [entry for entry, name in zip(entries, names, strict=True) if not ours.fullmatch(str(name))]


def write_pipeline(
    project: Project,
    locks: Mapping[str, Lock],
    inputs: Collection[str],
    tables: Iterable[str] | None,
    others: OtherStages,
) -> bool:
    """`inputs` are the files that experiments read, and `tables` those that tables are written to."""
    path, declared = project.root / "dvc.yaml", _document(project)
    scores = [f"results/{name}/{records.SCORES}" for name, lock in locks.items() if lock.contract]
    if tables is None:
        outputs = stage_outputs(project, STAGE) if declared_deps(project) is not None else set()
        tables = [path.relative_to(project.root).as_posix() for path in outputs if project.results not in path.parents]
    runs = {f"results/{name}/{file}" for name, lock in locks.items() if lock.contract for file in _RUN_FILES}
    outs = _outs({*scores, *tables, *(runs & others.deps)}, others, keeps_outputs_in_dvc(project))
    stages = _stages(project, _deps(project, inputs, others), outs)
    for name in stages:
        if name in declared["stages"] and not _is_ours(declared["stages"][name]):
            raise InputError(f"you have a stage `{name}` of your own", locate_key(path, ["stages", name]), "rename it")
    old = {name: stage for name, stage in declared["stages"].items() if _is_ours(stage)}
    metrics = scores + [f"{trial.FOLDER}/{records.SCORES}"] * ("trial" in stages)
    lists: dict[str, tuple[list[Any], re.Pattern[str]]] = {
        "metrics": (metrics, _OUR_METRICS),
        "plots": (list(_plots(locks)), _OUR_PLOTS),
    }
    if "trial" in stages and not (project.root / trial.FOLDER).exists():
        trial.write_no_scores(project)
    if any(curves.steps(members) for members in by_experiment(locks).values()):
        write_atomic(project.root / curves.TEMPLATE, curves.template())
    if old and STAGE not in old:
        _move_pins(project, old)
    is_current = old == stages and all(
        declared[key] == _theirs(declared[key], ours) + wanted for key, (wanted, ours) in lists.items()
    )
    if not is_current:
        with edit_yaml(path) as document:
            document["stages"] = document.get("stages") or {}
            for name in old:
                del document["stages"][name]
            document["stages"].update(stages)
            for key, (wanted, ours) in lists.items():
                document[key] = _theirs(document.get(key) or [], ours) + wanted
                if not document[key]:
                    del document[key]
    _release_pins(project, stage_outputs(project, STAGE))
    _forget_old_stages(project, _document(project)["stages"])
    return not is_current


def _move_pins(project: Project, old: Mapping[str, Stage]) -> None:
    """The first edition had stages for each experiment, and their pins in `dvc.lock`. No file need be pulled."""
    made = {next(iter(out)) for stage in old.values() for out in stage.get("outs") or []}
    by_folder: dict[Path, dict[Path, str]] = {}
    for pin in read_pins(project.root, []) if keeps_outputs_in_dvc(project) else ():
        path = PurePosixPath(pin.path)
        if pin.path in made and path.name in CACHED:
            by_folder.setdefault(project.root.joinpath(*path.parts[:2]), {})[project.root / path] = pin.md5
    for folder, pins in by_folder.items():
        if folder.is_dir() and not pins_in(project, folder):
            write_pins(folder, pins)


def _release_pins(project: Project, outputs: Collection[Path]) -> None:
    """DVC lets a file be the output of one thing only."""
    for folder in {project.root.joinpath(*path.relative_to(project.root).parts[:2]) for path in outputs}:
        pins = {project.root / pin.path: pin.md5 for pin in pins_in(project, folder)}
        if not pins.keys().isdisjoint(outputs):
            write_pins(folder, {path: md5 for path, md5 in pins.items() if path not in outputs})


def _forget_old_stages(project: Project, declared: Collection[str]) -> None:
    """DVC keeps a removed stage in `dvc.lock`, and rewrites all of that file after each stage."""
    path = project.root / "dvc.lock"
    document = read_yaml(path) if path.is_file() else None
    stages = document.get("stages") if isinstance(document, dict) else None
    gone = [
        name
        for name, stage in (stages.items() if isinstance(stages, dict) else ())
        if name not in declared and _FIRST_EDITION_STAGE.fullmatch(str(name)) and "evalrepro " in str(stage)
    ]
    if gone:
        with edit_yaml(path) as edited:
            for name in gone:
                del edited["stages"][name]
