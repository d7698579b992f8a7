"""Terminal text: escapes, colour and aligned columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

# Control characters, direction overrides, line separators and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34}


def visible(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on written as an escape."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@dataclass(frozen=True)
class Style:
    color: bool = False
    verbose: bool = False

    def paint(self, text: str, *looks: str) -> str:
        """`text` made safe, then coloured."""
        if not (self.color and looks):
            return visible(text)
        return f"\x1b[{';'.join(str(_CODES[look]) for look in looks)}m{visible(text)}\x1b[0m"


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Lines of safe text, aligned by display width. The columns numbered in `right` are aligned to the right."""
    import wcwidth

    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(wcwidth.width, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            wcwidth.rjust(cell, width) if index in right else wcwidth.ljust(cell, width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
