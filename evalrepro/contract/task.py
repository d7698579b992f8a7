"""A task's two halves: what the model is asked, and how its replies are scored."""

from __future__ import annotations

from typing import Literal

from evalrepro.contract.spec import PinnedFile, Spec
from evalrepro.scoring.averages import Average
from evalrepro.scoring.components import ComponentSpec

OutputType = Literal["generate_until", "multiple_choice", "loglikelihood"]
Overflow = Literal["refuse", "drop_shots", "truncate"]
Sampler = Literal["per_item", "per_task", "first_n", "lm_eval", "gauntlet"]


class DataSource(Spec, frozen=True):
    file: PinnedFile
    """Its digest is of the rows, so encoding, line ends and key order play no part."""
    id_column: str | None = "id"
    """Where rows lack the default column, or it is None, an item's id is its row's index."""
    cluster_column: str | None = None


class Prompt(Spec, frozen=True):
    text: str
    target: str | None = None
    choices: str | tuple[str, ...] | None = None
    description: str = ""
    target_delimiter: str = " "
    fewshot_delimiter: str = "\n\n"


class Shots(Spec, frozen=True):
    """With a count of 0 everything else is at its default, since it has no meaning."""

    count: int = 0
    sampler: Sampler = "per_item"
    seed: int = 1234
    pool: DataSource | None = None
    """None where demonstrations come from the task's own rows."""


class Decoding(Spec, frozen=True):
    """At temperature 0 decoding is greedy, and the other sampling settings are at their defaults."""

    max_tokens: int = 256
    stops: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    repeats: int = 1
    seed: int = 0


class TaskGeneration(Spec, frozen=True):
    output_type: OutputType
    data: DataSource
    prompt: Prompt
    shots: Shots = Shots()
    decoding: Decoding = Decoding()
    limit: int | None = None
    overflow: Overflow = "refuse"


class Measure(Spec, frozen=True):
    metric: ComponentSpec
    reducer: ComponentSpec | None = None
    """Over repeats; the mean if None."""


class TaskScoring(Spec, frozen=True):
    """Every measure is taken under every parser. A likelihood task has no parsers."""

    measures: dict[str, Measure]
    parsers: dict[str, ComponentSpec] = {}
    version: str = "1"
    slices: tuple[str, ...] = ()
    """Columns of the source rows. Each of their values gets scores of its own, as the split `column=value`."""


class NamedAverage(Spec, frozen=True):
    """An average of the experiment, which later ones may take in by name."""

    name: str
    metric: str
    average: Average
    parser: str | None = None
    waiver: str | None = None
    """The reason for which it may mix metric families."""
