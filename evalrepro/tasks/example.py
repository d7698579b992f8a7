"""A row once its templates are filled in, and the turns that a prompt is laid out in."""

from __future__ import annotations

from typing import Literal, NamedTuple

from msgspec import Struct

from evalrepro.files.tabular import Row


class Example(Struct, gc=False):
    row: Row
    text: str
    """The row's own part of a prompt. Where each choice has its own context, the right one."""
    answer: str = ""
    """What follows `text` in a demonstration."""
    targets: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    gold: tuple[int, ...] = ()
    choices_are_contexts: bool = False
    """As in Winogrande: `answer` is scored after each choice."""
    description: str = ""
    id: str = ""
    cluster: str | None = None

    def gives_away(self, other: Example) -> bool:
        """Whether showing this as a demonstration would show `other` with its answer."""
        return self.text == other.text and (self.answer == other.answer or self.answer in other.targets)


class Turn(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str
    delimiter: str = ""
    """What follows it in plain text. A chat template puts its own markup there."""
