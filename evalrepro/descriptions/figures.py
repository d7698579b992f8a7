"""Reads the figures that a description claims, from itself or from the files that it names."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalrepro.descriptions.expressions import compiled, is_true
from evalrepro.descriptions.schema import Description, Figure
from evalrepro.descriptions.sources import Files, Record, field_of, nested
from evalrepro.descriptions.values import as_count, as_label, as_number, is_null
from evalrepro.errors import InputError, Location, at
from evalrepro.files.typed import Locate
from evalrepro.findings.wording import listed
from evalrepro.runs.kit import as_list
from evalrepro.scoring.rounding import Printed, is_percentage, read_figure

_WORKED_OUT = re.compile(r"\s*\d+\s*/\s*\d+\s*=\s*")
_RATIO = re.compile(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*")
_MAX_DEPTH = 5
_DECIMAL = re.compile(r"\d+\.\d+")
_NO_FIGURES = (
    "num* n n_* *_n *:n_samples *count* total* *time* *second* *token* *latency* *cost* *seed* date *version* *idx"
)


@dataclass(frozen=True, kw_only=True)
class Stated:
    """One figure, with its labels worked out."""

    spec: Figure
    metric: str
    figure: Printed | None
    place: Location | None
    run: str | None = None
    task: str | None = None
    splits: Sequence[str] = ()
    score: str | None = None
    repeats: Sequence[str] = ()
    n: int | None = None
    doubt: str | None = None


def _printed(value: Any, spec: Figure, place: Location | None) -> Printed:
    """A number in JSON has lost its last zeros: 0.5 does not stand for all that lies between 0.45 and 0.55."""
    if isinstance(value, str) and (ratio := _RATIO.fullmatch(value)) and int(ratio[2]):
        return Printed(value, int(ratio[1]) / int(ratio[2]), 0.0)
    if isinstance(value, str):
        figure, least = read_figure(_WORKED_OUT.sub("", value, count=1), place), spec.decimals
    else:
        figure = read_figure(value, place)
        in_percent = spec.scale == "percent" or (spec.scale is None and is_percentage(figure.value))
        least = spec.decimals if spec.decimals is not None else int(isinstance(value, float)) if in_percent else 2
    least = 6 if spec.scale == "count" and spec.decimals is None and figure.value.is_integer() else least
    return figure if least is None else figure._replace(tolerance=min(figure.tolerance, 0.5 * 10.0 ** -abs(least)))


class FigureReader:
    """With `is_strict`, a figure that is not where the description says is refused."""

    def __init__(self, description: Description, files: Files, locate: Locate, *, is_strict: bool) -> None:
        self._description, self._files, self._locate, self._is_strict = description, files, locate, is_strict
        self._documents: dict[Path, Record] = {}
        self._taken: set[float | None] = set()

    def read(self) -> Iterator[Stated]:
        for index, spec in enumerate(self._description.claims):
            try:
                yield from self._figures(spec, self._locate(["claims", index]))
            except InputError as error:
                raise error.placed(self._locate(["claims", index])) from None

    def _figures(self, spec: Figure, place: Location | None) -> Iterator[Stated]:
        if spec.value is not None and spec.field:
            raise InputError("a claim has both a `value` and a `field`", fix="keep one")
        if not (spec.field or spec.each):
            if spec.file or spec.where:
                raise InputError("a claim names a `file` or `where`, but no `field`", fix="add the figure's `field`")
            yield self._stated(spec, {}, spec.value, place)
            return
        found = 0
        for record in self._records(spec):
            value = field_of(record, spec.field) if spec.field else spec.value
            if spec.field and (is_null(value) or isinstance(value, dict | list | bool) or value in ("", "-", "N/A")):
                continue
            if not self._is_strict and isinstance(value, str) and not re.search(r"\d", value):
                continue
            found += 1
            name = (spec.field or "").rpartition(".")[2].strip('"')
            yield self._stated(spec, record.values, value, self._files.locate(record, name) if spec.field else place)
        if not found and self._is_strict:
            file = as_list(spec.file or self._description.items.file)[0]
            problem = f"`{spec.field or spec.each}` gives no figure in `{file}`"
            raise InputError(problem, fix="correct the claim's `field`")

    def _records(self, spec: Figure) -> Iterator[Record]:
        for source in self._files.sources(spec.file or self._description.items.file):
            whole = self._documents.setdefault(source.path, self._files.whole(source))
            for record in nested(whole, as_list(spec.each or [])):
                if spec.where is None or is_true(compiled(spec.where)(record.values)):
                    yield record

    def _stated(self, spec: Figure, values: dict[str, Any], value: Any, place: Location | None) -> Stated:
        def found(wanted: Any) -> Any:
            return self._files.look_up(wanted, values)

        def labels(wanted: Any) -> list[str]:
            return list(filter(None, map(as_label, as_list(found(wanted)))))

        n = found(spec.n)
        if self._is_strict and spec.n is not None and as_count(n) is None:
            raise InputError(f"the claim's `n` is {n!r}, which is no count", fix="correct `n`")
        self._taken |= {as_number(value), as_number(n)}
        return Stated(
            spec=spec,
            metric=as_label(found(spec.metric)) or "score",
            figure=None if value is None else _printed(value, spec, place),
            place=None if value is None else place,
            run=as_label(found(spec.run)),
            task=as_label(found(spec.task)),
            splits=labels(spec.split),
            score=as_label(found(spec.score)),
            repeats=labels(spec.repeats),
            n=as_count(n),
            doubt=as_label(found(spec.doubt) or None),
        )

    def unread(self, harmless: str = "") -> Iterator[str]:
        """The other figures in the files of claims. `harmless` has patterns for the keys that hold none."""
        patterns = f"{_NO_FIGURES} {harmless}".split()
        for path, whole in self._documents.items():
            leaves = _numbers(whole.values["_value"], patterns, _MAX_DEPTH)
            if names := list(dict.fromkeys(name for name, value in leaves if value not in self._taken)):
                yield f"{at(path).path.rpartition('/')[2]}: no rule reads {listed([f'`{name}`' for name in names])}"


def _numbers(value: Any, harmless: list[str], depth: int) -> Iterator[tuple[str, float]]:
    """A long list holds items, not totals."""
    if isinstance(value, list) and depth and len(value) <= _MAX_DEPTH:
        for entry in value:
            yield from _numbers(entry, harmless, depth - 1)
    for name, inner in value.items() if isinstance(value, dict) and depth else ():
        if any(fnmatch.fnmatchcase(str(name).lower(), pattern) for pattern in harmless) or str(name).isdecimal():
            continue
        if isinstance(inner, int | float) and not isinstance(inner, bool):
            yield str(name), inner
        elif isinstance(inner, str) and _DECIMAL.fullmatch(inner):
            yield str(name), float(inner)
        yield from _numbers(inner, harmless, depth - 1)
