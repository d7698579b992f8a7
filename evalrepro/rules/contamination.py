"""The rule about evaluation items that a model was trained on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evalrepro.contract.task import Placement
from evalrepro.errors import InputError, at
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import inside, iter_lines
from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import listed, quoted
from evalrepro.names import fold_name
from evalrepro.rules.cases import Cases, sample_size, title
from evalrepro.rules.demonstrations import row_texts
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import ScoredRun
from evalrepro.scoring.items import Item

_FIX = "report the overlap beside the score, or evaluate on items from another source"
_WORD = re.compile(r"\w+")
_FEWEST_WORDS = 5
_BOILERPLATE_FROM = 10
_PLAIN_TEXT = {".txt", ".md"}

_Holder = tuple[int, str]
"""A task's position and an item's id."""


@rule("training-overlap", Severity.WARNING, thresholds={"words": 13, "sample": 20_000})
def training_overlap(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The evaluation prompts share a source, or text, with a model's declared training data.

    The model's `training_data.sources` are compared with each task's name, its data's name, and its own and its rows'
    `source`.
    Its `training_data.files`, relative to the project, are searched for any run of `words` words from a
    `sample` of the items; a shorter text, of five words or more, must match a whole field. Text that
    many items share, such as an instruction, is left out. Without a declaration the rule is not checked.
    """
    run = scored.run
    training = run.contract.generation.model.training_data if run.contract else None
    if training is None or not (training.sources or training.files):
        yield Skipped("no training data is declared for the model")
        return
    tasks = scored.tasks()
    sources = {fold_name(source, punctuation=True): source for source in training.sources}
    for task in tasks if sources else ():
        scoring = run.contract.scoring.tasks.get(task.name) if run.contract else None
        yield from _shared_sources(task, scoring.placement if scoring else None, sources)
    if training.files and tasks:
        length, sample = max(int(thresholds["words"]), 1), sample_size(scored, thresholds)
        yield from _shared_text(tasks, run.root, training.files, length, sample)


def _shared_sources(task: TaskRun, placement: Placement | None, sources: dict[str, str]) -> Iterator[Seen]:
    data = task.setup.data.name or ""
    # `GAIR/lima`, `lima` and `data/lima.jsonl` name one source.
    aliases = sources | {fold_name(source.rpartition("/")[2], punctuation=True): source for source in sources.values()}
    own = placement.source if placement and not placement.level else ""  # at a level, `split-leak` speaks
    for name in filter(None, (task.name, data, Path(data).stem, own, own.rpartition("/")[2])):
        if source := aliases.get(fold_name(name, punctuation=True)):
            message = f"{title(task)}: the data comes from `{source}`, on which the model was trained"
            yield Seen(message, _FIX, task.config, task.name)
            return
    cases, shared = Cases(task), set()
    for item in task.items:
        origin = (item.row or {}).get("source")
        if isinstance(origin, str) and (source := aliases.get(fold_name(origin, punctuation=True))):
            cases.add(item, f"its `source` is {quoted(origin)}")
            shared.add(source)
    if cases:
        message = f"{title(task)}: {cases} come from {listed(sorted(shared))}, on which the model was trained"
        yield cases.seen(message, _FIX)


def _phrases(text: str, length: int) -> Iterator[str]:
    words = _WORD.findall(text.casefold())
    if len(words) >= _FEWEST_WORDS:
        yield from (" ".join(words[start : start + length]) for start in range(max(len(words) - length, 0) + 1))


def _asked(item: Item) -> list[str]:
    """The item's own texts in its prompt, without the template's words."""
    prompt = item.prompt or ""
    return [text for text in row_texts(item.row) if text.strip() in prompt] or [item.question or prompt]


def _training_texts(path: Path) -> Iterator[tuple[int | None, str]]:
    if path.suffix.lower() in _PLAIN_TEXT:
        yield from ((line, text.decode(errors="replace")) for line, text in iter_lines(path))
    else:
        yield from ((row.line, text) for row in iter_rows(path) for text in row_texts(row.values))


def _index(tasks: list[TaskRun], length: int, sample: int) -> dict[int, list[_Holder]]:
    """The items that hold each phrase. By hash, as the phrases take many times the text's memory."""
    holders: dict[int, list[_Holder]] = {}
    for position, task in enumerate(tasks):
        for item in islice(task.items, sample):
            for phrase in {hash(phrase) for text in _asked(item) for phrase in _phrases(text, length)}:
                holders.setdefault(phrase, []).append((position, item.id))
    return {phrase: holding for phrase, holding in holders.items() if len(holding) < _BOILERPLATE_FROM}


def _shared_text(
    tasks: list[TaskRun], root: Path | None, files: tuple[str, ...], length: int, sample: int
) -> Iterator[Seen | Skipped]:
    holders = _index(tasks, length, sample)
    found: dict[_Holder, str] = {}
    for file in files:
        try:
            if root is None or not (path := inside(root, file)).is_file():
                yield Skipped(f"the training file {file} is not at hand")
                continue
            phrases = ((line, words) for line, text in _training_texts(path) for words in _phrases(text, length))
            for line, words in phrases:
                for holder in holders.pop(hash(words), ()):
                    if holder not in found:
                        found[holder] = f"{quoted(words, 120)} is also in {at(path, line)}"
        except InputError as error:
            yield Skipped(f"the training file {file} cannot be read: {error.message}")
    for position in sorted({position for position, _ in found}):
        task = tasks[position]
        cases = Cases(task, sample)
        for item in islice(task.items, sample):
            if (position, item.id) in found:
                cases.add(item, found[position, item.id])
        yield cases.seen(f"{title(task)}: {cases} share text with the model's training data", _FIX)
