"""Published data formats, each read into the columns that its copy on the hub has, or that its templates use."""

from __future__ import annotations

import csv
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, field, to_builtins

from evalrepro.contract.task import DataFormat
from evalrepro.errors import InputError, Location, at
from evalrepro.files.digests import canonical_json, digest_of_values
from evalrepro.files.jsonfile import read_json
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.files.text import find_line, iter_text_lines
from evalrepro.files.typed import Keys, convert

Values = dict[str, Any]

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


_ENTAILMENT = {"entailment": 0, "not_entailment": 1, "contradiction": 1, "neutral": 2}
_STORY_CLOZE = {
    "InputStoryid": "story_id",
    **{f"InputSentence{number}": f"input_sentence_{number}" for number in range(1, 5)},
    **{f"RandomFifthSentenceQuiz{number}": f"sentence_quiz{number}" for number in (1, 2)},
    "AnswerRightEnding": "answer_right_ending",
}
_MMLU_LETTERS = ("A", "B", "C", "D")


def _known_label(label: Any) -> int:
    if label in (None, "", -1, "-1"):
        raise ValueError("its label is hidden, as in a test split; use the validation split")
    return int(_ENTAILMENT.get(label, label))


def _superglue(row: Values) -> Values:
    """WSC's spans are flattened, and labels become the indices that templates use."""
    flat: Values = {key: value for key, value in row.items() if key != "target"} | row.get("target", {})
    return flat | {"label": _known_label(row.get("label"))}


def _story_cloze(row: Values) -> Values:
    renamed = {_STORY_CLOZE.get(key, key): value for key, value in row.items()}
    return renamed | {"answer_right_ending": int(renamed["answer_right_ending"])}


def _without_wikihow_marks(text: str) -> str:
    return re.sub(r"\[.*?\]", "", text.strip().replace(" [title]", ". ")).replace("  ", " ")


def _hellaswag(row: Values) -> Values:
    """PromptSource needs the label as text. `query`, `choices` and `gold` are lm-eval's."""
    gold = _known_label(row.get("label"))
    query = _without_wikihow_marks(f"{row['activity_label']}: {row['ctx_a']} {row['ctx_b'].capitalize()}")
    choices = list(map(_without_wikihow_marks, row["endings"]))
    return row | {"label": str(gold), "query": query, "choices": choices, "gold": gold}


def _arc(row: Values) -> Values:
    if not isinstance(question := row["question"], dict):
        return row
    choices = {key: [choice[key] for choice in question["choices"]] for key in ("text", "label")}
    return row | {"question": question["stem"], "choices": choices}


def _mmlu_rows(path: Path) -> Iterator[Row]:
    """The authors' CSV files have no header."""
    if path.suffix.lower() != ".csv":
        yield from iter_rows(path)
        return
    reader, line = csv.reader(iter_text_lines(path)), 1
    try:
        for cells in reader:
            if len(cells) == 6 and cells[5] in _MMLU_LETTERS:
                yield Row(line, {"question": cells[0], "choices": cells[1:5], "answer": _MMLU_LETTERS.index(cells[5])})
            elif any(cells) and [cell.lower() for cell in cells[-1:]] != ["answer"]:
                raise csv.Error("it is not a question, four choices and the letter of the `answer`")
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"the row is not MMLU's: {error}", at(path, line), "correct the row") from None


def _bigbench(row: Values, shuffled: bool = False) -> Values:
    scores = row.get("target_scores")
    if not scores:
        return row
    if not set(scores.values()) <= {0, 1}:
        raise ValueError("its `target_scores` give partial credit, which accuracy cannot")
    choices = list(scores)
    if shuffled:
        choices.sort(key=lambda choice: hashlib.sha256(canonical_json([row["input"], choice])).digest())
    return row | {"choices": choices, "gold": [index for index, choice in enumerate(choices) if scores[choice]]}


def _stripped(row: Values) -> Values:
    return {key: value.strip() if isinstance(value, str) else value for key, value in row.items()}


def digest_of_rows(path: Path) -> str:
    return digest_of_values(row.values for row in iter_rows(path))


def _digest_of_mmlu(path: Path) -> str:
    return digest_of_values(row.values for row in _mmlu_rows(path))


@dataclass(frozen=True)
class Format:
    convert: Callable[[Values], Values] = dict
    read: Callable[[Path], Iterator[Row]] = iter_rows
    digest: Callable[[Path], str] = digest_of_rows
    """Formats that read one file share this, as a lock holds one digest for each path."""


FORMATS: dict[DataFormat, Format] = {
    "table": Format(),
    "arc": Format(_arc),
    "bigbench": Format(_bigbench, bigbench_examples, digest_of_bigbench),
    "bigbench_shuffled": Format(lambda row: _bigbench(row, shuffled=True), bigbench_examples, digest_of_bigbench),
    "gauntlet": Format(_stripped),
    "hellaswag": Format(_hellaswag),
    "mmlu": Format(read=_mmlu_rows, digest=_digest_of_mmlu),
    "story_cloze": Format(_story_cloze),
    "superglue": Format(_superglue),
    "superni": Format(read=superni_instances, digest=digest_of_superni),
    "superni_examples": Format(read=superni_examples, digest=digest_of_superni),
}
