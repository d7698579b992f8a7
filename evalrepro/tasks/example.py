"""A row once its templates are filled in."""

from __future__ import annotations

from msgspec import Struct

from evalrepro.files.tabular import Row


class Example(Struct, gc=False):
    row: Row
    text: str
    """The row's own part of a prompt. Where each choice has its own context, the right one."""
    answer: str = ""
    """What follows `text`: the first target."""
    targets: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    gold: tuple[int, ...] = ()
    choices_are_contexts: bool = False
    """As in Winogrande: `answer` is scored after each choice."""
    description: str = ""
    answer_prefix: str = ""
    shown_answer: str | None = None
    """What a demonstration shows in place of `answer`, such as reasoning that leads to it."""
    id: str = ""
    cluster: str | None = None

    def gives_away(self, other: Example) -> bool:
        """Whether showing this as a demonstration would show `other` with its answer."""
        return self.text == other.text and (self.answer == other.answer or self.answer in other.targets)
