"""Reads the demonstrations out of a stored prompt, as far as that can be done without guessing.

They are counted in two ways: by the template's fixed text, which every example repeats, and by the separators
between examples. Data can add to either count but never take from it. So one count proves that there are fewer than
declared, while it takes both, and data that is free of them, to prove that there are more.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalrepro.rules.options import OPTION, lettered_options, right_letter
from evalrepro.runs.run import TaskRun
from evalrepro.scoring.items import Item

Turn = tuple[str, str]
"""A role and its text."""

_ROLES = ("system", "user", "assistant")
_HEADERS = [
    *(
        {role: form.format(role) for role in _ROLES}
        for form in (
            "<|im_start|>{}",  # ChatML
            "<|start_header_id|>{}<|end_header_id|>",  # Llama 3
            "<|start_of_role|>{}<|end_of_role|>",  # Granite
            "<|{}|>",  # Phi, Zephyr
        )
    ),
    {"user": "<start_of_turn>user", "assistant": "<start_of_turn>model"},  # Gemma
    {"user": "<｜User｜>", "assistant": "<｜Assistant｜>"},  # DeepSeek
    {"user": "[INST]", "assistant": "[/INST]"},  # Llama 2, Mistral
]
_MARKUP = re.compile(r"<(?:\|\w+\|>|/?s>|end_of_turn>|｜[\w▁]+｜>|think>\s*</think>)")
_BREAK = "\0"


def _rendered_turns(prompt: str) -> list[Turn] | None:
    """The turns of a prompt that a well-known chat template rendered, for logs that hold no messages."""
    headers = next((headers for headers in _HEADERS if headers["user"] in prompt), None)
    if headers is None:
        return None
    prompt = prompt.replace(_BREAK, "")
    for role, header in headers.items():
        prompt = prompt.replace(header, _BREAK + role + _BREAK)
    parts = _MARKUP.sub("", prompt).split(_BREAK)
    return list(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))


_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_COMPUTED_LAYOUT = re.compile(r"\{%|\{#|\{\{-|-\}\}|\A\s*(?:def |lambda |<function )")
_ITEMS_FOR_CUE = 20
_OPENING = 12  # characters that show that a field is in the prompt, even if a filter changed the rest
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


@dataclass(slots=True)
class Count:
    """How many demonstrations one prompt holds."""

    at_most: int | None = None
    agreed: int | None = None
    """The count, if markers and separators give the same one. Data may have raised it."""
    by_markers: int | None = None


def _fixed_pieces(template: str | None) -> list[str] | None:
    """The text between a template's expressions. None if code decides the layout, or the template is unknown."""
    if template and template.isidentifier():  # the name of a column
        return []
    if not template or "{{" not in template or _COMPUTED_LAYOUT.search(template):
        return None
    if any("\\n" in expression or "\n" in expression for expression in _EXPRESSION.findall(template)):
        return None
    return _EXPRESSION.split(template.strip())


