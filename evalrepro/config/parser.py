"""Reads a parser from its config."""

from __future__ import annotations

from evalrepro.config.compose import Config
from evalrepro.errors import InputError
from evalrepro.scoring.parser import PARSERS, Parser


def parser_from_config(section: Config) -> tuple[str, Parser]:
    """The name and the parser for an option of the group `parser`. All keys but `name` and `use` are options."""
    options = dict(section.values)
    name = str(options.pop("name", "custom"))
    use = options.pop("use", "regex" if "regex_pattern" in options else None)
    if not isinstance(use, str):
        fix = "choose a parser first (parser=NAME), or add `use: regex@1` or another parser to its file"
        raise InputError(f"the parser `{name}` does not say which kind it is", section.locate(list(options)[:1]), fix)
    return name, PARSERS.create(use, options, section.locate)
