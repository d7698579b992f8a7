"""Task files that are one JSON document: Super-NaturalInstructions' and BIG-bench's."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

from msgspec import Meta, Struct, field, to_builtins

from evalrepro.errors import Location, at
from evalrepro.files.digests import digest_of_values
from evalrepro.files.jsonfile import read_json
from evalrepro.files.tabular import Row
from evalrepro.files.text import find_line
from evalrepro.files.typed import Keys, convert

T = TypeVar("T")
Texts = Annotated[list[str], Meta(min_length=1)]


def _read(path: Path, kind: type[T], what: str) -> T:
    def locate(keys: Keys) -> Location:
        return at(path, find_line(path, *(f'"{key}"' for key in keys[:1])))

    return convert(read_json(path), kind, what, locate)


class SuperNiExample(Struct):
    input: str
    output: str


class SuperNiInstance(Struct, omit_defaults=True):
    input: str
    output: Texts
    id: str | None = None


class SuperNiTask(Struct):
    definition: Texts | str = field(name="Definition")
    categories: Texts = field(name="Categories")
    examples: list[SuperNiExample] = field(name="Positive Examples")
    instances: Annotated[list[SuperNiInstance], Meta(min_length=1)] = field(name="Instances")


def read_superni(path: Path) -> SuperNiTask:
    return _read(path, SuperNiTask, "the Super-NaturalInstructions task")


def superni_instances(path: Path) -> Iterator[Row]:
    return (Row(number, row) for number, row in enumerate(to_builtins(read_superni(path).instances), 1))


def superni_examples(path: Path) -> Iterator[Row]:
    return (Row(number, row) for number, row in enumerate(to_builtins(read_superni(path).examples), 1))


def digest_of_superni(path: Path) -> str:
    task = read_superni(path)
    return digest_of_values([task.examples, task.instances])


class BigBenchExample(Struct, omit_defaults=True):
    input: str
    target: str | list[str] | None = None
    target_scores: dict[str, float] | None = None


class BigBenchTask(Struct):
    """A task with subtasks has no examples of its own."""

    examples: list[BigBenchExample] = []
    preferred_score: str | None = None
    task_prefix: str = ""
    example_input_prefix: str = "\nQ: "
    example_output_prefix: str = "\nA: "
    choice_prefix: str = "\n  choice: "
    append_choices_to_input: bool = True
    few_shot_example_separator: str = "\n"
    stop_string: str | None = None
    output_regex: str | None = None


def read_bigbench(path: Path) -> BigBenchTask:
    return _read(path, BigBenchTask, "the BIG-bench task")


def bigbench_examples(path: Path) -> Iterator[Row]:
    return (Row(number, row) for number, row in enumerate(to_builtins(read_bigbench(path).examples), 1))


def digest_of_bigbench(path: Path) -> str:
    """The order of the choices is that of a mapping's keys, and counts."""
    return digest_of_values([example, list(example.target_scores or ())] for example in read_bigbench(path).examples)
