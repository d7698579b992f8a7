"""Stored item scores whose scorer is unknown, against the raw outputs."""

import json
import shutil
from statistics import fmean

import pytest

from evalrepro.scoring.metric import METRICS
from tests.support.outside_runs import checked, errors, statuses
from tests.support.runs import bare_claim, build_run, check, item, task

RIGHT = [n % 4 != 0 for n in range(20)]
BOXED = [rf"So $\boxed{{\frac{{{2 * n + 1}}}{{{2 if right else 7}}}}}$." for n, right in enumerate(RIGHT)]
HALVES = [f"{n}.5" for n in range(20)]


def looked_at(outputs, targets, stored):
    run = task([item(n, *pair) for n, pair in enumerate(zip(outputs, targets, strict=True))])
    stored = [float(each) for each in stored]
    custom = bare_claim("sums", "exact_match", fmean(stored), stored=stored, combiner=METRICS.create("exact_match"))
    report = check(build_run(run, claims=[custom]))
    return report.scores[0], {finding.rule for finding in report.findings}


def test_a_scorer_that_gives_every_item_score_is_inferred():
    score, rules = looked_at(BOXED, HALVES, RIGHT)
    assert (score.status, score.scorer, score.confirmed, rules) == ("reproduced", "math@2", 20, set())


def test_a_faulty_scorer_is_inferred_and_the_careful_one_gives_its_opinion():
    score, _ = looked_at(BOXED[:10] + [rf"\boxed{{{half}}}" for half in HALVES[10:]], HALVES, [0] * 10 + [1] * 10)
    assert (score.status, score.scorer, score.second_opinion) == ("reproduced", "hendrycks@1", 17 / 20)


def test_one_item_in_dispute_is_named_and_accuses_nobody():
    score, rules = looked_at(BOXED, HALVES, [True, *RIGHT[1:]])
    assert (score.status, score.confirmed, score.disputed) == ("consistent", 19, ["0"])
    assert (score.second_opinion, rules) == (0.75, set())


def test_junk_in_place_of_the_outputs_is_noticed():
    score, rules = looked_at([f"lorem {'x' * n}" for n in range(20)], HALVES, RIGHT)
    assert (score.status, score.confirmed) == ("consistent", 5) and "scores-unrelated" in rules


def test_agreement_on_all_zeros_shows_nothing():
    assert looked_at([f"lorem {'x' * n}" for n in range(20)], HALVES, [0] * 20)[0].status == "consistent"


def test_letters_and_overlap_are_inferred_too():
    assert looked_at([f"Answer: {letter}" for letter in "ABCA"], "ABCD", [1, 1, 1, 0])[0].status == "reproduced"
    score, _ = looked_at(["red fox", "owl", "old grey cat"], ["red hen", "owl", "cat"], [0.5, 1, 0.5])
    assert (score.status, score.scorer) == ("reproduced", "none@1 squad_f1@1")


@pytest.mark.parametrize(
    "name", ["lm-eval/aime24-custom-scorer", "lm-eval/math500-custom-scorer", "inspect/aime2025-custom-scorer"]
)
def test_other_peoples_mathematics_runs(shared, name, tmp_path):
    report = checked(shared / "wild" / name)
    assert "reproduced" in statuses(report) and not errors(report)
    if name.startswith("lm-eval"):
        folder = shutil.copytree(shared / "wild" / name, tmp_path / "run", copy_function=shutil.copyfile)
        (path,) = folder.glob("samples_*")
        junk = {"resps": [["lorem ipsum"]], "filtered_resps": ["lorem ipsum"]}
        path.write_text("".join(json.dumps(json.loads(line) | junk) + "\n" for line in path.read_text().splitlines()))
        report = checked(folder)
        assert "reproduced" not in statuses(report) and "scores-unrelated" in {each.rule for each in report.findings}


def test_ifevals_random_letter_leaves_the_rest_confirmed(shared):
    report = checked(shared / "wild/lm-eval/ifeval-random-letter")
    doubted = [score for score in report.scores if score.status == "consistent"]
    assert doubted and not errors(report)
    assert all(score.confirmed >= 48 and score.confirmed + len(score.disputed) == 50 for score in doubted)
