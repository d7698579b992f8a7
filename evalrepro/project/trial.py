"""The experiment that `dvc exp run -S` describes, through `params.yaml`. It is no part of the registry."""

from __future__ import annotations

from typing import Any

from evalrepro.errors import InputError, Location, suggest
from evalrepro.files.atomic import write_atomic
from evalrepro.files.text import read_text
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.project.layout import Project
from evalrepro.project.members import members_of
from evalrepro.project.registry import entry_paths, read_entry
from evalrepro.runs.store.records import SCORES

FOLDER = "trial"
PARAMS = "params.yaml"
_BASE = "trial_of"
_SETTINGS = ("model", "task", "shots", "parser", "limit")
EXAMPLE = f"""\
# For `dvc exp run -S shots=32`: the experiment `{_BASE}`, with the values below set, run into {FOLDER}/.
# With `{_BASE}: null` it is the only registered experiment. While all the others are null, nothing is run.
{_BASE}: null
""" + "".join(f"{key}: null\n" for key in _SETTINGS)


def _section(project: Project) -> tuple[list[str], dict[str, Any]] | None:
    """The mapping that holds `trial_of`, with its keys: the whole file, or one section where the rest is the user's."""
    path = project.root / PARAMS
    params = read_yaml(path) if path.is_file() and _BASE in read_text(path) else None
    if not isinstance(params, dict):
        return None
    sections = [([], params), *(([str(key)], value) for key, value in params.items() if isinstance(value, dict))]
    return next((each for each in sections if _BASE in each[1]), None)


def watched_keys(project: Project) -> list[str]:
    """Empty where the project has no trial."""
    keys, values = _section(project) or ([], {})
    return [".".join([*keys, key]) for key in (_BASE, *_SETTINGS) if key in values]


def trial_overrides(project: Project) -> tuple[list[str], Location] | None:
    """None while nothing is set."""
    keys, values = _section(project) or ([], {})
    given = {key: values[key] for key in _SETTINGS if values.get(key) is not None}
    if not given:
        return None
    place, tree = locate_key(project.root / PARAMS, [*keys, _BASE]), project.config_tree()
    entries = [entry for entry in map(read_entry, entry_paths(project).values()) if entry.experiment.overrides]
    known = {member.name: member.experiment.overrides for entry in entries for member in members_of(entry, tree)}
    base = values[_BASE] if values[_BASE] is not None or len(known) != 1 else next(iter(known))
    if base is not None and str(base) not in known:
        raise InputError(f"no experiment or member is registered as `{base}`", place, suggest(str(base), known))
    if base is None and not given.keys() >= {"model", "task"}:
        fix = f"set `model` and `task` as well, or set `{_BASE}` ({suggest('', known)})"
        raise InputError("the trial has no experiment to start from", place, fix)
    kept = [text for text in known.get(str(base), ()) if text.lstrip("+~").partition("=")[0] not in given]
    return [*(f"{key}={value}" for key, value in given.items()), *kept], place


def write_no_scores(project: Project) -> None:
    """DVC needs the stage's output even when nothing was tried."""
    write_atomic(project.root / FOLDER / SCORES, b"{}\n")
