"""For a replay: finds tokens that spell a stored text, each of which rounding could have made the model choose."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evalrepro.models.hf.tokens import Tokens

_PART_OF_A_CHARACTER = "\ufffd"
_MAX_ASTRAY = 8
"""Tokens. A tokenizer may tidy what it wrote before, so one that does not fit proves nothing."""
_MAX_FUTILE_TRIES = 4


@dataclass
class Trail:
    """One stored text. It may be spelt in several ways, as a blank line is one token or two, so tries can branch."""

    text: str
    stops: Sequence[str] = ()
    _start: Tokens = ()
    """The tokens that this try begins with."""
    _branches: list[Tokens] = field(default_factory=list)
    _fitted: int = 0
    """How many of this try's tokens fit."""
    _reach: int = 0
    _futile_tries: int = 0

    @cached_property
    def _stopped(self) -> tuple[str, ...]:
        """The text with each stop string after it, since other tools store none."""
        return tuple(self.text + stop for stop in self.stops if stop)

    def choose(self, written: Tokens, tied: Sequence[int], spell: Callable[[Tokens], tuple[str, bool]]) -> int | None:
        """The best of `tied` that fits. `spell` gives the text of tokens, and whether they end the reply."""
        if len(written) < len(self._start):
            fitting = [self._start[len(written)]]
        else:
            fitting = [token for token in tied if self._fits(*spell((*written, token)))]
        self._branches += [(*written, token) for token in reversed(fitting[1:])]
        self._fitted = len(written) + 1 if fitting else self._fitted
        return fitting[0] if fitting else None

    def _fits(self, written: str, has_ended: bool) -> bool:
        if has_ended:
            return written == self.text
        begun = written.rstrip(_PART_OF_A_CHARACTER)
        if not self.text.startswith(begun):
            return begun.startswith(self._stopped) or any(end.startswith(begun) for end in self._stopped)
        if len(begun) > self._reach:
            self._reach, self._futile_tries = len(begun), 0
        return True

    def is_lost(self, written: Tokens) -> bool:
        return len(written) - self._fitted > _MAX_ASTRAY

    def try_again(self, written: str) -> bool:
        """Unless a try has `written` the text, the next starts from the latest branch. Says whether there is one."""
        self._futile_tries += 1
        is_found = written == self.text or written.startswith(self._stopped)
        if is_found or not self._branches or self._futile_tries > _MAX_FUTILE_TRIES:
            return False
        self._start, self._fitted = self._branches.pop(), 0
        return True
