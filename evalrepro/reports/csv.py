"""Scores as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable

import msgspec

from evalrepro.files.escaping import inert
from evalrepro.findings.report import Score


def render_scores_csv(scores: Iterable[Score]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons finds no formula inside a name.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(Score.__struct_fields__)
    writer.writerows(map(inert, msgspec.structs.astuple(score)) for score in scores)
    return text.getvalue()
