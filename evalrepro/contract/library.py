"""A library of soft prompts: what it is made from, and the record that lies beside its tensors."""

from __future__ import annotations

from typing import Annotated, Any

from msgspec import Meta, Struct

from evalrepro.contract.model import Model
from evalrepro.contract.softprompts import Position
from evalrepro.contract.spec import Spec
from evalrepro.contract.task import TaskGeneration

RECORD = "library.json"
PROMPTS = "prompts.safetensors"
"""By source task: its soft prompt, of the shape (length, the model's width)."""
KEYS = "keys.safetensors"
"""By source task: its embedded instances, of the shape (keys, the encoder's width)."""

Positive = Annotated[int, Meta(ge=1)]


class Tuning(Spec, frozen=True):
    length: Positive = 100
    position: Position = "after"
    instances: Positive = 5000
    """The most that a source's prompt is tuned on."""
    epochs: Positive = 1
    batch_size: Positive = 8
    learning_rate: Annotated[float, Meta(gt=0)] = 0.3
    seed: int = 0


class Recipe(Spec, frozen=True, kw_only=True):
    """A library is up to date while the id of this stays the same."""

    incidental = frozenset({"datasets"})

    model: Model
    encoder: Model
    tuning: Tuning
    keys: int
    """How many instances of each source are embedded."""
    sources: dict[str, TaskGeneration]
    datasets: dict[str, str]
    """For each source, the data set behind it."""


class TunedSource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    answer_format: str
    instances: int
    steps: int
    first_loss: float
    last_loss: float
    """The means over the first and the last tenth of the steps, in nats for each answer token."""


class LibraryRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`library.json`. It is written after the tensors, so a folder without it is unfinished."""

    format: int
    digests: dict[str, str]
    """Of the two files of tensors, by name."""
    tuned: dict[str, TunedSource]
    recipe: Recipe
    runtime: dict[str, Any] = {}
