"""Other people's runs, against values that were recomputed independently."""

import json

import pytest

from evalrepro.files.archive import open_archive
from evalrepro.runs.reader import find_runs
from evalrepro.runs.recompute import recompute
from tests.support.outside_runs import checked, errors, score_of, write_json

UNHEALTHY = {"simpleqa-no-samples": 3, "popularity-unscored": 3, "cancelled-json": 1, "ja-vicuna-calm2": 1}


@pytest.fixture
def manifest(shared):
    return {entry["path"]: entry["claims"] for entry in json.loads((shared / "runs/manifest.json").read_text())}


@pytest.mark.parametrize("tool", ["inspect", "helm", "lighteval", "alpaca-eval"])
def test_manifest_values(shared, manifest, tool):
    runs = {path: claims for path, claims in manifest.items() if path.startswith(f"runs/{tool}/")}
    assert runs
    for path, claims in runs.items():
        report, code = checked(shared / path), UNHEALTHY.get(path.rpartition("/")[2])
        assert report.exit_code == code if code else not (errors(report) or report.unreadable), path
        assert "stderr-mismatch" not in {finding.rule for finding in report.findings}
        scores = {(score.task, score.metric, score.parser or score.split): score for score in report.scores}
        for claim in claims:
            if claim["metric"] in ("stderr", "standard_error") or claim["metric"].startswith("n_"):
                continue
            score = scores[claim["task"], claim["metric"], claim["filter"]]
            assert (score.claimed, score.recomputed) == pytest.approx((claim["claimed"], claim["recomputed"])), path
            assert score.status == "reproduced" or code or claim["method"] == "stored", path


def test_mt_bench_categories(shared, manifest, tmp_path):
    *categories, pairwise = manifest["runs/mt-bench/phi-3-dpo"]
    claims = tmp_path / "claims.csv"
    claims.write_text(
        "metric,split,value\n" + "".join(f"score,{c['task'].split(':')[1]},{c['claimed']:.4f}\n" for c in categories)
    )
    folder = shared / "runs/mt-bench/phi-3-dpo"
    report = checked(folder / "gpt-4_single.jsonl", claims=claims)
    assert (report.exit_code, sum(score.status == "reproduced" for score in report.scores)) == (0, 8)
    ((run,),) = [found.read_all() for found in find_runs(folder / "gpt-4_single.jsonl")]
    assert recompute(run).results[0].estimate.stderr == pytest.approx(0.274, abs=5e-4)
    report = checked(folder / "gpt-4_pair.jsonl")
    assert (score_of(report, "win_rate_adjusted").recomputed, errors(report)) == (pairwise["recomputed"], set())


def test_ties_stored_as_wins(shared, manifest):
    report = checked(shared / "runs/mt-bench/ja-vicuna-calm2")
    assert errors(report) == {"score-mismatch"}
    assert '"tie, tie"' in report.findings[0].evidence[0]
    for claim in manifest["runs/mt-bench/ja-vicuna-calm2"]:
        score = score_of(report, claim["metric"])
        assert (100 * score.recomputed, score.n) == pytest.approx((claim["recomputed"], claim["n"]))


def test_the_targets_of_a_later_epoch_count(shared, tmp_path):
    (path,) = (shared / "runs/inspect/popularity-5epochs-claude").iterdir()
    with open_archive(path) as archive:
        log = archive.json("header.json")
        log["samples"] = [archive.json(name) for name in archive.names if name.startswith("samples/")]
    assert checked(write_json(tmp_path / "log.json", log)).exit_code == 0
    for sample in log["samples"]:
        sample["target"] = "Other" if sample["epoch"] == 2 else sample["target"]
    assert checked(write_json(tmp_path / "log.json", log)).exit_code == 1
