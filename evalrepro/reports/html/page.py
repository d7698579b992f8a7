"""Gathers what a page shows as runs are checked, and renders it."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from evalrepro import __version__
from evalrepro.checks.diff import compare
from evalrepro.checks.paradigms import rankings_of
from evalrepro.comparison import report as gap_words
from evalrepro.comparison.report import DiffReport
from evalrepro.findings import wording as words
from evalrepro.findings.report import Report
from evalrepro.findings.settings import Settings
from evalrepro.names import short_names
from evalrepro.reports.csv import render_scores_csv
from evalrepro.reports.html import sections
from evalrepro.reports.html.browser import MAX_ITEMS, Flips, ItemSample
from evalrepro.reports.html.figures import figures_of
from evalrepro.reports.terminal import verdict
from evalrepro.runs.scored import ScoredRun
from evalrepro.runs.summary import RunSummary, summarize

_ASSETS = Path(__file__).parent


class Page:
    """Takes what it needs from each run as it is checked. Only while there are at most two are they kept whole."""

    def __init__(self, max_items: int = MAX_ITEMS) -> None:
        self.comparison: DiffReport | None = None
        self._names: list[str] = []
        self._summaries: list[RunSummary] = []
        self._settings = Settings()
        self._browser = ItemSample(max_items)
        self._kept: list[ScoredRun] = []

    def observe(self, scored: ScoredRun) -> None:
        self._names.append(scored.run.name)
        self._summaries.append(summarize(scored, with_outline=True))
        self._kept.append(scored)
        if len(self._summaries) > 2:
            self._sample_items([{}] * len(self._kept))

    def _sample_items(self, flips: list[Flips]) -> None:
        for scored, flipped in zip(self._kept, flips, strict=False):
            self._browser.add(scored, flipped)
        self._kept = []

    def compare(self, settings: Settings, vary: Collection[str] = ()) -> None:
        """Call it once every run is in."""
        self._settings = settings
        if len(self._kept) == 2:
            found = compare(self._kept[0], self._kept[1], settings, vary)
            settings.settle(found)
            found.conclude()
            if any(gap.n or gap.task == gap.task_b for gap in found.gaps):
                self.comparison = found
        self._sample_items(_flips(self.comparison))

    def render(self, checked: Report) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_ASSETS),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        style, script = ((_ASSETS / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
        names = short_names(self._names)
        environment.globals.update(words=words, gap_words=gap_words, sections=sections)
        environment.filters.update(prose=_prose, short=lambda run: names.get(run, run))
        return environment.get_template("page.html.jinja").render(
            report=checked,
            verdict=verdict(checked),
            comparison=self.comparison,
            runs=list(map(figures_of, self._summaries)),
            settings=self._settings,
            rankings=rankings_of(self._summaries, self._settings),
            table_cells=[score for score in checked.scores if score.run not in names and score.claimed is not None],
            browser=self._browser,
            items=_script_safe_json(self._browser.data(names)),
            csv=_base64(render_scores_csv(checked.scores).encode(errors="replace")),
            style=style,
            script=script,
            policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}; "
            "base-uri 'none'; form-action 'none'",
            version=__version__,
        )


def _flips(comparison: DiffReport | None) -> list[Flips]:
    in_a: dict[tuple[str, str], int] = {}
    in_b: dict[tuple[str, str], int] = {}
    for gap in comparison.gaps if comparison else ():
        for item in (*gap.gained, *gap.lost):
            in_b[gap.task_b, gap.ids_in_b.get(item, item)] = in_a.setdefault((gap.task, item), len(in_a))
    return [in_a, in_b]


def _prose(text: str) -> Markup:
    """A message, escaped, with what stands in backticks as code."""
    pieces = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _script_safe_json(value: Any) -> str:
    """Without a `<`, no text can end the element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _source(text: str) -> str:
    """The Content Security Policy's name for exactly this style sheet or script."""
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"
