"""The stage that runs generated programs, and adds their results to the replies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import structs

from evalrepro.runs.run import Items, TaskRun
from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import Case
from evalrepro.scoring.metrics.code import program_digest
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.scorer import Method


def _programs(item: Item, methods: Sequence[Method]) -> Iterator[tuple[int, str]]:
    """Each with the position of its reply."""
    for method in methods:
        for position, (reply, answer) in enumerate(zip(item.replies, method.parser.answers(item), strict=False)):
            text = answer.text if isinstance(answer, Answer) else answer.stand_in
            if text is not None and reply.error is None:
                yield position, method.metric.program(Case(item.as_asked(reply), reply, answer, text, item.targets))


def add_test_results(task: TaskRun, methods: Sequence[Method]) -> None:
    from evalrepro.sandbox.verdicts import execute

    programs = list({program: None for item in task.items for _, program in _programs(item, methods)})
    results = dict(zip(programs, execute(programs), strict=True))

    def with_results(item: Item) -> Item:
        executed = [dict(reply.executed or {}) for reply in item.replies]
        for position, program in _programs(item, methods):
            executed[position][program_digest(program)] = results[program]
        replies = [structs.replace(reply, executed=own) for reply, own in zip(item.replies, executed, strict=True)]
        return structs.replace(item, replies=replies)

    task.items = Items(map(with_results, task.items))
