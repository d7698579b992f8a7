"""Joins the shards of one experiment into the outputs that a single process would have made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec import structs

from evalrepro.errors import InputError, at, shown_path
from evalrepro.runs.store.outputs import StoredOutputs, write_outputs
from evalrepro.runs.store.records import Shard


def _in_order(parts: Sequence[StoredOutputs]) -> list[tuple[Shard, StoredOutputs]]:
    """The parts, once it is certain that they are each shard of one experiment, once."""
    shards = []
    for part in parts:
        if part.record.shard is None:
            raise InputError("this is a whole run, not a shard", at(part.folder), "leave it out")
        shards.append((part.record.shard, part))
        if (part.record.generation_id, part.record.shard.count) != (parts[0].record.generation_id, shards[0][0].count):
            message = f"this shard is of another experiment or split than {shown_path(parts[0].folder)}"
            raise InputError(message, at(part.folder), "merge one experiment's shards at a time")
        part.require_intact()
    count, given = shards[0][0].count, Counter(shard.index for shard, _ in shards)
    for shard, part in shards:
        if given[shard.index] > 1:
            raise InputError(f"shard {shard.index} of {count} is given twice", at(part.folder), "name it once")
    if missing := [index for index in range(count) if index not in given]:
        raise missing_shards(missing, count)
    return sorted(shards, key=lambda pair: pair[0].index)


def missing_shards(missing: Sequence[int], count: int) -> InputError:
    listing = ",".join(map(str, missing))
    return InputError(
        f"of {count} shards, these are missing: {listing}",
        fix=f"run the experiment again with shards={count}; only what is missing is done",
    )


def _lines(shards: list[tuple[Shard, StoredOutputs]]) -> Iterator[bytes]:
    by_task = [groupby((line for _, line in part.lines()), lambda line: line.task) for _, part in shards]
    for task, count in shards[0][1].record.items.items():
        for (shard, part), groups in zip(shards, by_task, strict=True):
            if expected := len(shard.of(count)):
                name, group = next(groups, (None, ()))
                lines = list(group)
                if name != task or len({line.id for line in lines}) != expected:
                    message = f"the shard does not hold its {expected} items of `{task}`"
                    raise InputError(message, at(part.path), "generate the shard again")
                yield from (line.sealed() for line in lines)


def merge_shards(parts: Sequence[StoredOutputs], folder: Path) -> StoredOutputs:
    shards = _in_order(parts)
    first = shards[0][1].record
    runtimes = [part.record.runtime for _, part in shards]
    # Where shards ran differently, as on two kinds of device, each one's value is kept.
    runtime = {
        key: value if all(other.get(key) == value for other in runtimes) else [other.get(key) for other in runtimes]
        for one in runtimes
        for key, value in one.items()
    }
    whole = structs.replace(
        first, shard=None, errored=sum(part.record.errored for part in parts), runtime=runtime | {"shards": len(parts)}
    )
    return write_outputs(folder, _lines(shards), lambda digest: structs.replace(whole, outputs_digest=digest))
