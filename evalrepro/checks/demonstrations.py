"""Reads the demonstrations out of a stored prompt, as far as that can be done without guessing.

Two witnesses count them: the template's fixed text, which every example repeats, and the separators between
examples. Data can add to either count but never take from it. So one witness proves that there are fewer than
declared, while it takes both, and data that is free of them, to prove that there are more.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalrepro.checks.chat_turns import split_turns
from evalrepro.runs.run import TaskRun
from evalrepro.scoring.items import Item

_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_COMPUTED_LAYOUT = re.compile(r"\{%|\{#|\{\{-|-\}\}|\A\s*(?:def |lambda |<function )")
_ITEMS_FOR_CUE = 20
# Any other setting may give the demonstrations, or the whole prompt, a form that the template does not show.
_HARMLESS_LAYOUT = {"gen_prefix", "fewshot.doc_to_target", "fewshot.doc_to_choice", "fewshot.fewshot_delimiter"}


def row_texts(value: Any) -> Iterator[str]:
    """Every text in a source row, however deeply it is nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from row_texts(part)


@dataclass(slots=True)
class Examples:
    """A prompt's demonstrations and question, without instructions or chat markup."""

    text: str
    separated: bool = True
    """The few-shot delimiter stands after each demonstration. Unknown chat markup may have taken its place."""
    bare: bool = True
    """Nothing else is left in `text`."""
    prefilled: bool = False
    """The model's turn was begun for it, perhaps with the question itself."""


@dataclass(frozen=True)
class Count:
    """What the witnesses say of one prompt. Each may be too high."""

    by_markers: list[int]
    by_separators: int | None

    @property
    def at_most(self) -> int | None:
        # Demonstrations may have a template of their own, so a marker that none of them holds proves nothing.
        bounds = [max(self.by_markers, default=0) or None, self.by_separators]
        return min((bound for bound in bounds if bound is not None), default=None)

    @property
    def agreed(self) -> int | None:
        """The count, if the witnesses give the same one."""
        counts, separators = set(self.by_markers), self.by_separators
        if len(self.by_markers) < 2 and separators is not None:
            counts.add(separators)
        if len(counts) != 1 or (separators is None and len(self.by_markers) < 2):
            return None
        [count] = counts
        return count if separators is None or count <= separators else None


def _fixed_pieces(template: str | None) -> list[str] | None:
    """The text between a template's expressions. None if code decides the layout, or the template is unknown."""
    if template and template.isidentifier():  # the name of a column
        return []
    if not template or "{{" not in template or _COMPUTED_LAYOUT.search(template):
        return None
    if any("\\n" in expression or "\n" in expression for expression in _EXPRESSION.findall(template)):
        return None
    return _EXPRESSION.split(template.strip())


