"""Compares two tasks' items, models and decoding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalrepro.comparison.changes import FieldChange, Observation, Unknown, change, declared, declared_changes, is_known
from evalrepro.comparison.fingerprints import core_text
from evalrepro.comparison.matching import TaskPair
from evalrepro.findings.wording import listed, quoted
from evalrepro.runs.run import TaskRun
from evalrepro.scoring.items import Item

_MODEL_FIELDS = ("model.name", "model.revision", "model.adapter", "model.dtype", "model.backend")


def compare_items(pair: TaskPair) -> Iterator[Observation]:
    if not pair.has_items:
        yield from _compare_declared_items(pair)
        return
    found, a, b = pair.matching, pair.a.task, pair.b.task
    removed, added = [a.items.ids[place] for place in found.removed], [b.items.ids[place] for place in found.added]
    listing = [f"{len(ids):,} only in {side}: {listed(ids)}" for side, ids in (("A", removed), ("B", added)) if ids]
    if found.changed:
        yield _changed_items(pair, listing)
    if listing:
        subset = change(pair, "data.items", len(a.items), len(b.items), "subset-drift", listing)
        yield replace(subset, items=list(dict.fromkeys(removed + added)))
    if found.unconfirmed:
        yield Unknown("data.content", "dataset-drift", "a run stores neither the questions nor the source rows")


def _compare_declared_items(pair: TaskPair) -> Iterator[Observation]:
    counts = [side.task.declared or len(side.task.items) for side in (pair.a, pair.b)]
    if all(counts) and counts[0] != counts[1]:
        yield change(pair, "data.items", counts[0], counts[1], "subset-drift")
    if pair.same_tool:
        yield from declared_changes(pair, "dataset-drift", ["data.name"])
    reason = next(side.task.absent or "no items are stored" for side in (pair.a, pair.b) if not side.task.items)
    yield Unknown("data.items", "subset-drift", reason)
    yield Unknown("data.content", "dataset-drift", reason)


def _part(item: Item, name: str) -> str | None:
    if name == "question":
        return item.question or core_text(item) or item.prompt
    return " | ".join(item.choices if name == "options" else item.targets)


def _changed_items(pair: TaskPair, listing: Sequence[str]) -> FieldChange:
    (in_a, in_b), name = next(iter(pair.matching.changed.items()))
    x, y = pair.a.task.items[in_a], pair.b.task.items[in_b]
    ids = [pair.a.task.items.ids[place] for place, _ in pair.matching.changed]
    a, b = _part(x, name), _part(y, name)
    evidence = [f"{len(ids):,} changed: {listed(ids)}", *listing, f"item {x.id} differs in its {name}:"]
    evidence += [f"A {quoted(a, 160)}", f"B {quoted(b, 160)}"]
    return FieldChange("data.content", a, b, "dataset-drift", pair.name, pair.b.task.locate(y.line), ids, evidence)


def compare_models(pair: TaskPair) -> list[FieldChange]:
    """The model may always vary, so none of these is drift."""
    found = declared_changes(pair, None, _MODEL_FIELDS)
    prompts = declared(pair, "model.soft_prompts")
    return found + ([change(pair, "model.soft_prompts", *prompts, None)] if prompts[0] != prompts[1] else [])


def effective_stops(task: TaskRun) -> list[str] | None:
    """A stop string that starts with another one never cuts anything."""
    if (stops := task.setup.decoding.stops) is None:
        return None
    given = set(filter(None, stops))
    return sorted(stop for stop in given if not any(stop.startswith(other) for other in given - {stop}))


def compare_decoding(pair: TaskPair) -> Iterator[Observation]:
    if any(kind not in (None, "generate_until") for kind in declared(pair, "output_type")):
        return
    names = ["decoding.temperature", "decoding.max_tokens", "decoding.repeats"]
    if 0 not in declared(pair, "decoding.temperature"):
        names += ["decoding.top_p", "decoding.top_k"]
        yield from declared_changes(pair, None, ["decoding.seed"])
    yield from declared_changes(pair, "decoding-drift", names)
    stops = effective_stops(pair.a.task), effective_stops(pair.b.task)
    if None not in stops and stops[0] != stops[1]:
        yield change(pair, "decoding.stops", *stops, "decoding-drift")
    needed = ("decoding.temperature", "decoding.max_tokens", "decoding.stops")
    if missing := [name for name in needed if not is_known(pair, name)]:
        yield Unknown("decoding", "decoding-drift", f"a run does not record {listed(missing)}", decisive=False)
