"""Rewrites overrides as users type them into the form that Hydra takes, and expands sweeps."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from evalrepro.config.tree import ConfigTree
from evalrepro.errors import InputError, suggest

_OVERRIDE = re.compile(r"(?P<sign>\+{0,2}|~)(?P<key>[^=]+)=(?P<value>.*)", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"[0-9]+")


@lru_cache(maxsize=4096)
def parse_override(text: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([text])[0]
    except HydraException as error:
        raise InputError(
            f"the override `{text}` cannot be read: {str(error).splitlines()[0]}",
            fix="write KEY=VALUE, and put a value with spaces or symbols in quotes: \"KEY='a (b)'\"",
        ) from None


def is_for_hydra(text: str) -> bool:
    """Whether an override sets Hydra's own behaviour, such as the launcher, and not the experiment."""
    return text.lstrip("+~").startswith(("hydra.", "hydra/", "hydra="))


def chooses_option(override: Override, tree: ConfigTree) -> bool:
    """Whether it chooses a group's file, rather than setting a value."""
    return override.key_or_group in tree.groups and not isinstance(override.value(), dict)


def normalize(text: str, tree: ConfigTree) -> str:
    """Quote numbers that name a group's option (`shots=5`), and let any key be set without a `+`."""
    override = parse_override(text)
    parts = _OVERRIDE.fullmatch(text)
    if parts is None or override.is_delete() or is_for_hydra(text):
        return text
    key = override.key_or_group
    if not chooses_option(override, tree):
        return text if parts["sign"] == "++" else f"++{parts['key']}={parts['value']}"
    options = [option.strip("'\"") for option in _values(override, tree)]
    for option in options:
        if f"{key}/{option}" not in tree and option != "null":
            _refuse_option(key, option, tree)
    quoted = [f"'{option}'" if _WHOLE_NUMBER.fullmatch(option) else option for option in options]
    return f"{parts['sign']}{parts['key']}={','.join(quoted)}"


def _refuse_option(group: str, option: str, tree: ConfigTree) -> None:
    if option.startswith("["):
        fix = f"sweep with `-m {group}=a,b`, or list several in one task's config"
    elif group == "shots":
        fix = "give a whole number, or `task`"
    else:
        fix = suggest(option, tree.options(group))
    raise InputError(f"there is no {group} `{option}` in conf/{group}/", fix=fix)


def _values(override: Override, tree: ConfigTree) -> list[str]:
    if not override.is_sweep_override():
        return [override.get_value_element_as_str()]
    if override.value_type and override.value_type.name == "GLOB_CHOICE_SWEEP":
        return list(override.value().filter(tree.options(override.key_or_group)))  # type: ignore[union-attr]
    if not override.is_discrete_sweep():
        raise InputError(f"`{override.input_line}` is not a list of values", fix="list the values: KEY=a,b")
    return list(override.sweep_string_iterator())


def expand_sweep(normalized: Sequence[str], tree: ConfigTree) -> list[list[str]]:
    """The experiment's overrides for each job, in the order of Hydra's basic sweeper."""
    choices = []
    for text in normalized:
        if not is_for_hydra(text):
            override = parse_override(text)
            values = _values(override, tree) if override.is_sweep_override() else None
            choices.append([text] if values is None else [f"{text.partition('=')[0]}={value}" for value in values])
    return [list(job) for job in itertools.product(*choices)]
