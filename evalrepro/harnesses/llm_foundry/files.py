"""llm-foundry's gauntlet files, which say how benchmarks' accuracies become category scores and averages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from evalrepro.errors import InputError, at, suggest
from evalrepro.files.typed import Locate, convert
from evalrepro.files.yamlfile import locate_key, read_yaml
from evalrepro.scoring.averages import Baselines, Weighting

GAUNTLET_ROOTS = ("eval_gauntlet", "model_gauntlet", "icl_taxonomy")
GAUNTLET_METRIC = "accuracy"
"""What the Gauntlet calls the score of every task type."""

_WEIGHTINGS: dict[str, Weighting] = {"EQUAL": "equal", "SAMPLE_SZ": "size", "LOG_SAMPLE_SZ": "log_size"}
_Baseline = Annotated[float, Meta(ge=0, lt=1)]


class _Scorecard(Struct):
    random_baseline: _Baseline


class _Benchmark(Struct):
    name: str
    num_fewshot: int
    random_baseline: _Baseline | None = None
    scorecard: _Scorecard | None = None


class _Category(Struct):
    name: str
    benchmarks: Annotated[list[_Benchmark], Meta(min_length=1)]


class _File(Struct):
    weighting: Literal["EQUAL", "SAMPLE_SZ", "LOG_SAMPLE_SZ"] = "EQUAL"
    equal_weighting: bool = True
    subtract_random_baseline: bool = True
    rescale_accuracy: bool = True
    averages: dict[str, Annotated[list[str], Meta(min_length=1)]] | None = None
    categories: list[_Category] = []
    tasks: list[_Category] = []
    """The categories, in the layout of June 2023."""


class Benchmark(NamedTuple):
    label: str
    shots: int
    baseline: float


def benchmark_name(label: str, shots: int) -> str:
    return f"{label}/{shots}-shot"


@dataclass(frozen=True)
class GauntletFile:
    weighting: Weighting
    baselines: Baselines
    categories: Mapping[str, list[Benchmark]]
    averages: Mapping[str, list[str]]
    """Plain means of categories."""


def yaml_section(path: Path, roots: tuple[str, ...]) -> tuple[Any, Locate]:
    """What stands under the first of `roots` that the file has."""
    document = read_yaml(path)
    root = next((key for key in roots if isinstance(document, dict) and key in document), None)
    if root is None:
        raise InputError(f"the file lacks the key `{roots[0]}`", at(path), "name one of llm-foundry's files, unedited")
    return document[root], lambda keys: locate_key(path, [root, *keys])


def _benchmarks(category: _Category, baselines: Baselines, locate: Locate, keys: list[str | int]) -> list[Benchmark]:
    made = []
    for index, one in enumerate(category.benchmarks):
        baseline = one.scorecard.random_baseline if one.scorecard else one.random_baseline
        if baseline is None and baselines != "ignore":
            place = locate([*keys, "benchmarks", index])
            raise InputError(f"the benchmark `{one.name}` lacks `random_baseline`", place, "add it")
        made.append(Benchmark(one.name, one.num_fewshot, 0.0 if baselines == "ignore" else baseline or 0.0))
    return made


def read_gauntlet(path: Path) -> GauntletFile:
    values, locate = yaml_section(path, GAUNTLET_ROOTS)
    file = convert(values, _File, "the gauntlet", locate)
    if file.rescale_accuracy and not file.subtract_random_baseline:
        fix = "set `subtract_random_baseline: true`, or `rescale_accuracy: false`"
        raise InputError("the gauntlet rescales without subtracting", locate(["rescale_accuracy"]), fix)
    if not file.equal_weighting:
        raise InputError("the weights are not stated", locate(["equal_weighting"]), "replace it with `weighting`")
    baselines: Baselines = "rescale" if file.rescale_accuracy else "subtract"
    baselines = baselines if file.subtract_random_baseline else "ignore"
    key, written = ("tasks", file.tasks) if file.tasks else ("categories", file.categories)
    categories = {one.name: _benchmarks(one, baselines, locate, [key, index]) for index, one in enumerate(written)}
    if not categories or len(categories) < len(written):
        raise InputError("the gauntlet needs `categories`, each of its own name", locate([key]), "correct the list")
    averages = file.averages or {"default_average": list(categories)}
    for name, members in averages.items():
        if name in categories:
            raise InputError(f"`{name}` is both an average and a category", locate(["averages", name]), "rename one")
        if unknown := [member for member in members if member not in categories]:
            message = f"the average `{name}` takes in `{unknown[0]}`, which is no category"
            raise InputError(message, locate(["averages", name]), suggest(unknown[0], categories))
    return GauntletFile(_WEIGHTINGS[file.weighting], baselines, categories, averages)
