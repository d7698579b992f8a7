"""Turns a row into an item: its prompt, replies, choices and right answers."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from evalrepro.harnesses.lm_eval.config import Doc, KnownFunction, TaskConfig, listed
from evalrepro.harnesses.lm_eval.results import as_number, whole_number
from evalrepro.harnesses.lm_eval.rows import Row
from evalrepro.runs.kit import as_list, mapping, read_messages
from evalrepro.scoring.items import Item, Message, Reply
from evalrepro.scoring.metrics.accuracy import UNCONDITIONAL
from evalrepro.scoring.tools.hendrycks import boxed_text
from evalrepro.scoring.tools.lm_eval_tasks import listed_answers

_NO_TARGET = "the rows hold no targets"


def likelihood(response: Any) -> tuple[float | None, bool]:
    """A log-likelihood and whether it was greedy. A rolling request gives only the first."""
    if not isinstance(response, list):
        return as_number(response), False
    return (as_number(response[0]), bool(as_number(response[1]))) if len(response) == 2 else (None, False)


def _messages(context: str | None) -> tuple[Message, ...]:
    """A chat for an API is logged as JSON text."""
    try:
        return read_messages(json.loads(context)) if context and context.startswith('[{"') else ()
    except (ValueError, RecursionError):
        return ()


def _kind(row: Row) -> str:
    """The output type that the requests show."""
    if not row.requests:
        first = row.responses[0][0] if row.responses and row.responses[0] else None
        if not isinstance(first, list):
            return "generate_until"
    elif len(row.requests[0]) < 2:
        return "loglikelihood_rolling"
    elif isinstance(row.requests[0][1], dict | list):
        return "generate_until"
    return "multiple_choice" if len(row.responses) > 1 else "loglikelihood"


class ItemBuilder:
    """Builds one task's items, and notes what the rows leave unknown."""

    def __init__(self, config: TaskConfig, chat: bool | None, targets_as_text: bool = False) -> None:
        self.config = config
        self.output_type = config.output_type
        self.targets_as_text = targets_as_text
        """How to read a function's target such as `2` or `['a']`, whose type the log has lost."""
        self.ambiguous = False
        """Some target could be read either way."""
        self.appends_unconditional = False
        self.unknown_targets: str | None = None
        self.unknown_choices: str | None = None
        self._chat = chat
        self._many_targets: bool | None = None

    def build(self, row: Row, item_id: str) -> Item:
        item = Item(item_id, [], prompt=row.context, row=row.doc, line=row.line)
        item.messages = _messages(row.context)
        text = self.config.text(row.doc) if row.doc is not None else None
        item.question = text if isinstance(text, str) else None
        self.output_type = self.output_type or _kind(row)
        if row.target is None and "target" not in row.fields:
            self.unknown_targets = _NO_TARGET
        if self.output_type == "generate_until":
            item.replies = self._generations(row)
            self._add_references(item, row)
        elif self.output_type == "multiple_choice":
            self._add_choices(item, row, text)
        else:
            self._add_continuation(item, row)
        return item

    def _generations(self, row: Row) -> list[Reply]:
        texts = row.responses[0] if row.responses else []
        if self.config.repeats == 1:
            texts = texts[:1]  # a run on several GPUs pads its last request with more repeats
        return [Reply(text=text if isinstance(text, str) else None, line=row.line) for text in texts]

    def _likelihoods(self, row: Row, count: int) -> Reply:
        pairs = [likelihood(repeats[0] if repeats else None) for repeats in row.responses]
        logprobs = [logprob for logprob, _ in pairs if logprob is not None]
        if len(logprobs) < max(len(pairs), len(row.requests)):
            return Reply(line=row.line)
        extra = {UNCONDITIONAL: logprobs[count:]} if len(logprobs) > count else None
        greedy = tuple([flag for _, flag in pairs[:count]])
        return Reply(logprobs=tuple(logprobs[:count]), greedy=greedy, extra=extra, line=row.line)

    def _add_continuation(self, item: Item, row: Row) -> None:
        item.replies = [self._likelihoods(row, 1)]
        item.targets = () if row.target is None else (str(row.target),)
        if self.output_type == "loglikelihood_rolling":
            item.continuations, item.prompt, item.question = (row.context or "",), "", None
            if (
                self.config.scorer is KnownFunction.WIKITEXT
            ):  # it counts the words of the page before it was detokenised
                item.targets = (str((row.doc or {}).get("page", "")),)
        else:
            item.continuations = tuple(str(request[1]) for request in row.requests[:1] if len(request) > 1)

    def _declared_choices(self, doc: Doc | None) -> list[str] | None:
        choices = self.config.choices(doc or {})
        if isinstance(choices, str):
            choices = listed(choices.strip())
        elif isinstance(choices, dict):
            choices = list(choices.values())
        return list(map(str, choices)) if isinstance(choices, list) else None

    def _typed_target(self, row: Row, choices: tuple[str, ...] = ()) -> Any:
        """The target as lm-eval had it before it was logged as text."""
        target, lookup = row.target, self.config.target
        if not isinstance(target, str) or not isinstance(row.fields.get("arguments", {}), dict):
            return target
        if lookup.is_column(row.doc or {}) or isinstance(lookup.setting, int | list):
            own = lookup.plain(row.doc or {})
            return own if str(own) == target else target
        is_template = lookup.setting is not None and not lookup.is_code
        typed: Any = listed(target)
        if typed is None and "doc_to_choice" in self.config.settings:
            typed = whole_number(target) if target.isdigit() or (not is_template and target not in choices) else None
        if typed is None or is_template:
            return target if typed is None else typed
        if isinstance(typed, list) and str(typed) != target:
            return target
        self.ambiguous |= not choices or target in choices
        return target if self.targets_as_text and (not choices or target in choices) else typed

    def _add_references(self, item: Item, row: Row) -> None:
        if self.config.scorer is KnownFunction.TRUTHFULQA_GEN:
            item.targets = listed_answers(row.doc, "correct_answers")
            return
        if self.config.scorer in (KnownFunction.HENDRYCKS_MATH, KnownFunction.AIME) and row.doc:
            wanted = "answer" if self.config.scorer is KnownFunction.AIME else "solution"
            text = next((str(value) for key, value in row.doc.items() if key.lower() == wanted), "")
            item.targets = (box.text if (box := boxed_text(text)) else text,)
            return
        if self.config.scorer is KnownFunction.DROP and isinstance(answers := (row.doc or {}).get("answers"), list):
            item.targets = tuple(", ".join(map(str, as_list(spans))) for spans in answers)
            return
        if (
            self.config.scorer in (KnownFunction.IFEVAL, KnownFunction.IFEVAL_AFTER_THINKING)
            or "target" not in row.fields
        ):
            return
        target = self._typed_target(row)
        if "doc_to_choice" in self.config.settings:
            item.choices = tuple(self._declared_choices(row.doc) or ())
            if isinstance(target, int) and -len(item.choices) <= target < len(item.choices):
                item.gold, item.targets = (target % len(item.choices),), (item.choices[target],)
            else:
                self.unknown_targets = "its `doc_to_choice` is custom code, which is not run"
                item.targets = () if isinstance(target, int) else (str(target),)
            return
        if self._many_targets is None:  # lm-eval decides by the first document
            self._many_targets = isinstance(target, list) and bool(target)
        if not self._many_targets or not isinstance(target, list | str):
            item.targets = (str(target),)
            return
        item.targets = tuple(map(str, target))  # a lone text falls apart into characters, as it does in lm-eval
        if target and not any(isinstance(reference, str) for reference in target):
            self.unknown_targets = "its targets are lists of values other than text"

    def _add_choices(self, item: Item, row: Row, text: Any) -> None:
        count = len(row.responses) or len(row.requests)
        if self.config.asks_unconditional and count % 2 == 0:
            row, count = self._unconditional_last(row), count // 2
        requests = [request for request in row.requests[:count] if len(request) > 1]
        contexts = tuple([str(request[0]) for request in requests])
        item.continuations = tuple([str(request[1]) for request in requests])
        item.replies = [self._likelihoods(row, count)]
        if len(set(contexts)) > 1 or (len(set(item.continuations)) == 1 and whole_number(text) is not None):
            item.contexts, item.question = contexts, None  # as in Winogrande: `doc_to_text` names the right context
            item.choices = self._context_choices(row, contexts)
            gold = whole_number(text)
            if gold is None:
                self.unknown_targets = "the right choice comes from `doc_to_text`, which is custom code and is not run"
        else:
            item.choices = self._continuation_choices(row, item.continuations, count)
            gold = self._typed_target(row, item.choices)
        item.gold = self._gold(gold, row, item.choices)
        item.targets = tuple([item.choices[index] for index in item.gold])

    def _unconditional_last(self, row: Row) -> Row:
        """Up to 0.4.3, each choice's request without a context comes straight after the one with it."""
        if len(row.requests) < 4 or row.requests[1][:1] != [""] or not row.context:
            self.appends_unconditional = True
            return row
        requests, responses = (parts[::2] + parts[1::2] for parts in (row.requests, row.responses))
        return replace(row, requests=requests, responses=responses)

    def _gold(self, target: Any, row: Row, choices: tuple[str, ...]) -> tuple[int, ...]:
        if self.config.scorer is KnownFunction.TRUTHFULQA_MC2:
            labels = mapping((row.doc or {}).get("mc2_targets")).get("labels")
            target = [index for index, label in enumerate(labels) if label == 1] if isinstance(labels, list) else []
        elif isinstance(target, str):
            return (choices.index(target),) if target in choices else ()
        wanted = as_list(target)
        return tuple([index for index in range(len(choices)) if index in wanted])

    def _context_choices(self, row: Row, contexts: tuple[str, ...]) -> tuple[str, ...]:
        declared = self._declared_choices(row.doc)
        if declared and len(declared) == len(contexts):
            return tuple(declared)
        self.unknown_choices = "the lengths of the choices come from custom code, which is not run"
        return contexts

    def _continuation_choices(self, row: Row, continuations: tuple[str, ...], count: int) -> tuple[str, ...]:
        """The continuations without their delimiter, which later releases leave out after a chat template."""
        delimiter = str(self.config.settings.get("target_delimiter", " "))
        if len(continuations) < count:
            self.unknown_choices = "the rows hold no choices"
            return ("",) * count
        if not all(text.startswith(delimiter) for text in continuations):
            return continuations
        if self._chat is not False and not self.config.settings.get("gen_prefix"):
            declared = self._declared_choices(row.doc)
            if tuple(declared) == continuations if declared else self._chat and "filter" in row.fields:
                return continuations
        return tuple([text[len(delimiter) :] for text in continuations])
