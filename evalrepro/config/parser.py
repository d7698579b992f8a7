"""Reads a parser from its config."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from evalrepro.config.compose import Config
from evalrepro.errors import InputError
from evalrepro.files.typed import Locate
from evalrepro.scoring.components import ComponentSpec
from evalrepro.scoring.parser import PARSERS, Parser
from evalrepro.scoring.project_code import is_project_code, pinned_code


def parser_parts(section: Config) -> tuple[str, str, dict[str, Any]]:
    """The name, kind and options of an option of the group `parser`. All keys but `name` and `use` are options."""
    options = dict(section.values)
    name = str(options.pop("name", "custom"))
    use = options.pop("use", "regex" if "regex_pattern" in options else None)
    if not isinstance(use, str):
        fix = "choose a parser first (parser=NAME), or add `use: regex@1` or another parser to its file"
        raise InputError(f"the parser `{name}` does not say which kind it is", section.locate(list(options)[:1]), fix)
    return name, use, options


def parser_spec(use: str, options: dict[str, Any], root: Path, locate: Locate) -> ComponentSpec:
    if is_project_code(use):
        return pinned_code(use, options, root, locate(["use"]))
    return PARSERS.create(use, options, locate).spec()


def parser_from_config(section: Config) -> tuple[str, Parser]:
    name, use, options = parser_parts(section)
    if is_project_code(use):
        fix = f"score with it by `evalrepro run ... parser={name}`, which reuses stored outputs"
        raise InputError(f"the parser `{name}` is the project's own code", section.locate(["use"]), fix)
    return name, PARSERS.create(PARSERS.current(use), options, section.locate)