class PromptReader:
    """Reads the prompts of one task."""

    def __init__(self, task: TaskRun) -> None:
        prompt, self._chat = task.setup.prompt, task.setup.chat
        layout = prompt.layout or {}
        self._delimiter: str = layout.get("fewshot.fewshot_delimiter", prompt.fewshot_delimiter) or ""
        self._instructions = [text.strip() for text in (self._chat.system_prompt, prompt.description) if text]
        self._written = (prompt.description or "") + (prompt.template or "")
        pieces = _fixed_pieces(prompt.template) if layout.keys() <= _HARMLESS_LAYOUT else None
        self.knows_template = pieces is not None
        self._fixed = "\0".join(pieces if pieces is not None else self._common_cue(task))
        markers = {piece for piece in self._fixed.split("\0") if len(piece.strip()) > 1 and re.search(r"\w", piece)}
        self._markers = {marker: self._fixed.count(marker) for marker in markers}
        self._own_separators = self._separators(self._fixed)

    def _common_cue(self, task: TaskRun) -> list[str]:
        """The label with which all prompts end, such as `Answer:`."""
        texts = {self.examples(item.prompt).text.rstrip() for item in islice(task.items, _ITEMS_FOR_CUE) if item.prompt}
        last_lines = {text[len(text.rpartition("\n")[0].rstrip("\n")) :] for text in texts}
        return [line for line in last_lines if line.endswith(":") and len(texts) > 1 and len(last_lines) == 1]

    def _separators(self, text: str) -> int:
        return text.count(self._delimiter) if self._delimiter else 0

    def examples(self, prompt: str) -> Examples:
        turns = split_turns(prompt) if self._chat.used is not False else None
        if turns is None:
            separated = bool(self._delimiter) and not (self._chat.used and self._chat.multiturn is not False)
            examples = Examples(prompt, separated, bare=not self._chat.used)
            instructions = self._instructions
        else:
            prefilled = turns[-1].role == "assistant" and bool(turns.pop().text)
            # Each user turn starts an example, whether or not an answer came before it.
            leads = {"user": self._delimiter or "\n\n", "assistant": " "}
            text = "".join(leads[turn.role] + turn.text for turn in turns if turn.role in leads)
            text = text.removeprefix(leads["user"])
            examples = Examples(text, bool(self._delimiter), not prefilled, prefilled)
            instructions = [part for part in self._instructions if part not in turns[0].text or turns[0].role == "user"]
        for part in instructions:
            if examples.text.lstrip().startswith(part):
                examples.text = examples.text.lstrip()[len(part) :].lstrip()
            else:
                examples.bare = False
        return examples

    def count(self, examples: Examples) -> Count:
        text = examples.text
        by_markers = [text.count(marker) // each - 1 for marker, each in self._markers.items()]
        if not examples.separated:
            return Count(by_markers, None)
        separators = self._separators(text) + examples.prefilled
        # Each example holds the template's own separators, unless demonstrations have a template of their own.
        alike = min(by_markers) + 1 if by_markers else 1
        return Count(by_markers, max(separators - self._own_separators * max(alike, 1), 0))

    def data_could_add(self, items: Iterable[Item]) -> bool:
        """Whether data of this kind can pass for the start of another example, to every witness."""
        unseen = {marker.strip(" ") for marker in self._markers} or {self._delimiter}
        for item in items:
            texts = [*row_texts(item.row), *item.targets, *item.choices]
            unseen = {witness for witness in unseen if not any(witness in text for text in texts)}
            if item.row is None or not unseen:
                return True
        return False

    def written_examples(self) -> int:
        """How many examples the description and the template could hold themselves."""
        labels = re.findall(r"(?:^|\n|\\n)(\w[\w ]{0,20}:)", self._written)
        by_label = max((self._written.count(label) - 1 for label in set(labels)), default=0)
        by_separator = self._separators(self._written.replace("\\n", "\n"))
        return max(by_label, by_separator if by_separator > 2 else 0)

    def own_text(self, item: Item, examples: Examples) -> str | None:
        """The whole of the item's own question, or None if it is unclear where that begins."""
        if item.contexts or examples.prefilled or not examples.separated:
            return None
        if item.question:
            return item.question.strip()
        text = examples.text.rstrip()
        fields = [field.strip() for field in row_texts(item.row) if field not in item.targets]
        if self.knows_template and fields:
            inner = self._own_separators + sum(
                self._separators(f) for f in fields if self._delimiter in f and f in text
            )
            return self._delimiter.join(text.rsplit(self._delimiter, inner + 1)[-inner - 1 :]).strip()
        if not fields or max(fields, key=len) not in text:
            return None
        start = min(found for field in fields if (found := text.rfind(field)) >= 0)
        return text[max(text.rfind(self._delimiter, 0, start), 0) :].strip()

    def shown_answer(self, item: Item, examples: Examples, question: str) -> str | None:
        """The item's answer, if a demonstration is the same question followed by it."""
        text = examples.text
        own, start = text.rfind(question), text.find(question)
        while 0 <= start < own:
            if start == 0 or text[:start].rstrip(" ").endswith(("\n", self._delimiter)):
                for answer in _answers(item):
                    after = text[start + len(question) : own].lstrip()
                    if after.startswith(answer) and after[len(answer) :].lstrip(" ").startswith(
                        ("\n", self._delimiter)
                    ):
                        return answer
            start = text.find(question, start + 1)
        return None


def _answers(item: Item) -> list[str]:
    continuations = [item.continuations[index] for index in item.gold if index < len(item.continuations)]
    return [answer.strip() for answer in (*item.targets, *continuations) if answer.strip()]
