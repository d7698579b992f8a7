"""Published data formats, each read into the columns that its copy on the hub has, or that its templates use."""

from __future__ import annotations

import csv
import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalrepro.contract.task import DataFormat
from evalrepro.errors import InputError, at
from evalrepro.files.digests import canonical_json, digest_of_values
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.files.text import iter_text_lines
from evalrepro.tasks import documents

Values = dict[str, Any]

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
    "bigbench": Format(_bigbench, documents.bigbench_examples, documents.digest_of_bigbench),
    "bigbench_shuffled": Format(
        lambda row: _bigbench(row, shuffled=True), documents.bigbench_examples, documents.digest_of_bigbench
    ),
    "gauntlet": Format(_stripped),
    "hellaswag": Format(_hellaswag),
    "mmlu": Format(read=_mmlu_rows, digest=_digest_of_mmlu),
    "story_cloze": Format(_story_cloze),
    "superglue": Format(_superglue),
    "superni": Format(read=documents.superni_instances, digest=documents.digest_of_superni),
    "superni_examples": Format(read=documents.superni_examples, digest=documents.digest_of_superni),
}
