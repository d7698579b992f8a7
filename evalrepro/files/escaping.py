"""Writes any text into Markdown, LaTeX or a spreadsheet so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

_BREAKS = re.compile("[\\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# An underscore inside a word starts no emphasis, and `exact_match` reads better without a backslash.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)])(?=[\s#=-]|$)")
# Where a zero-width space keeps GitHub from making a mention, a reference to an issue or a link.
_LINKED = re.compile(r"(?<![^\W_])@(?=\S)|@(?=[\w-]+\.\w)|#(?=\d)|:(?=//)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after `\\` they would be read as its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def _inline(text: str) -> str:
    return _LINKED.sub(r"\g<0>&#8203;", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


def markdown_text(text: str) -> str:
    """`text` escaped for any place in Markdown, the start of a line included."""
    return _BLOCK_START.sub(r"\1\\\2", _inline(text))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """The lines of a table of plain texts. The columns numbered in `right` are aligned to the right."""
    lines = [f"| {' | '.join(map(_inline, row))} |" for row in (header, *rows)]
    rule = "".join("--:|" if index in right else "---|" for index in range(len(header)))
    return [lines[0], f"|{rule}", *lines[1:]]


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


_FORMULA = re.compile(r"[\t\r\n]|\s*(?![-+]?[\d.]+\Z)[-+=@＝＋－＠]")


def inert(value: object) -> object:
    """`value` as a spreadsheet cell: text that would run as a formula gets a leading apostrophe."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
