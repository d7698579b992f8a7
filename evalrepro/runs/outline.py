"""A run without its replies: small enough to keep for many runs, and enough to tell whether two are comparable."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from msgspec import structs

from evalrepro.files.digests import short_digest
from evalrepro.runs.run import Items
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.items import Item, Reply

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK_ITEMS = 1024
_BLANK = Reply()


class PackedItems(Items):
    """Items with blank replies, compressed. Runs with equal digests are compared without unpacking them."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.ids = []
        self._packed: list[bytes] = []
        self.has_prompts = True
        contents, requests, identifiable = [], [], True
        remaining = map(_without_replies, items)
        while chunk := list(islice(remaining, _CHUNK_ITEMS)):
            self.ids += [item.id for item in chunk]
            self._packed.append(zstd.compress(pickle.dumps(chunk), 1))
            self.has_prompts &= all(item.prompt is not None for item in chunk)
            identifiable &= all(item.question or item.prompt or item.row for item in chunk)
            contents.append(short_digest([_content(variant) for item in chunk for variant in item.variants()]))
            requests.append(short_digest(chunk))
        self.content_digest = short_digest(contents) if identifiable else None
        """Of the questions and references, in order. None if some item has only its id to go by."""
        self.request_digest = short_digest(requests)
        """Of the whole prompts too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (PackedItems,), vars(self)

    def flush(self) -> None:
        """They are all packed already."""

    def __iter__(self) -> Iterator[Item]:
        for chunk in self._packed:
            yield from pickle.loads(zstd.decompress(chunk))


def _without_replies(item: Item) -> Item:
    replies = [Reply(asked=reply.asked) if reply.asked else _BLANK for reply in item.replies]
    return structs.replace(item, replies=replies, prompt_tokens=None, line=None)


def _content(item: Item) -> tuple[object, ...]:
    return item.id, item.question or item.prompt, item.row, item.choices, item.gold, item.targets, item.cluster


def outline(scored: ScoredRun) -> ScoredRun:
    """`scored` with its set-ups, prompts, references and item scores, but no outputs or extracted answers."""
    tasks = {id(task): replace(task, items=PackedItems(task.items)) for task in scored.run.tasks}
    copies: dict[int, Result] = {}

    def copy(result: Result) -> Result:
        if id(result) not in copies:
            tally = result.tally and replace(result.tally, answers=[])
            copies[id(result)] = replace(
                result,
                claim=replace(result.claim, stored=None if tally else result.claim.stored, stored_answers=None),
                task=tasks.get(id(result.task)),
                tally=tally,
                members=[member and copy(member) for member in result.members],
            )
        return copies[id(result)]

    results = [copy(result) for result in scored.results]
    run = replace(scored.run, tasks=list(tasks.values()), claims=[result.claim for result in results])
    return ScoredRun(run, results)
