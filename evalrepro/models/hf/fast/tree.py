"""Token sequences as a trie, in which a shared beginning is stored once."""

from __future__ import annotations

import sys

from evalrepro.models.hf.tokens import Tokens


def shared_length(first: Tokens, second: Tokens) -> int:
    """How many tokens the two begin with in common."""
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


class TokenTree:
    """Nodes are numbered depth first, so node `a` is node `b` or an ancestor of it exactly if `a <= b < ends[a]`."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        self.ends: list[int] = []
        self._last: Tokens = ()
        self._last_nodes: list[int] = []

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, sequence: Tokens) -> list[int]:
        """The node of each token. A sequence shares nodes with the one before it, so add them in sorted order."""
        shared, first_new = shared_length(self._last, sequence), len(self)
        for node in self._last_nodes[shared:]:
            self.ends[node] = first_new
        self.tokens += sequence[shared:]
        self.depths += range(shared, len(sequence))
        self.ends += [sys.maxsize] * (len(sequence) - shared)
        self._last, self._last_nodes = sequence, [*self._last_nodes[:shared], *range(first_new, len(self))]
        return self._last_nodes
