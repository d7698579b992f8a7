"""lm-eval's GSM8K parsers, and its built-in filters as steps from an item's replies to its answers.

Where a filter changed between releases, each behaviour has a name of its own here.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from msgspec import Struct

from evalrepro.errors import InputError, suggest
from evalrepro.guards.patterns import Pattern, compile_pattern
from evalrepro.scoring.components import ComponentSpec
from evalrepro.scoring.items import Item
from evalrepro.scoring.numbers import NUMBER_WORDS, spelled_at
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.parsers.extract import INVALID, Normalizing, Regex, select_match
from evalrepro.scoring.reasoning import answer_start
from evalrepro.scoring.reducers.sampling import First, Majority

Row = Mapping[str, Any]

_GSM8K_IGNORED = (",", r"\$", "(?s).*#### ", r"\.$")
GSM8K_STRICT = r"#### (\-?[0-9\.\,]+)"


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Strict(Regex):
    """lm-eval's GSM8K `strict-match`, faults included: the first number after `#### `."""

    id = "strict@1"
    regex_pattern: str = GSM8K_STRICT
    regexes_to_ignore: tuple[str, ...] = _GSM8K_IGNORED
    ignore_case: bool = True


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Flexible(Strict):
    """lm-eval's GSM8K `flexible-extract`, faults included: the last thing that looks like a number."""

    id = "flexible@1"
    regex_pattern: str = "(-?[$0-9.,]{2,})|(-?[0-9]+)"
    group_select: int = -1


