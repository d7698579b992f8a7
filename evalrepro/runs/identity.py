"""Whether two models, metrics or parsers are the same. Each may be given whole, or only by name."""

from __future__ import annotations

import re
from functools import cache

from evalrepro.errors import InputError
from evalrepro.names import fold_name
from evalrepro.runs.setup import ModelSetup
from evalrepro.scoring.components import ComponentSpec
from evalrepro.scoring.metric import Metric
from evalrepro.scoring.parser import PARSERS, Parser

_PINNED = re.compile(r"(\w+:)?[0-9a-f]{7,}")
_FROM_SIZE = re.compile(r"[-_ ](\d+x)?\d+(\.\d+)?[mb]\b[^/]*$", re.IGNORECASE)
_METRIC_SPELLINGS = {"accuracy": "acc", "em": "exactmatch"}
_PARSER_SPELLINGS = {"strictmatch": "strict", "flexibleextract": "flexible"}
_WELL_KNOWN_PARSERS = ("strict", "flexible", "number", "choice", "none")


def same_revision(a: ModelSetup, b: ModelSetup) -> bool | None:
    """None unless both are commits or digests: a branch's name says nothing about the weights."""
    x, y = a.revision or "", b.revision or ""
    return x.startswith(y) or y.startswith(x) if _PINNED.fullmatch(x) and _PINNED.fullmatch(y) else None


def same_model(a: ModelSetup | str, b: ModelSetup | str, *, family: bool = False) -> bool | None:
    """Whether the weights are the same; None if a model is not named.

    The owner may be left out: `gpt2` is `openai-community/gpt2`, but not `gpt2-xl`. With `family`, `a` may also
    stop before a parameter count: `SmolLM2` for `SmolLM2-135M-Instruct`.
    """
    if isinstance(a, ModelSetup) and isinstance(b, ModelSetup):
        other_adapter = None not in (a.adapter, b.adapter) and a.adapter != b.adapter
        if other_adapter or a.soft_prompts != b.soft_prompts:
            return False
        if (pinned := same_revision(a, b)) is not None:
            return pinned
    x, y = (model.name if isinstance(model, ModelSetup) else model for model in (a, b))
    if x is None or y is None:
        return None
    if family and same_model(x, _FROM_SIZE.sub("", y)):
        return True
    x, y = (f"/{fold_name(name.strip('/'))}" for name in (x, y))
    return x.endswith(y) or y.endswith(x)


def _folded_name(component: Metric | Parser | str, spellings: dict[str, str]) -> str:
    name = fold_name(component.removesuffix("@1") if isinstance(component, str) else component.bare_name())
    return spellings.get(name, name)


def same_metric(a: Metric | str, b: Metric | str) -> bool:
    """Two metrics by what they compute. By name, `ROUGE-L` is `rouge_l`, and `accuracy` is `acc`.

    The rule for ties is left out: it matters only where options do tie.
    """
    if isinstance(a, Metric) and isinstance(b, Metric):
        return a == b or a.meaning() == b.meaning() or a.id == b.but_for_ties or b.id == a.but_for_ties
    return _folded_name(a, _METRIC_SPELLINGS) == _folded_name(b, _METRIC_SPELLINGS)


def same_parser(a: Parser | str, b: Parser | str, *, called: str | None = None) -> bool:
    """By what the parsers do, and only then by name. `called` is the name that a run gives to `a`.

    A copy of `flexible` is not `strict`, whatever it is called.
    """
    if isinstance(a, Parser) and isinstance(b, Parser):
        return a == b or a.meaning() == b.meaning()
    if isinstance(b, Parser):
        a, b = b, a
    name = _folded_name(b, _PARSER_SPELLINGS)
    if isinstance(a, Parser) and (wanted := _meaning(str(b)) or _meaning(name)):
        used = a.meaning()
        if used == wanted or used in map(_meaning, _WELL_KNOWN_PARSERS):
            return used == wanted
    return _folded_name(called or a, _PARSER_SPELLINGS) == name


@cache
def _meaning(parser: str) -> ComponentSpec | None:
    try:
        return PARSERS.create(parser).meaning()
    except InputError:
        return None
