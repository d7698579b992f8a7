"""The scorers that are worth trying on items whose own scorer is unknown, by the kind of their references."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import read
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.metrics.code import tests_of
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.parsers.maths import stated_answer
from evalrepro.scoring.reducer import Mean, Reducer
from evalrepro.scoring.reducers.epochs import Best
from evalrepro.scoring.reducers.sampling import First, Majority, PassAtK
from evalrepro.scoring.scorer import Method

BARE_LETTER = re.compile(r"\s*\(?[A-P]\)?\.?\s*")
_OVER_REPEATS = re.compile(r"(pass|cov|maj)(?:@|_at_)(\d{1,4})")
_SHORT_WORDS = 4


class Candidates(NamedTuple):
    methods: list[Method]
    is_careful: bool = False
    """The first is our careful grader for such references."""
    should_agree: bool = False
    """Whatever scorer marks such items right or wrong must mostly agree with one of these."""


def _method(parser: str, metric: str = "exact_match", **options: Any) -> Method:
    """Each option goes to whichever of the two has it."""
    parsing = {key: value for key, value in options.items() if key in PARSERS.find(parser).option_names()}
    scoring = {key: value for key, value in options.items() if key not in parsing}
    return Method(PARSERS.create(PARSERS.current(parser), parsing), METRICS.create(metric, scoring))


def _for_mathematics() -> list[Method]:
    return [
        *map(_method, ("math", "math_verify", "hendrycks", "s1", "minerva", "qwen_math", "boxed", "number")),
        *(_method("hendrycks", take=take) for take in ("dollars", "box_or_dollars")),
        _method("s1", by_value=True),
        _method("minerva", revised=True),
        *map(_method, ("flexible", "strict")),
        *(_method("inspect_number", "inspect_match", numeric=True, location="end"), *_for_short_texts()),
        *(_method("marked", take="number", first=first) for first in (False, True)),
    ]


def _for_letters() -> list[Method]:
    patterns = [
        (r"(?i)Answer\s*:\s*\$?\(?([A-P])\b", 0),  # simple-evals
        (r"(?i)Answer\s*:\s*\$?\(?([A-P])\b", -1),
        (r"answer is \(?([A-P])\)?", 0),  # MMLU-Pro
        (r"\b([A-P])\b", 0),
        (r"\b([A-P])\b", -1),
        (r"([A-P])", 0),
    ]
    plain: dict[str, Any] = {"ignore_case": True, "ignore_punctuation": True}
    return [
        *map(_method, ("choice", "math", "hendrycks", "s1")),
        *(_method("regex", regex_pattern=pattern, group_select=which, **plain) for pattern, which in patterns),
        _method("marked", take="letter"),
        *_for_short_texts(),
    ]


def _for_short_texts() -> list[Method]:
    return [
        *(_method("trim"), _method("none"), _method("trim", ignore_case=True), _method("trim", "normalized_match")),
        *(_method("none", "inspect_exact"), _method("none", "drop_em"), _method("trim", "prefix_match")),
        *(_method("inspect_text", "inspect_match", location=place) for place in ("any", "begin", "end")),
        *map(_method, ("choice", "hendrycks", "marked", "list")),
    ]


def _for_overlap() -> list[Method]:
    return [
        *(_method("none", name) for name in ("squad_f1", "drop_f1", "helm_f1", "inspect_f1")),
        *(_method("none", name, stem=stem) for name in ("rouge_l", "rouge_lsum") for stem in (True, False)),
        *(_method("none", "rouge_n", n=n) for n in (1, 2)),
        *(_method("none", name) for name in ("sentence_bleu", "sentence_chrf")),
    ]


def _is_mathematics(reference: str) -> bool:
    stated = stated_answer(reference)
    return bool(re.search(r"[\d\\]", stated)) and len(stated) < 200 and bool(read(stated).readings)


def _most(items: Sequence[Item], fits: Callable[[str], object]) -> bool:
    return sum(bool(item.targets and fits(item.targets[0])) for item in items) >= 0.7 * len(items)


def candidates(items: Sequence[Item], *, is_binary: bool) -> Candidates:
    """`items` is a sample. `is_binary` says that each reply was marked right or wrong."""
    if any(reply.logprobs for item in items for reply in item.replies):
        names = ("acc", "acc_norm", "acc_bytes") if is_binary else ("truthfulqa_mc2",)
        return Candidates([_method("none", name) for name in names] if all(item.gold for item in items) else [])
    if is_binary and all(map(tests_of, items)):
        return Candidates([_method("code", "pass_tests")], is_careful=True, should_agree=True)
    if not _most(items, str.strip):
        return Candidates([])
    if not is_binary:
        return Candidates(_for_overlap())
    if _most(items, BARE_LETTER.fullmatch) or all(item.choices for item in items):
        return Candidates(_for_letters(), is_careful=True, should_agree=True)
    if len(items) > 5 and all(re.fullmatch(r"-?\d", target) for item in items for target in item.targets):
        return Candidates([_method("number"), *_for_letters()])  # they may be labels, which the outputs spell in words
    if _most(items, _is_mathematics):
        return Candidates(_for_mathematics(), is_careful=True, should_agree=True)
    are_labels = len({item.targets for item in items}) <= max(len(items) / 2, 5)  # a scorer may map letters to them
    are_short = _most(items, lambda text: len(text.split()) <= _SHORT_WORDS)
    return Candidates(_for_short_texts(), should_agree=are_short and not are_labels)


def are_bare_answers(items: Sequence[Item]) -> bool:
    """Whether the outputs look like the references, so that no parser would have anything to take out of them."""
    longest = max((len(target.split()) for item in items for target in item.targets), default=0)
    replies = [(reply.text or "", item.targets) for item in items for reply in item.replies]
    if sum(len(text.split()) > longest + 1 for text, _ in replies) > len(replies) / 2:
        return False
    holding = sum(any(target in text for target in targets) for text, targets in replies)
    return any(text in targets for text, targets in replies) or holding <= len(replies) / 5


def reducers(name: str, repeats: int) -> list[Reducer]:
    """The ways to one score for an item's repeats that a score's name suggests."""
    found = _OVER_REPEATS.search(name.lower())
    if repeats == 1:
        return [Mean()]
    if found is None or not 0 < int(found[2]) <= repeats:
        return [Mean(), First(), Majority(), Best()]
    return [Majority(int(found[2]))] if found[1] == "maj" else [PassAtK(int(found[2])), First(), Best()]


def method_name(method: Method) -> str:
    """Such as `hendrycks@1(take=dollars)`, or `none@1 squad_f1@1`. What goes without saying is left out."""
    specs = [part.spec() for part in (method.parser, method.metric, method.reducer)]
    shown = [spec for spec in specs if spec.use not in ("exact_match@1", "mean@1")]
    options = [",".join(f"{key}={value}" for key, value in spec.options.items())[:80] for spec in shown]
    return " ".join(spec.use + (f"({own})" if own else "") for spec, own in zip(shown, options, strict=True))
