"""A task's filter pipelines as parsers, in the form that each release gave them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from evalrepro.errors import InputError
from evalrepro.harnesses.lm_eval.results import Release
from evalrepro.runs.kit import mapping
from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.extract import Normalizing, Regex, WholeReply
from evalrepro.scoring.scorer import Extracted
from evalrepro.scoring.tools.lm_eval import REWRITES, SELECTIONS, Pipeline, Step

_BEHAVIOURS: dict[str, dict[Release, str]] = {  # each by the first release that has it
    "remove_whitespace": {
        (0,): "remove_leading_space",
        (0, 4, 4): "remove_leading_whitespace",
        (0, 4, 9): "remove_whitespace",
    },
    "multi_choice_regex": {(0,): "multi_choice_regex_in_order", (0, 4, 13): "multi_choice_regex"},
    "format_span": {(0,): "format_span_anywhere", (0, 4, 13): "format_span"},
}
_CHANGES = sorted({release for behaviours in _BEHAVIOURS.values() for release in behaviours}, reverse=True)


class UnknownFilterError(Exception):
    """The pipeline holds something that evalrepro has no equivalent for. Its text is the reason."""


def _step(entry: Any) -> Step:
    options = {key: value for key, value in mapping(entry).items() if value is not None}
    function = options.get("function")
    if not isinstance(function, str) or (function not in REWRITES and function not in SELECTIONS):
        raise UnknownFilterError("one of its filters is custom code, which is not run")
    if mapping(entry).get("fallback", "") is None and function != "regex_pos":
        options["fallback"] = "None"
    if function == "regex_pos":
        options = {"function": function, "fallback": _joined(options.get("fallback", ["invalid"]))}
    if function == "map":  # lm-eval compares a mapped number with the target as a number
        options["mapping_dict"] = {key: _as_text(to) for key, to in mapping(options.get("mapping_dict")).items()}
    for key in options.keys() & {"fallback", "default_value"}:
        options[key] = _as_text(options[key])
    try:
        return msgspec.convert(options, Step)
    except msgspec.ValidationError as error:
        raise UnknownFilterError(f"its `{function}` filter has options unlike lm-eval's own: {error}") from None


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _joined(answer: Any) -> str:
    return " ".join(map(str, answer)) if isinstance(answer, list) else str(answer)


def read_steps(entries: Any) -> list[Step]:
    if not isinstance(entries, list):
        raise UnknownFilterError("the config does not list its filters")
    steps = list(map(_step, entries))
    if any(step.function == "take_first" for step in steps[:-1]):
        raise UnknownFilterError("a filter follows `take_first`, and so works on single characters")
    return steps


_BBH_CLASSES = {
    "MapRegexFilter": ["bbh_map"],
    "NumberParseRegexFilter": ["bbh_number"],
    "WordSortFilter": ["bbh_word_sort"],
    "MultiChoiceRegexFilter": ["bbh_multi_choice", "bbh_multi_choice_in_order", "multi_choice_regex_in_order"],
}


def bbh_pipelines(entries: Any, options: Mapping[str, Any]) -> list[Pipeline]:
    """What a pipeline is if it starts with a class of BBH's or FLAN's tasks. Only its name is logged."""
    first = mapping(entries[0]) if isinstance(entries, list) and entries else {}
    named = re.search(r"(\w+Filter)\b", str(first.get("function")))
    try:
        return [
            Pipeline(steps=tuple(read_steps([first | {"function": function}, *entries[1:]])), **options)
            for function in _BBH_CLASSES.get(named[1] if named else "", ())
        ]
    except (UnknownFilterError, InputError):
        return []


def _parser(steps: list[Step], repeats: int, options: Mapping[str, Any]) -> Normalizing:
    """The two commonest pipelines are parsers of evalrepro's own, so that runs of both tools compare."""
    functions = [step.function for step in steps]
    if repeats == 1 and functions == ["take_first"]:
        return WholeReply(**options)
    if repeats == 1 and functions == ["regex", "take_first"]:
        step = steps[0]
        return Regex(
            regex_pattern=step.regex_pattern, group_select=step.group_select, fallback=step.fallback, **options
        )
    return Pipeline(steps=tuple(steps), **options)


def _in_release(step: Step, release: Release) -> Step:
    names = [name for first, name in _BEHAVIOURS.get(step.function, {}).items() if first <= release]
    return msgspec.structs.replace(step, function=names[-1]) if names else step


def parsers_for(steps: list[Step], release: Release, repeats: int, options: Mapping[str, Any]) -> list[Normalizing]:
    """What the pipeline did in `release`, then what it did in others: a checkout's version says little."""
    parsers: list[Normalizing] = []
    for version in (release, *_CHANGES):
        parser = _parser([_in_release(step, version) for step in steps], repeats, options)
        if parser not in parsers:
            parsers.append(parser)
    return parsers


def stored_answer(parser: Normalizing, logged: Any, repeats: int) -> Extracted | None:
    """A row's filtered response, in the form in which the scorer reports what `parser` extracts."""
    if logged is None:
        return None
    if isinstance(parser, Pipeline):
        is_one = not isinstance(logged, list) or parser.steps[-1:] == (Step("take_first"),)
        texts = map(_joined, [logged] if is_one else logged[:1] if repeats == 1 else logged)
        return tuple([None if text in parser.failures else text for text in texts])
    return (None,) if isinstance(parser, Regex) and str(logged) == parser.fallback else (str(logged),)


def restore_fallbacks(parser: Regex, item: Item, stored: Extracted | None) -> Extracted | None:
    """A fallback such as `0` may also have been the answer."""
    if stored == (None,) and item.replies and parser.fallback in (text := item.replies[0].text or ""):
        answer = parser.parse(text, item)
        if isinstance(answer, Answer) and answer.shown == parser.fallback:
            return (parser.fallback,)
    return stored
