"""Keeps the stages of `dvc.yaml` in step with the locks, and leaves the user's own stages alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalrepro.contract.spec import pinned_files
from evalrepro.errors import InputError, at
from evalrepro.files.yamlfile import edit_yaml, locate_key, read_yaml
from evalrepro.models.library import KEYS, PROMPTS, RECORD
from evalrepro.project.dvc import keeps_outputs_in_dvc
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock
from evalrepro.project.softprompts import Library
from evalrepro.runs.store import records

Stage = dict[str, Any]

_OURS = "Written by `evalrepro lock`"
"""The description that marks a stage as ours to rewrite."""
LOCK_STAGE = "lock-registry"


def _out(path: str, cached: bool = False) -> dict[str, Any]:
    # Without `persist` DVC would delete the file before the stage runs, or silently restore it after an edit.
    return {path: {"persist": True} if cached else {"cache": False, "persist": True}}


def _literal(path: str) -> str:
    return path.replace("${", r"\${")


def _experiment_stages(lock: Lock, cached: bool) -> Iterator[tuple[str, Stage]]:
    name, folder = lock.name, f"results/{lock.name}"
    scores = f"{folder}/{records.SCORES}"
    verify = {"cmd": f"evalrepro verify {folder}", "deps": [scores], "always_changed": True}
    if lock.contract is None:
        allowing = f"{verify['cmd']} --allow consistent"
        yield "verify", verify | {"cmd": allowing, "deps": [f"{folder}/{records.SOURCE}", scores]}
        return

    def stage(command: str, deps: list[str], watched: str, outs: list[dict[str, Any]]) -> Stage:
        params = [{f"registry/locks/{name}.json": [watched]}]
        return {"cmd": f"evalrepro {command}", **({"deps": deps} if deps else {}), "params": params, "outs": outs}

    def files(part: str) -> list[str]:
        return [f"{folder}/{part}{records.OUTPUTS}", f"{folder}/{part}{records.GENERATION}"]

    def made(part: str) -> list[dict[str, Any]]:
        return [_out(files(part)[0], cached), _out(files(part)[1])]

    evidence = files("")
    yield "generate", stage(f"generate {name}", [], "generation_id", made(""))
    if lock.contract.scoring.judge:
        baseline, judged = f"{records.BASELINE}/", f"{records.JUDGE}/"
        yield "baseline", stage(f"generate {name} --baseline", [], "baseline_id", made(baseline))
        evidence += files(baseline)
        yield "judge", stage(f"judge {name}", [*evidence], "judging_id", made(judged))
        evidence += files(judged)
    outs = [_out(f"{folder}/{records.ITEM_SCORES}", cached), _out(f"{folder}/{records.SCORING}")]
    metrics = [_out(scores)]
    chart = {"cache": False, "persist": True, "template": "bar_horizontal", "x": "value", "y": "score", "title": name}
    plots = [{f"{folder}/{records.PLOT}": chart}]
    yield "score", stage(f"score {name}", evidence, "scoring_id", outs) | {"metrics": metrics, "plots": plots}
    yield "verify", verify


def _tuning_stage(library: Library, cached: bool) -> Stage:
    """It always runs, since only it can tell whether conf/ changed the recipe, and is quick when nothing did."""
    return {
        "cmd": f"evalrepro tune {library.name}",
        "deps": list(map(_literal, sorted(pinned_files(library.recipe)))),
        "outs": [_out(library.path(PROMPTS), cached), _out(library.path(KEYS), cached), _out(library.path(RECORD))],
        "always_changed": True,
    }


def stages_for(project: Project, locks: Mapping[str, Lock], libraries: Sequence[Library]) -> dict[str, Stage]:
    cached = keeps_outputs_in_dvc(project)
    # DVC never composes configs. This stage does, on every `dvc repro`, so no edit to conf/ goes unseen.
    relock: Stage = {"cmd": "evalrepro lock --in-pipeline", "always_changed": True}
    if locks:
        relock["outs"] = [_out(f"registry/locks/{name}.json") for name in locks]
    # The files are this stage's to pin and wait for. Their digests reach the other stages through the ids.
    inputs = {path for lock in locks.values() for path in pinned_files(lock.contract)}
    if inputs := inputs | {library.path(RECORD) for library in libraries}:
        relock["deps"] = list(map(_literal, sorted(inputs)))
    stages = {f"tune-{library.name}": _tuning_stage(library, cached) for library in libraries} | {LOCK_STAGE: relock}
    for name, lock in locks.items():
        stages |= {f"{kind}-{name}": stage for kind, stage in _experiment_stages(lock, cached)}
    return {name: {"desc": _OURS, **stage} for name, stage in stages.items()}


def _is_ours(stage: object) -> bool:
    return isinstance(stage, dict) and stage.get("desc") == _OURS


def _declared_stages(path: Path) -> dict[str, Any]:
    document = (read_yaml(path) if path.is_file() else None) or {}
    stages = (document.get("stages") or {}) if isinstance(document, dict) else None
    if not isinstance(stages, dict):
        raise InputError("this is not a DVC pipeline", at(path), "put its stages under `stages:`")
    return stages


def _work(stages: Mapping[str, Stage]) -> dict[str, Stage]:
    return {name: stage for name, stage in stages.items() if name != LOCK_STAGE}


def write_pipeline(project: Project, locks: Mapping[str, Lock], libraries: Sequence[Library]) -> bool:
    """Says whether there are now other stages to run, which a `dvc repro` under way would not know of."""
    path, wanted = project.root / "dvc.yaml", stages_for(project, locks, libraries)
    declared = _declared_stages(path)
    ours = {name: stage for name, stage in declared.items() if _is_ours(stage)}
    if ours == wanted:
        return False
    for name in wanted:
        if name in declared and not _is_ours(declared[name]):
            raise InputError(f"you have a stage `{name}` of your own", locate_key(path, ["stages", name]), "rename it")
    _rewrite(path, wanted)
    return _work(ours) != _work(wanted)


def _rewrite(path: Path, wanted: dict[str, Stage]) -> None:
    with edit_yaml(path) as document:
        if not document.get("stages"):
            document["stages"] = {}
        stages = document["stages"]
        for name in [name for name, stage in stages.items() if _is_ours(stage)]:
            del stages[name]
        stages.update(wanted)
