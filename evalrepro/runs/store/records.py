"""The files of a run folder, and the records that describe them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct

from evalrepro.contract.contract import Generation, Judge, Scoring
from evalrepro.contract.spec import ID_RECIPE, Spec, identity, plain
from evalrepro.files.atomic import write_atomic
from evalrepro.files.jsonfile import pretty_json

OUTPUTS = "outputs.jsonl"
GENERATION = "generation.json"
ITEM_SCORES = "item_scores.jsonl"
SCORES = "scores.json"
SCORING = "scoring.json"
DECLARATION = "experiment.yaml"
PLOT = "plot.csv"
SOURCE = "source"
SOURCE_RECORD = "source.json"
BASELINE = "baseline"
JUDGE = "judge"
"""A judged run's two subfolders, each with outputs and a generation record of its own."""


class Judging(Spec, frozen=True):
    """What a judge's replies follow from: the judge, and the digests of the two sets of answers."""

    judge: Judge
    answers: str
    baseline: str


class Shard(Spec, frozen=True):
    index: int
    count: int

    def of(self, items: int) -> range:
        """The positions of this shard's share of a task's items."""
        return range(items * self.index // self.count, items * (self.index + 1) // self.count)


class GenerationRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`generation.json`. It is written after the outputs, so a folder without it is unfinished."""

    format: int
    generation_id: str
    id_recipe: int
    outputs_digest: str
    items: dict[str, int]
    """For each task, how many items it has."""
    available: dict[str, int] = {}
    """For each task that a limit cut short, how many items its data has."""
    errored: int = 0
    shard: Shard | None = None
    generation: Generation
    judging: Judging | None = None
    context_window: int | None = None
    runtime: dict[str, Any] = {}
    notes: dict[str, Any] = {}
    """What the back end recorded for each task."""
    shot_rows: dict[str, str] = {}
    """For each file of demonstrations, short digests of its rows, with which an edit can be pointed at."""

    @property
    def served_models(self) -> set[str]:
        """The models that a server's replies named. Merged shards may list each one's."""
        named = self.runtime.get("served_model")
        return {
            name for each in (named if isinstance(named, list) else [named]) if each for name in str(each).split(", ")
        }

    @property
    def id_holds(self) -> bool:
        return self.id_recipe == ID_RECIPE and self.generation_id == identity(self.judging or self.generation)


class ScoringRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`scoring.json`. It is written after the scores."""

    format: int
    scoring_id: str
    generation_id: str
    outputs_digest: str
    judgments_digest: str | None = None
    item_scores_digest: str
    scoring: Scoring
    columns: dict[str, dict[str, dict[str, Any]]] = {}
    """By task and item, the cells that scoring reads and the outputs do not hold, such as those of slices."""


def write_stored(path: Path, record: Struct) -> bool:
    """Write `record` without its defaults. Returns whether the file changed."""
    return write_atomic(path, pretty_json(plain(record)))
