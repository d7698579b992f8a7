"""Keeps text as text in files that a spreadsheet will open."""

from __future__ import annotations

import re

_FORMULA = re.compile(r"[\t\r\n]|\s*(?![-+]?[\d.]+\Z)[-+=@＝＋－＠]")


def inert(value: object) -> object:
    """A spreadsheet runs a text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
