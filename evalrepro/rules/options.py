"""Reads the lettered options that a prompt lists."""

from __future__ import annotations

import re
import string

from evalrepro.scoring.items import Item

OPTION = re.compile(
    r"(?:^[ \t]{0,4}\(?|(?<= )\((?=[A-Za-z]\)))([A-Za-z])[.):] ?((?:(?! \([A-Za-z]\) ).)*)", re.MULTILINE
)
"""A letter and its text, on a line of its own or in a row such as `(A) red (B) blue`."""
_MAY_BE_SECOND = re.compile(r"[Bb][.):]")
_LETTER = re.compile(r"\W{0,3}([A-Za-z])\W{0,3}")


def lettered_options(text: str) -> dict[str, str]:
    """The last list of two options or more, by capital letter."""
    if not _MAY_BE_SECOND.search(text):
        return {}
    lists: list[dict[str, str]] = [{}]
    for label, option in OPTION.findall(text):
        if (letter := label.upper()) == "A":
            lists.append({})
        if string.ascii_uppercase.index(letter) == len(lists[-1]):
            lists[-1][letter] = option.strip()
    return next((options for options in reversed(lists) if len(options) > 1), {})


def right_letter(item: Item, options: dict[str, str]) -> str | None:
    """That of the item's only reference, which is a letter or an option's text."""
    if len(item.targets) != 1 or not options:
        return None
    reference = item.targets[0].strip()
    if (bare := _LETTER.fullmatch(reference)) and bare[1].upper() in options:
        return bare[1].upper()
    return next((letter for letter, option in options.items() if option == reference), None)
