"""`plot.csv`: a run's main scores as rows, since `dvc plots` cannot draw from `scores.json`."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from evalrepro.files.atomic import write_atomic
from evalrepro.files.escaping import inert
from evalrepro.runs.run import Claim
from evalrepro.runs.store.records import PLOT

_MAX_BARS = 40


def write_plot(folder: Path, claims: Sequence[Claim]) -> None:
    """A large suite keeps its last scores, which are its top averages."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["score", "value", "ci_low", "ci_high"])
    for claim in [claim for claim in claims if claim.details][-_MAX_BARS:]:
        interval = [(claim.details or {}).get(end) for end in ("ci_low", "ci_high")]
        writer.writerow([inert(str(claim.key)), claim.value, *interval])
    write_atomic(folder / PLOT, text.getvalue().encode())