class Step(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One filter and its options, under lm-eval's names."""

    function: str
    regex_pattern: str = GSM8K_STRICT
    group_select: int = 0
    fallback: str = INVALID
    ignore_case: bool = False
    ignore_punctuation: bool = False
    regexes_to_ignore: tuple[str, ...] = ()
    mapping_dict: dict[str, str] = {}
    default_value: str = "None"
    k: int = 1
    regex_pattern_to_value: dict[str, str] = {}

    def apply(self, texts: list[str], row: Row) -> list[str]:
        if select := SELECTIONS.get(self.function):
            return select(self, texts)
        rewrite = REWRITES[self.function]
        return [rewrite(self, text, row) for text in texts]


def _find(pattern: Pattern, step: Step, text: str) -> str | None:
    found = select_match(pattern, step.group_select, text)
    return None if found is None else found[0]


def _regex(step: Step, text: str, row: Row) -> str:
    found = select_match(compile_pattern(step.regex_pattern), step.group_select, text)
    return step.fallback if found is None else found[0]


def _plain(step: Step, text: str) -> str:
    for source in step.regexes_to_ignore:
        text = compile_pattern(source).delete(text)
    text = text.lower() if step.ignore_case else text
    if step.ignore_punctuation:
        return "".join(char for char in text if unicodedata.category(char)[0] != "P")
    return text


_BBH_OPTION = re.compile(r"\([A-Z]\)([^\n^(]*)")


def _multi_choice(step: Step, text: str, row: Row) -> str:
    """The pattern's match; or else the letter of a choice whose text is there; or else a letter after a colon."""
    if found := _find(compile_pattern(step.regex_pattern), step, text):
        return found
    listed = _BBH_OPTION.findall(str(row.get("input"))) if step.function.startswith("bbh") else row.get("choices")
    choices = [_plain(step, str(choice).strip()) for choice in listed] if isinstance(listed, list) else []
    letters = [chr(ord("A") + index) for index in range(len(choices))]
    branches = list(map(re.escape, choices))
    if not step.function.endswith("_in_order"):
        branches.sort(key=len, reverse=True)
    if found := _find(compile_pattern("|".join(branches)), step, _plain(step, text)):
        letter = dict(zip(choices, letters, strict=True)).get(found)
        return f"({letter})" if letter else found
    found = _find(compile_pattern(rf":\s*({'|'.join(map(re.escape, letters))})"), step, text)
    return f"({found})" if found else step.fallback


def _mapped_match(step: Step, text: str, row: Row) -> str:
    """The value of the first pattern that fits what any of them found."""
    values = step.regex_pattern_to_value
    found = _find(compile_pattern("|".join(values)), step, _plain(step, text))
    fitting = (
        value for source, value in values.items() if found and _find(compile_pattern(source), step, _plain(step, found))
    )
    return next(fitting, step.fallback)


_NUMBER_WORD = re.compile(f"({'|'.join(sorted(NUMBER_WORDS, key=len, reverse=True))})")


def _number_or_words(step: Step, text: str, row: Row) -> str:
    if found := _find(compile_pattern(step.regex_pattern), step, text):
        return found
    # Its pattern finds "one" in "none", and a slip keeps six to nine from ending a number.
    text = re.sub(r"[a-z]+", lambda word: ".".join(_NUMBER_WORD.split(word[0])).strip("."), text.lower())
    text = re.sub(r"\b(?:six|seven|eight|nine)\b(?! +(?:hundred|thousand|[a-z]+illion))", "", text)
    values, end = [], 0
    for word in re.finditer(r"[A-Za-z]+", text):
        if word.start() >= end and (spelled := spelled_at(text, word.start())):
            values.append(abs(spelled.value or 0))
            end = spelled.end
    return str(values[step.group_select]) if -len(values) <= step.group_select < len(values) else step.fallback


def _sorted_words(step: Step, text: str, row: Row) -> str:
    """The words to sort, in the order of their last mention."""
    words = str(row.get("input")).partition("List:")[2].split()
    found = compile_pattern("|".join(rf"\b{re.escape(word)}\b" for word in words)).matches(text)
    return " ".join(reversed(dict.fromkeys(match[0] for match in reversed(found))))


_TAGGED_WORD = re.compile(r"\('[^']*', '([^']*)'\)")


def _tags(step: Step, text: str, row: Row) -> str:
    """lm-eval gives a list of part-of-speech tags; here spaces part them."""
    return " ".join(_TAGGED_WORD.findall(text) or [step.fallback])


_ENTITY_LABELS = {  # replaced in this order
    **{"person": "PER", "location": "LOC", "organization": "ORG", "counties": "LOC", "places": "LOC"},
    **{"people": "PER", "persons": "PER", "company": "ORG", "country": "LOC", "continent": "LOC"},
    **{"time": "DATE", "date": "DATE", "per": "PER", "loc": "LOC", "org": "ORG"},
}
_ENTITIES = re.compile(r"\b(PER|LOC|ORG|DATE):\s*([^$]+)")


def _entities(step: Step, text: str, row: Row) -> str:
    text = text.lower()
    for word, label in _ENTITY_LABELS.items():
        only_labels = step.function == "format_span"
        text = re.sub(rf"\b{word}\s*:", f"{label}:", text) if only_labels else text.replace(word, label)
    listed = _ENTITIES.findall(text.replace("$$", "$").rstrip("$").replace("\n", "$").strip())
    named = [(label.lower(), name.strip()) for label, names in listed for name in names.split(",")]
    return " $ ".join(f"{label}: {name}" for label, name in named if name.lower() != "none")


REWRITES: dict[str, Callable[[Step, str, Row], str]] = {
    "regex": _regex,
    "regex_pos": _tags,
    "multi_choice_regex": _multi_choice,
    "multi_choice_regex_in_order": _multi_choice,
    "bbh_multi_choice": _multi_choice,
    "bbh_multi_choice_in_order": _multi_choice,
    "bbh_map": _mapped_match,
    "bbh_number": _number_or_words,
    "bbh_word_sort": _sorted_words,
    "format_span": _entities,
    "format_span_anywhere": _entities,
    "remove_whitespace": lambda step, text, row: text.strip(),
    "remove_leading_whitespace": lambda step, text, row: text.lstrip(),
    "remove_leading_space": lambda step, text, row: text.removeprefix(" "),
    "lowercase": lambda step, text, row: text.lower(),
    "uppercase": lambda step, text, row: text.upper(),
    "map": lambda step, text, row: step.mapping_dict.get(text, step.default_value),
}
SELECTIONS: dict[str, Callable[[Step, list[str]], list[str]]] = {
    "take_first": lambda step, texts: texts[:1],
    "take_first_k": lambda step, texts: texts[: step.k],
    "majority_vote": lambda step, texts: [max(texts, key=Counter(texts).__getitem__)] if texts else [],
}


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Pipeline(Normalizing):
    """lm-eval's filters in turn. In a vote, as there, the text that stands for no answer can win."""

    id = "lm_eval_filters@1"
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for step in self.steps:
            if step.function not in REWRITES and step.function not in SELECTIONS:
                fix = suggest(step.function, [*REWRITES, *SELECTIONS])
                raise InputError(f"there is no filter `{step.function}`", fix=fix)
            for source in (step.regex_pattern, *step.regexes_to_ignore):
                compile_pattern(source)

    def selection(self) -> ComponentSpec | None:
        options: dict[str, Any] = {}
        for step in self.steps:
            if step.function == "take_first":
                return First().spec()
            if step.function == "majority_vote":
                return Majority(**options).spec()
            options = {"k": step.k} if step.function == "take_first_k" else options
        return None

    def takes_vote(self) -> bool:
        return any(step.function == "majority_vote" for step in self.steps)

    def without_selection(self) -> Parser:
        return replace(self, steps=tuple(step for step in self.steps if step.function not in SELECTIONS))

    @cached_property
    def failures(self) -> frozenset[str]:
        """The texts that stand for no answer at the end of the pipeline."""
        texts: list[str] = []
        for step in self.steps:
            if step.function in ("lowercase", "uppercase"):
                texts = step.apply(texts, {})
            elif step.function == "map":
                texts.append(step.default_value)
            elif "regex" in step.function or step.function.startswith("bbh"):
                texts.append(step.fallback)
        return frozenset(texts)

    @cached_property
    def _replies_read(self) -> int | None:
        """1 if the pipeline comes to keep only the first reply, so that the others need no filtering."""
        selection = next((step.function for step in self.steps if step.function in SELECTIONS), None)
        return 1 if selection == "take_first" else None

    def _run(self, texts: list[str], item: Item) -> list[Parsed]:
        for step in self.steps:
            texts = step.apply(texts, item.row or {})
        return [
            NoAnswer("the filters find no answer", self.normalize(text))
            if text in self.failures
            else self.answer(text, None)
            for text in texts
        ] or [NoAnswer("the filters leave no reply")]

    def parse(self, reply: str, item: Item) -> Parsed:
        answer = self._run([reply], item)[0]
        first = next((step for step in self.steps if step.function in REWRITES), None)
        if isinstance(answer, Answer) and first and first.function == "regex":
            found = select_match(compile_pattern(first.regex_pattern), first.group_select, reply)
            answer.span = found[1] if found else None
        return answer

    def answers(self, item: Item) -> list[Parsed]:
        texts = [reply.text or "" for reply in item.replies[: self._replies_read]]
        if self.after_reasoning:
            texts = [text[answer_start(text, item.prompt) :] for text in texts]
        return self._run(texts, item)
