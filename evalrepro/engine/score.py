"""Scores a folder's stored outputs and writes the scores beside them. It never calls a model."""

from __future__ import annotations

import logging
from pathlib import Path

from evalrepro.checks.recompute import recompute
from evalrepro.checks.scored import ScoredRun
from evalrepro.contract.contract import Scoring
from evalrepro.contract.spec import write_stored
from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.stored import FORMAT, read_stored
from evalrepro.runs.store.claims import write_item_scores, write_scores
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.plot import write_plot
from evalrepro.runs.store.read import read_evidence
from evalrepro.runs.store.records import SCORES, SCORING, ScoringRecord

_LOG = logging.getLogger(__name__)


def _previous(folder: Path) -> ScoringRecord | None:
    try:
        return read_stored(folder / SCORING, ScoringRecord)
    except InputError:
        return None


def score_folder(folder: Path, scoring: Scoring) -> ScoredRun:
    outputs = StoredOutputs.open(folder)
    run, judgments_digest = read_evidence(outputs, scoring)
    for defect in run.defects:
        raise InputError(defect.message, defect.location, defect.fix)
    for task in run.tasks:
        if task.absent:
            raise InputError("there is nothing to score", at(outputs.path), task.absent)
    scored = recompute(run)
    claims, previous = scored.as_claims(), _previous(folder)
    (folder / SCORING).unlink(missing_ok=True)
    record = ScoringRecord(
        format=FORMAT,
        scoring_id=scoring.id,
        generation_id=outputs.record.generation_id,
        outputs_digest=outputs.record.outputs_digest,
        judgments_digest=judgments_digest,
        item_scores_digest=write_item_scores(folder, run, claims),
        scoring=scoring,
    )
    if write_scores(folder, claims) and record == previous:
        _LOG.warning("%s was not what the outputs give, and has been rewritten", shown_path(folder / SCORES))
    write_plot(folder, claims)
    write_stored(folder / SCORING, record)
    return scored
