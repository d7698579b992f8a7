"""Compares the replies that two runs got to the same items."""

from __future__ import annotations

from dataclasses import dataclass, field

from evalrepro.comparison.matching import TaskPair
from evalrepro.scoring.items import Item, Reply

_LOGPROB_NOISE = 1e-3  # batch size alone moves a log-likelihood by about 2e-5
_LONG_OUTPUT = 80


@dataclass
class Outputs:
    """How the replies to the shared items compare."""

    compared: int = 0
    differing: list[str] = field(default_factory=list)
    distinctive: int = 0
    """Items on which two models would hardly agree by chance: a long text that is no reference, or log-likelihoods."""
    copied: list[str] = field(default_factory=list)
    """Those of them that are the same."""

    @property
    def identical(self) -> bool:
        return bool(self.compared) and not self.differing


def _same_reply(x: Reply, y: Reply, tolerance: float) -> bool:
    a, b = x.logprobs or (), y.logprobs or ()
    near = len(a) == len(b) and all(p == q or abs(p - q) <= tolerance for p, q in zip(a, b, strict=True))
    return near and x.text == y.text


def compare_outputs(pair: TaskPair) -> Outputs:
    found = Outputs()
    for x, y in pair.shared_items():
        replies = list(zip(x.replies, y.replies, strict=False))
        if not replies or not all(reply.text is not None or reply.logprobs for reply in replies[0]):
            continue
        found.compared += 1
        if len(x.replies) != len(y.replies) or not all(_same_reply(p, q, _LOGPROB_NOISE) for p, q in replies):
            found.differing.append(x.id)
        if any(_is_distinctive(reply, x) for reply in replies[0]):
            found.distinctive += 1
            found.copied += [x.id] if _same_reply(*replies[0], 1e-6) else []
    return found


def _is_distinctive(reply: Reply, item: Item) -> bool:
    text = (reply.text or "").strip()
    return bool(reply.logprobs) or (len(reply.text or "") >= _LONG_OUTPUT and text not in map(str.strip, item.targets))
