"""A results file: its scores, task configs and what it says about the run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, Location, at
from evalrepro.files.jsonfile import parse_json
from evalrepro.files.text import read_text
from evalrepro.runs.kit import COPY_AGAIN, mapping
from evalrepro.scoring.averages import ScoreKey

Release = tuple[int, ...]
_NO_SCORES = ("alias", "name", "sample_len", "samples", "sample_count")


def whole_number(value: Any) -> int | None:
    number = as_number(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else None


def as_number(value: Any) -> float | None:
    """lm-eval writes NumPy's and torch's scalars as their text."""
    if isinstance(value, str):
        value = {"True": 1, "False": 0}.get(value, value.removeprefix("tensor(").partition(", device=")[0].rstrip(")"))
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


@dataclass(frozen=True)
class ReportedScore:
    """One score, as the results file has it."""

    key: ScoreKey
    value: float | None
    stderr: float | None
    location: Location


class Results:
    def __init__(self, path: Path, document: dict[str, Any], text: str = "") -> None:
        self.path = path
        self.document = document
        self._text = text
        self._place = at(path)

    @classmethod
    def read(cls, path: Path) -> Results:
        text = read_text(path)
        results = cls(path, mapping(parse_json(text, path)), text)
        scores = results.document.get("results")
        if not isinstance(scores, dict) or not all(isinstance(entry, dict) for entry in scores.values()):
            raise InputError("`results` does not hold a table of scores for each task", at(path), COPY_AGAIN)
        if "configs" not in results.document and not any("," in name for entry in scores.values() for name in entry):
            raise InputError(
                "this file is from lm-eval 0.3 or earlier, which logs neither task configs nor scored samples",
                at(path),
                "run the evaluation again with lm-eval 0.4.0 or later and `--log_samples`",
            )
        return results

    def section(self, name: str) -> dict[str, Any]:
        return mapping(self.document.get(name))

    @cached_property
    def version(self) -> str | None:
        version = self.document.get("lm_eval_version")
        return version if isinstance(version, str) and version[:1].isdigit() else None

    @cached_property
    def release(self) -> Release:
        """The recorded version, or else a typical one of those that write this layout."""
        if self.version:
            return tuple(map(int, re.findall(r"\d{1,4}", re.split("[a-z+]", self.version)[0])))
        if "n-samples" in self.document:
            return (0, 4, 5)
        return (0, 4, 2) if "group_subtasks" in self.document else (0, 4, 0)

    @cached_property
    def task_names(self) -> list[str]:
        """The entries of `results` that are no groups."""
        configs, children = self.section("configs"), self.section("group_subtasks")
        has_configs = any(name in configs for name in self.section("results"))
        return [
            name
            for name in self.section("results")
            if name in configs
            or (
                not children.get(name)
                and name not in self.section("groups")
                and (not has_configs or name in self.section("n-samples"))
            )
        ]

    def declared(self, task: str) -> int | None:
        entry = mapping(self.section("results").get(task))
        counts = [mapping(self.section("n-samples").get(task)).get("effective"), entry.get("sample_len")]
        return max(filter(None, map(whole_number, [*counts, entry.get("samples")])), default=None)

    def reported(self, name: str, section: str = "results") -> Iterator[ReportedScore]:
        entry = mapping(self.section(section).get(name))
        for label, value in entry.items():
            metric, comma, pipeline = label.partition(",")
            is_score = comma or (label not in _NO_SCORES and isinstance(value, int | float))
            if is_score and not (metric.endswith("_stderr") and f"{metric[:-7]}{comma}{pipeline}" in entry):
                stderr = as_number(entry.get(f"{metric}_stderr{comma}{pipeline}"))
                place = self.locate(section, name, label)
                yield ReportedScore(ScoreKey(name, metric, pipeline or None), as_number(value), stderr, place)

    def available(self, task: str) -> int | None:
        """The size of the data set, before any limit."""
        return whole_number(mapping(self.section("n-samples").get(task)).get("original"))

    @cached_property
    def _keys(self) -> dict[tuple[str, str], tuple[int, int]]:
        """The offset and line of each task's entry in each section, found in one pass over an indented file."""
        found, section, counted, line = {}, "", 0, 1
        indent = re.match(r"\s*\{\r?\n([ \t]+)", self._text)
        for key in re.finditer(rf'\n{indent[1]}({indent[1]})?"([^"\n]*)":', self._text) if indent else ():
            line, counted = line + self._text.count("\n", counted, key.end()), key.end()
            if key[1]:
                found[section, key[2]] = (counted, line)
            else:
                section = key[2]
        return found

    def locate(self, section: str, name: str, label: str | None = None) -> Location:
        if (section, name) not in self._keys:
            return self._place
        offset, line = self._keys[section, name]
        below = self._text.count("\n", offset, max(self._text.find(f'"{label}"', offset), offset)) if label else 0
        return Location(self._place.path, line + below)
