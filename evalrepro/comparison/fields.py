"""Compares what two runs asked of which model: items, model and decoding; and the outputs that they got."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evalrepro.comparison.matching import TaskPair, core_text
from evalrepro.errors import InputError, Location, suggest
from evalrepro.findings.wording import listed, quoted
from evalrepro.runs.run import TaskRun
from evalrepro.runs.setup import JudgeSetup, Setup
from evalrepro.scoring.items import Item, Reply

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_DERIVED_FIELDS = (
    *("data.items", "data.content", "data.tasks", "prompt.text", "shots.applied", "shots.demonstrations"),
    *("parser", "metric", "metric.reducer", "metric.errors"),
    *("average.members", "average.weighting", "average.baselines", "runtime"),
)


@dataclass(frozen=True)
class Change:
    field: str
    a: Any
    b: Any
    rule: str | None = None
    """The rule that reports it; None for a change that is no drift."""
    task: str | None = None
    location: Location | None = None
    items: Sequence[str] = ()
    evidence: Sequence[str] = ()


@dataclass(frozen=True)
class Unknown:
    field: str
    rule: str
    reason: str
    decisive: bool = True
    """Without it, the runs cannot be called comparable."""


Observation = Change | Unknown


def _stable(value: Any) -> Any:
    """Without the addresses that Python prints for functions."""
    if isinstance(value, str):
        return _ADDRESS.sub("", value)
    if isinstance(value, dict):
        return {key: _stable(item) for key, item in value.items()}
    return [_stable(item) for item in value] if isinstance(value, list | tuple) else value


def declared(pair: TaskPair, name: str) -> tuple[Any, Any]:
    """Both set-ups' values of a field such as `shots.count`."""
    part, _, key = name.partition(".")
    x, y = (getattr(side.task.setup, part) for side in (pair.a, pair.b))
    return (getattr(x, key, None), getattr(y, key, None)) if key else (x, y)


def is_known(pair: TaskPair, *names: str) -> bool:
    return all(None not in declared(pair, name) for name in names)


def change(pair: TaskPair, name: str, a: Any, b: Any, rule: str | None, evidence: Sequence[str] = ()) -> Change:
    return Change(name, a, b, rule, pair.name, pair.b.task.config or pair.b.task.source, evidence=evidence)


def declared_changes(pair: TaskPair, rule: str | None, names: Iterable[str]) -> list[Change]:
    """Those of the fields that both set-ups give, and give differently."""
    values = ((name, *declared(pair, name)) for name in names if is_known(pair, name))
    return [change(pair, name, a, b, rule) for name, a, b in values if a != b and _stable(a) != _stable(b)]


def _prefixes(name: str) -> Iterator[str]:
    parts = name.split(".")
    return (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def is_varied(name: str, vary: Collection[str]) -> bool:
    return any(prefix in vary for prefix in _prefixes(name))


def read_varied(vary: Iterable[str], seen: Iterable[str]) -> list[str]:
    """The fields that the user named. Each must be one that can differ, or the first parts of one."""
    fields = [*Setup(judge=JudgeSetup()).fields(), *_DERIVED_FIELDS, *seen]
    known = {prefix for name in fields for prefix in _prefixes(name)}
    names = [
        name.strip().rstrip(".") for entry in ([vary] if isinstance(vary, str) else vary) for name in entry.split(",")
    ]
    for name in names:
        if name not in known:
            near = suggest(name, known)
            fix = near if near.endswith("?") else suggest(name, {name.partition(".")[0] for name in known})
            raise InputError(f"--vary: there is no field `{name}`", fix=fix)
    return list(dict.fromkeys(names))


_LOGPROB_NOISE = 1e-3  # batch size alone moves a log-likelihood by about 2e-5
_LONG_OUTPUT = 80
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


def _changed_items(pair: TaskPair, listing: Sequence[str]) -> Change:
    (in_a, in_b), name = next(iter(pair.matching.changed.items()))
    x, y = pair.a.task.items[in_a], pair.b.task.items[in_b]
    ids = [pair.a.task.items.ids[place] for place, _ in pair.matching.changed]
    a, b = _part(x, name), _part(y, name)
    evidence = [f"{len(ids):,} changed: {listed(ids)}", *listing, f"item {x.id} differs in its {name}:"]
    evidence += [f"A {quoted(a, 160)}", f"B {quoted(b, 160)}"]
    return Change("data.content", a, b, "dataset-drift", pair.name, pair.b.task.locate(y.line), ids, evidence)


def compare_models(pair: TaskPair) -> list[Change]:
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


@dataclass
class Outputs:
    """How the replies to the shared items compare."""

    compared: int = 0
    differing: list[str] = field(default_factory=list)
    telling: int = 0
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
        if any(_is_telling(reply, x) for reply in replies[0]):
            found.telling += 1
            found.copied += [x.id] if _same_reply(*replies[0], 1e-6) else []
    return found


def _is_telling(reply: Reply, item: Item) -> bool:
    text = (reply.text or "").strip()
    return bool(reply.logprobs) or (len(reply.text or "") >= _LONG_OUTPUT and text not in map(str.strip, item.targets))