def _markers(pieces: list[str]) -> set[str]:
    """The pieces that can be told from data. Chat templates trim each turn, so the outer ones lose their spaces."""
    worded = [piece for piece in pieces if len(piece.strip()) > 1 and re.search(r"\w", piece)]
    if worded:
        worded[0] = worded[0].lstrip()
        worded[-1] = worded[-1].rstrip()
    return set(worded)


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
        pieces = self._common_cue(task) if pieces is None else pieces
        self._markers = {marker: sum(piece.count(marker) for piece in pieces) for marker in _markers(pieces)}
        self._own_separators = sum(map(self._separators, pieces))

    def _common_cue(self, task: TaskRun) -> list[str]:
        """The label with which all prompts end, such as `Answer:`."""
        texts = {self.examples(item).text.rstrip() for item in islice(task.items, _ITEMS_FOR_CUE) if item.prompt}
        last_lines = {text[len(text.rpartition("\n")[0].rstrip("\n")) :] for text in texts}
        return [line for line in last_lines if line.endswith(":") and len(texts) > 1 and len(last_lines) == 1]

    def _separators(self, text: str) -> int:
        return text.count(self._delimiter) if self._delimiter else 0

    def examples(self, item: Item) -> Examples:
        prompt = item.prompt or ""
        turns = [(message.role, message.content.strip()) for message in item.messages]
        if not turns and self._chat.used is not False:  # a plain template may spell out chat markup
            turns = _rendered_turns(prompt) or []
        if turns:
            examples = self._joined(turns)
            system = turns[0][1] if turns[0][0] == "system" else ""
        else:
            plain = self._chat.used is False or (self._chat.used is None and not prompt.startswith(("<", "[")))
            # In JSON text, line breaks are escaped.
            separated = plain or (self._chat.multiturn is False and not prompt.startswith("["))
            examples, system = Examples(prompt, separated and bool(self._delimiter), plain), ""
        for part in self._instructions:
            if examples.text.lstrip().startswith(part):
                examples.text = examples.text.lstrip()[len(part) :].lstrip()
            elif part not in system:
                examples.bare = False
        return examples

    def _joined(self, turns: list[Turn]) -> Examples:
        """The chat as a plain prompt. Each user turn starts an example, whether or not an answer came before it."""
        last_role, last_text = turns[-1]
        prefilled = last_role == "assistant" and bool(last_text)
        leads = {"user": self._delimiter or "\n\n", "assistant": " "}
        asked = turns[:-1] if last_role == "assistant" else turns
        text = "".join([leads[role] + text for role, text in asked if role in leads]).removeprefix(leads["user"])
        return Examples(text, bool(self._delimiter), not prefilled, prefilled)

    def count(self, examples: Examples) -> Count:
        counts = [examples.text.count(marker) // each - 1 for marker, each in self._markers.items()]
        low, high = min(counts, default=0), max(counts, default=0)
        if low < 0:  # the prompt was not made from this template
            return Count()
        markers_agree = len(counts) > 1 and low == high
        if not examples.separated:
            return Count(high or None, low if markers_agree else None, low if counts else None)
        separators = self._separators(examples.text) + examples.prefilled
        between = separators - self._own_separators * (low + 1)
        if not counts:
            return Count(separators, None if self._own_separators else separators)
        # Markers that no demonstration holds prove nothing: demonstrations may have a template of their own.
        at_most = min(high, separators) if high else max(between, 0)
        agrees = between >= low if markers_agree else between == low == high
        return Count(at_most, low if agrees else None, low)

    def data_could_add(self, items: Iterable[Item]) -> bool:
        """Whether data of this kind can pass for the start of another example, in both counts."""
        unseen = {marker.strip(" ") for marker in self._markers} or {self._delimiter}
        for item in items:
            texts = [*row_texts(item.row), *item.targets, *item.choices]
            unseen = {marker for marker in unseen if not any(marker in text for text in texts)}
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
        text, question = examples.text.rstrip(), (item.question or "").strip()
        if question and text.endswith(question):
            return question
        # Some tools store the bare input as the question, without its label and its options.
        fields = [question] if question else [f.strip() for f in row_texts(item.row) if f not in item.targets]
        if self.knows_template and item.row is not None and not question:
            used = (field for field in fields if self._delimiter in field and field[:_OPENING] in text)
            inner = self._own_separators + sum(map(self._separators, used))
            return self._delimiter.join(text.rsplit(self._delimiter, inner + 1)[-inner - 1 :]).strip()
        if not fields or max(fields, key=len) not in text:
            return None
        start = min(found for field in fields if (found := text.rfind(field)) >= 0)
        return text[max(text.rfind(self._delimiter, 0, start), 0) :].strip()

    def shown_answer(self, item: Item, examples: Examples, question: str) -> str | None:
        """The item's answer, if a demonstration is the same question followed by it."""
        text, breaks = examples.text, ("\n", self._delimiter)
        start = text.find(question)
        own = text.rfind(question)
        while 0 <= start < own:
            if start == 0 or text[:start].rstrip(" ").endswith(breaks):
                after = text[start + len(question) : own].lstrip()
                for answer in _answers(item):
                    if after.startswith(answer) and after[len(answer) :].lstrip(" ").startswith(breaks):
                        return answer
            start = text.find(question, start + 1)
        return None


def _answers(item: Item) -> list[str]:
    continuations = [item.continuations[index] for index in item.gold if index < len(item.continuations)]
    letters = [chr(ord("A") + index) for index in item.gold if index < 26]
    return [answer.strip() for answer in (*item.targets, *continuations, *letters) if answer.strip()]


def shown_reordered(item: Item, examples: Examples, question: str) -> str | None:
    """The right option, if a demonstration is the same question with its options in another order."""
    first = OPTION.search(question)
    stem, text = question[: first.start()].strip() if first else "", examples.text
    own = text.rfind(stem)
    if not stem or (start := text.find(stem)) == own:
        return None
    options = lettered_options(question)
    if not (right := right_letter(item, options)):
        return None
    cue = question[list(OPTION.finditer(question))[-1].end() :].strip()
    while start < own:
        after = text[start + len(stem) : own]
        shown = list(islice(OPTION.finditer(after), len(options)))
        letters = {found[2].strip(): found[1] for found in shown}
        if shown and not after[: shown[0].start()].strip() and letters.keys() == set(options.values()):
            answer = after[shown[-1].end() :].strip().removeprefix(cue).strip().partition("\n")[0]
            if re.match(rf"\W{{0,2}}{letters[options[right]]}(?!\w)", answer) or answer.strip() == options[right]:
                return options[right]
        start = text.find(stem, start + 1)
    return None
