"""Verifies what the installed lm-eval writes, and the outside runs whose answers are known."""

import json
import subprocess
import sys

import pytest

from evalrepro.checks.verify import verify
from evalrepro.runs.reader import read_one_run
from tests.support import lm_eval_tasks
from tests.support.lm_eval_logs import errors, statuses


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lm-eval")
    done = subprocess.run([sys.executable, lm_eval_tasks.__file__, folder], capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


def test_what_lm_eval_writes_verifies(written):
    """In one test, since a parallel run would start lm-eval once for each."""
    for layout in ("out", "returned"):
        report = verify(written / layout)
        assert not errors(report) and not report.unreadable
        assert "stderr-mismatch" not in {finding.rule for finding in report.findings}
        found = {}
        for score in report.scores:
            found.setdefault(score.task, set()).add(str(score.status))
        known = [*lm_eval_tasks.DECLARED, *lm_eval_tasks.well_known(), "inner", "outer"]
        expected = {name: {"reproduced"} for name in known} | {name: {"consistent"} for name in lm_eval_tasks.CODED}
        # The reversing filter changes no item's score, so a scorer is inferred for it.
        assert found == expected | {"own_total": {"unchecked"}, "own_filter": {"reproduced"}}
    run = read_one_run(written / "out")
    weightings = {claim.key.task: claim.average.weighting for claim in run.claims if claim.average}
    assert weightings == {"inner": "equal", "outer": "size"}


def test_outside_runs_give_the_manifests_values(shared):
    manifest = json.loads((shared / "runs/manifest.json").read_text())
    runs = [run for run in manifest if "/lm-eval/" in run["path"] and "gsm8k-api" not in run["path"]]
    assert len(runs) == 12
    for run in runs:
        report = verify(shared / run["path"])
        assert not errors(report) and not report.unreadable, run["path"]
        scores = {(score.task, score.metric, score.parser): score for score in report.scores}
        assert len(scores) == len(run["claims"])
        for claim in (claim for claim in run["claims"] if claim["method"] != "none"):
            score = scores[claim["task"], claim["metric"], claim["filter"]]
            assert score.recomputed == pytest.approx(claim["recomputed"]), claim
            assert score.status == "reproduced" if claim["method"] == "raw" else score.status != "differs", claim


def test_reference_runs_are_reproduced(shared):
    for folder in (shared / "reference").iterdir():
        if "edited" not in folder.name:
            report = verify(folder)
            assert (report.exit_code, set(statuses(report))) == (0, {"reproduced"}), folder.name


@pytest.mark.parametrize(
    ("path", "rule", "words"),
    [
        ("reference/scripted-edited-score", "score-mismatch", "0.6200 is claimed"),
        ("reference/scripted-edited-outputs", "score-mismatch", "the first stage that differs is parsing"),
        ("runs/lm-eval/gsm8k-api", "items-missing", "3 of 1,319"),
        ("runs/lm-eval/gsm8k-api-tuned", "items-missing", "3 of 100"),
    ],
)
def test_damaged_runs_fail_for_the_right_reason(shared, path, rule, words):
    report = verify(shared / path)
    assert (report.exit_code, errors(report)) == (1, {rule})
    assert words in report.findings[0].message
