"""A task's gold answers and their format, as tuning and retrieval need them."""

from __future__ import annotations

from collections.abc import Sequence

from evalrepro.models.requests import Request

# Written answers are labels if there are this few of them, each given this often on average.
_MOST_LABELS = 8
_ITEMS_FOR_EACH_LABEL = 4


def fixed_choices(requests: Sequence[Request]) -> tuple[str, ...]:
    """The choices, sorted, if every item has the same."""
    distinct = {() if request.item.contexts else tuple(sorted(request.item.choices)) for request in requests}
    return distinct.pop() if len(distinct) == 1 else ()


def answer_format(requests: Sequence[Request]) -> str:
    labels = fixed_choices(requests)
    if not labels and any(request.item.choices for request in requests):
        return "choices that vary by item"
    written = [request.item.targets[0] for request in requests if request.item.targets and not request.repeat]
    if not labels and len(set(written)) <= min(_MOST_LABELS, len(written) / _ITEMS_FOR_EACH_LABEL):
        labels = tuple(set(written))
    return " / ".join(sorted(label.strip() for label in labels)) or "free text"


def gold_answer(request: Request) -> str:
    """Empty for an item that has none."""
    item = request.item
    answers = [item.continuations[index] for index in item.gold] if item.continuations else []
    return next(iter([*answers, *item.targets]), "").strip()
