"""The sweep that would tell apart several causes of different outputs."""

from __future__ import annotations

import re
import shlex
from typing import Any

from evalrepro.checks.diff.comparison import Comparison
from evalrepro.checks.diff.report import Sweep
from evalrepro.checks.locate import registered_name
from evalrepro.contract.spec import Difference
from evalrepro.errors import InputError
from evalrepro.project.registry import find_entry, read_entry
from evalrepro.runs.run import Run
from evalrepro.runs.store.records import DECLARATION

_CAUSES = {"model": "model", "prompt": "prompt", "chat": "chat format", "shots": "shots", "decoding": "decoding"}
_OVERRIDES = {
    "model.dtype": "model.dtype",
    "model.revision": "model.revision",
    "chat.used": "model.apply_chat_template",
    "prompt.template": "task.doc_to_text",
    "prompt.description": "task.description",
    "prompt.target_delimiter": "task.target_delimiter",
    "prompt.fewshot_delimiter": "task.fewshot_delimiter",
    "shots.count": "shots",
    "shots.sampler": "shots.sampler",
    "shots.seed": "shots.seed",
    "decoding.temperature": "task.generation_kwargs.temperature",
    "decoding.max_tokens": "task.generation_kwargs.max_gen_toks",
    "decoding.stops": "task.generation_kwargs.until",
    "decoding.seed": "seed",
}


def separating_sweep(comparison: Comparison) -> Sweep | None:
    """None unless several of model, prompt, chat format, shots and decoding differ."""
    axes: dict[str, Difference] = {}
    for change in comparison.changes:
        if cause := _CAUSES.get(change.field.partition(".")[0]):
            axes.setdefault(cause, Difference(change.field, change.a, change.b))
    if len(axes) < 2:
        return None
    return Sweep(list(axes), 2 ** len(axes), list(axes.values()), _command(comparison, list(axes.values())))


def _command(comparison: Comparison, axes: list[Difference]) -> str | None:
    """Models and tasks go by their configs' names; for another tool's runs, by the names in its files."""
    if len(comparison.tasks) != 1 or any(axis.field not in ("model.name", *_OVERRIDES) for axis in axes):
        return None
    pair = comparison.tasks[0].pair
    if not pair.same_tool or any(change.field == "output_type" for change in comparison.changes):
        return None  # no one task's config could give both
    models = [
        run.contract.generation.model.name if run.contract else (side.task.setup.model.name or "").rpartition("/")[2]
        for run, side in ((comparison.a.run, pair.a), (comparison.b.run, pair.b))
    ]
    swept = {_OVERRIDES.get(axis.field, "model"): [axis.a, axis.b] for axis in axes}
    settings: dict[str, list[Any]] = {"model": [], "task": [pair.name], "shots": [pair.a.task.setup.shots.count]}
    settings |= swept | {"model": models if "model" in swept else models[:1]}
    given = {key: values for key, values in settings.items() if None not in values}
    overrides = {key: f"{key}={','.join(map(_hydra_value, values))}" for key, values in given.items()}
    in_a, in_b = _made_with(comparison.a.run), _made_with(comparison.b.run)
    overrides |= {key: text for key, text in in_a.items() if in_b.get(key) == text and key not in swept}
    return shlex.join(["evalrepro", "run", "-m", *overrides.values()])


def _made_with(run: Run) -> dict[str, str]:
    """The overrides of one of our own runs, by their keys."""
    registered = registered_name(run.path)
    try:
        entry = find_entry(*registered) if registered else read_entry(run.path / DECLARATION)
    except InputError:
        return {}
    return {text.lstrip("+~").partition("=")[0]: text for text in entry.experiment.overrides}


def _hydra_value(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_value, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    return value if re.fullmatch(r"[A-Za-z][\w.-]*", value) else "'" + value.replace("'", "\\'") + "'"
