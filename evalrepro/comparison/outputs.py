"""Compares the replies that two runs got to the same items."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from evalrepro.comparison.matching import TaskPair
from evalrepro.scoring.items import Reply

_LOGPROB_NOISE = 1e-3  # batch size alone moves a log-likelihood by about 2e-5
_TELLING_OUTPUT = 12  # characters


@dataclass
class Outputs:
    """How the replies to the shared items compare."""

    compared: int = 0
    differing: list[str] = field(default_factory=list)
    distinctive: int = 0
    """Items on which two models would hardly agree by chance: a long text that is no reference, or log-likelihoods."""
    copied: list[str] = field(default_factory=list)
    """Those of them that are the same."""
    misplaced: dict[str, str] = field(default_factory=dict)
    """The items for which B stores what A has for another item, with that item."""

    @property
    def identical(self) -> bool:
        return bool(self.compared) and not self.differing


def _same_reply(x: Reply, y: Reply, tolerance: float) -> bool:
    a, b = x.logprobs or (), y.logprobs or ()
    near = len(a) == len(b) and all(p == q or abs(p - q) <= tolerance for p, q in zip(a, b, strict=True))
    return near and x.text == y.text


def compare_outputs(pair: TaskPair) -> Outputs:
    found, in_a, in_b = Outputs(), {}, {}
    for x, y in pair.shared_items():
        replies = list(zip(x.replies, y.replies, strict=False))
        if not replies or not all(reply.text is not None or reply.logprobs for reply in replies[0]):
            continue
        found.compared += 1
        if len(x.replies) != len(y.replies) or not all(_same_reply(p, q, _LOGPROB_NOISE) for p, q in replies):
            found.differing.append(x.id)
            if all(reply.logprobs or len(reply.text or "") >= _TELLING_OUTPUT for reply in replies[0]):
                in_a[x.id], in_b[x.id] = (hash((reply.text, reply.logprobs)) for reply in replies[0])
        if any(x.is_distinctive(reply) for reply in replies[0]):
            found.distinctive += 1
            found.copied += [x.id] if _same_reply(*replies[0], 1e-6) else []
    counts = Counter([*in_a.values(), *in_b.values()])  # a stock reply is no one item's
    owners = {output: item for item, output in in_a.items() if counts[output] == 2}
    moved = {item: owners[output] for item, output in in_b.items() if owners.get(output, item) != item}
    found.misplaced = moved if len(moved) >= max(2, len(found.differing) / 2) else {}
    return found
