"""What runs are called along a field, such as `model` or `shots`, in a table or on a board."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from evalrepro.contract.spec import identity
from evalrepro.errors import InputError, suggest
from evalrepro.findings.report import Score
from evalrepro.runs.setup import ModelSetup, Setup
from evalrepro.runs.summary import RunSummary

_OF_SCORE = ("task", "metric", "parser", "shots", "split", "run")
_SHORT = {"seed": "decoding.seed", "limit": "data.limit", "temperature": "decoding.temperature"}


def model_of(run: RunSummary) -> ModelSetup:
    return run.tasks[0].setup.model if run.tasks else ModelSetup()


def model_key(run: RunSummary) -> str:
    """Equal for runs of one model. A run that names none stands for itself."""
    model = model_of(run)
    return identity([model.name or run.name, model.revision, model.adapter or "", model.soft_prompts])


def model_labels(runs: Sequence[RunSummary]) -> dict[str, str]:
    """By `model_key`: the shortest kind of name that tells a model from all the others."""
    ways: list[Callable[[RunSummary], str]] = [
        lambda run: run.contract.generation.model.name if run.contract else model_of(run).name or run.name,
        lambda run: model_of(run).name or run.name,
        lambda run: f"{model_of(run).name}+{model_of(run).adapter}".removesuffix("+None").removesuffix("+"),
        lambda run: f"{model_of(run).name}@{(model_of(run).revision or '?').removeprefix('sha256:')[:15]}",
        lambda run: f"{model_of(run).name}#{model_key(run)[:6]}",
    ]
    models, labels = {model_key(run): run for run in reversed(runs)}, dict[str, str]()
    for way in ways:
        names = {key: way(run) for key, run in models.items() if key not in labels}
        taken = [*names.values(), *labels.values()]
        labels |= {key: name for key, name in names.items() if taken.count(name) == 1}
    return labels


def swept_values(run: RunSummary) -> dict[str, str]:
    """Those that a member's name gives, as in `grid/model=small,shots=5`."""
    parts = (part.partition("=") for part in run.name.rpartition("/")[2].split(","))
    return {key: value for key, is_pair, value in parts if is_pair}


def field_value(name: str, run: RunSummary, score: Score, setup: Setup) -> str:
    """For any field but `model`."""
    if name in _OF_SCORE:
        value = getattr(score, name)
    elif name in (swept := swept_values(run)):
        value = swept[name]
    else:
        fields, name = setup.fields(), _SHORT.get(name, name)
        if name not in fields:
            raise InputError(f"there is no field `{name}`", fix=suggest(name, {"model", *_OF_SCORE, *swept, *fields}))
        value = fields[name]
    return "-" if value is None else str(value)
