import random
from pathlib import Path

import pytest

from evalrepro.runs.reader import read_one_run
from evalrepro.scoring.items import Judgment, Reply
from evalrepro.scoring.tools.alpaca_eval import LikelihoodVerdict
from evalrepro.scoring.tools.mt_bench import MarkedVerdict
from tests.support.outside_runs import (
    annotation,
    checked,
    errors,
    healthy_mt_pairs,
    mt_pair,
    score_of,
    soft,
    statuses,
    write_json,
    write_lines,
)


def test_verdicts_are_from_the_judged_side():
    texts = [("[[A]]", True), ("[[A]]", False), ("[[B]], not [[C]]", False), ("[[C]]", True), ("hm", True)]
    reply = Reply(judgments=tuple(Judgment(text, target_first=first) for text, first in texts))
    assert MarkedVerdict().verdicts(reply) == ["win", "loss", "win", "tie", None]


def test_a_label_that_is_not_offered_has_no_probability():
    replies = [Reply(judgments=(Judgment(logprobs=logprobs, target_first=True),)) for logprobs in ({"m": -9.0}, {})]
    assert [LikelihoodVerdict().shares(reply) for reply in replies] == [[1.0], [None]]


@pytest.fixture
def pairs(tmp_path):
    return write_lines(tmp_path / "gpt-4_pair.jsonl", healthy_mt_pairs())


def claiming(path, text):
    claims = path.with_name("claims.csv")
    claims.write_text(text)
    return checked(path, claims=claims)


def test_a_win_needs_both_games(pairs):
    report = checked(pairs)
    assert {s.metric: s.recomputed for s in report.scores} == {
        "win_rate": 0.5,
        "loss_rate": 0.25,
        "win_rate_adjusted": 0.625,
    }
    assert report.exit_code == 3
    item = read_one_run(pairs).tasks[0].items[0]
    assert (item.question, item.replies[0].text, item.replies[0].baseline) == ("Why?", "Because.", "No idea.")


@pytest.mark.parametrize(
    ("claims", "code"),
    [
        ("metric,value,task\nwin_rate_adjusted,0.625,new", 0),
        ("Task;Metric;Value\nnew;win_rate_adjusted;62,5", 0),
        ("task,metric,value\nnew,win_rate_adjusted,63%\nnew,score,8.2", 0),
        ("task,metric,value\nnew,win_rate,0.5\nnewer,win_rate,0.1", 3),
        ("task,metric,value\nold,win_rate,0.25", 0),
        ("task,metric,value\nnew,win_rate_adjusted,0.64", 1),
        ("task,metric,value\nnew,win_rate,1", 1),
        ("task,metric,value\nnew,wins,0.5", 2),
        ("task,metric,value\nnewer,win_rate,0.5", 3),
        ("task,metric,value\n", 2),
        ("metric,value\nwin_rate,0.5", 2),
        ('task,metric,value\nnew,win_rate,"1,234"', 2),
    ],
)
def test_claims_from_a_file(pairs, claims, code):
    assert claiming(pairs, claims).exit_code == code


def test_a_tie_stored_as_a_win_differs(tmp_path):
    records = [*healthy_mt_pairs(), mt_pair(6, "[[C]]", "[[C]]", ("model_1", "model_1"))]
    report = checked(write_lines(tmp_path / "pair.jsonl", records))
    assert (report.exit_code, report.findings[0].items, report.findings[0].location.line) == (1, ["6"], 6)


@pytest.mark.parametrize("texts", [("A is better", "B is better"), ("Not [[B]] but [[A]]", "Not [[A]] but [[B]]")])
def test_a_forks_own_parser_is_not_disputed(tmp_path, texts):
    path = write_lines(tmp_path / "pair.jsonl", [mt_pair(1, *texts, ("model_1", "model_1"))])
    assert score_of(claiming(path, "task,metric,value\nnew,win_rate,1.0"), "win_rate").status == "consistent"


def test_pairs_rated_apart(tmp_path):
    record = mt_pair(1, "[[8]]", "[[3]]", ("model_1", "model_1"), m1_score=8, m2_score=3)
    report = checked(write_lines(tmp_path / "pair.jsonl", [record]))
    assert (score_of(report, "win_rate").recomputed, errors(report)) == (1.0, set())


def test_single_ratings_by_turn_and_category(tmp_path):
    rows = [(81, 1, "Rating: [[9]]", 9), (81, 2, "[7.5]", 7.5), (111, 1, "[[3]]", 3), (111, 2, "none", -1)]
    records = [{"question_id": q, "model": "new", "judgment": text, "score": s, "turn": t} for q, t, text, s in rows]
    path = write_lines(tmp_path / "single.jsonl", records)
    report = claiming(path, "metric,split,value\nscore,,6.5\nscore,Writing,8.25\nscore,turn 1,6.0")
    assert (report.exit_code, score_of(report, "score", "math").recomputed) == (0, 3)


def alpaca(folder, annotations, row, name="leaderboard.csv"):
    (folder / name).write_text(f",win_rate,n_wins_base,n_total,discrete_win_rate\nother,99,1,1,99\nnew,{row}\n")
    return write_json(folder / "annotations.json", annotations)


def test_soft_verdicts_are_read_from_logprobs(tmp_path):
    annotations = [soft("a", 0.9), soft("b", 0.2), soft("c", 0.2), annotation("d", 1.5, output="Theirs.")]
    alpaca(tmp_path, annotations, "45.0,2,4,37.5")
    for path in (tmp_path, tmp_path / "leaderboard.csv"):
        report = checked(path)
        assert (statuses(report), report.exit_code) == (["reproduced"] * 2, 0)


def test_a_flipped_preference_differs(tmp_path):
    annotations = [soft(f"question {number}", 0.25) for number in range(20)]
    annotations[3]["preference"] = 1.75
    report = checked(alpaca(tmp_path, annotations, "27.5,19,20,"))
    assert (statuses(report), len(report.findings[0].items)) == (["differs"], 1)


def test_another_seed_is_not_disputed(tmp_path):
    annotations = [soft(f"question {number}", 0.25, seed=7) for number in range(20)]
    assert statuses(checked(alpaca(tmp_path, annotations, "25.0,20,20,"))) == ["consistent"]


def test_rankings(tmp_path):
    ranking = "[{'model': 'model_2', 'rank': 1}, {'model': 'model_1', 'rank': 2}]"
    model_first = random.Random("is_switched_outputsa0").choices([False, True])[0]
    path = alpaca(tmp_path, [annotation("a", 1 if model_first else 2, ranking)], f"{0 if model_first else 100}.0,0,1,")
    assert statuses(checked(path)) == ["reproduced"]


@pytest.mark.parametrize(
    ("row", "status", "rules"),
    [
        ("50.0,1,3,", "consistent", set()),
        ("55.0,1,3,", "differs", {"score-mismatch"}),
        ("50.0,1,9,", "unchecked", {"items-missing"}),
    ],
)
def test_stored_preferences_with_old_ties_and_failures(tmp_path, row, status, rules):
    annotations = [annotation(str(number), preference) for number, preference in enumerate([2, 1, 0, None])]
    report = checked(alpaca(tmp_path, annotations, row))
    assert statuses(report) == [status]
    assert errors(report) == rules


def test_the_annotators_own_leaderboard_is_chosen(tmp_path):
    alpaca(tmp_path, [annotation("a", 2)], "10.0,0,1,", "another_leaderboard.csv")
    path = alpaca(tmp_path, [annotation("a", 2)], "100.0,0,1,", "judge_leaderboard.csv")
    assert checked(path).scores[0].claimed == 100
    assert checked(path, claims=tmp_path / "another_leaderboard.csv").exit_code == 1


def test_a_winner_may_be_stored_by_name(tmp_path):
    report = checked(write_lines(tmp_path / "pair.jsonl", [mt_pair(1, "[[A]]", "[[B]]", ("new", "new"))]))
    assert (score_of(report, "win_rate").recomputed, errors(report)) == (1.0, set())


def test_a_ranking_as_a_function_call(tmp_path):
    call = {"concise_explanation": "Clearer.", "ordered_models": [{"model": "M", "rank": 1}, {"model": "m", "rank": 2}]}
    model_first = random.Random("is_switched_outputsa0").choices([False, True])[0]
    path = alpaca(tmp_path, [annotation("a", 1 if model_first else 2, call)], f"{0 if model_first else 100}.0,0,1,")
    assert statuses(checked(path)) == ["reproduced"]


@pytest.mark.parametrize(("change", "rules"), [({}, {"items-duplicated"}), ({"annotator_index": 1}, set())])
def test_an_instruction_judged_twice(tmp_path, change, rules):
    assert errors(checked(alpaca(tmp_path, [annotation("a", 2), annotation("a", 2) | change], "100.0,0,,"))) == rules


@pytest.mark.parametrize("folder", ["new", "new/judge", "new--judge"])
def test_without_a_generator_the_folder_names_the_model(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    path = alpaca(tmp_path / folder, [annotation("a", 2) | {"generator_2": None}], "100.0,0,1,")
    assert statuses(checked(path)) == ["consistent"]


def ratings(*models):
    return [
        {"question_id": question, "model": model, "judgment": f"[[{score}]]", "score": score}
        for score, model in enumerate(models, 7)
        for question in (1, 2)
    ]


def test_each_model_is_a_run(tmp_path):
    single = write_lines(tmp_path / "single.jsonl", ratings("a", "b"))
    both = write_json(tmp_path / "both.json", [annotation("q", 2), annotation("q", 1) | {"generator_2": "b"}])
    found = [(s.run.rpartition("#")[2], s.task, s.recomputed) for path in (single, both) for s in checked(path).scores]
    assert found[:3] == [("a", "mt_bench", 7), ("b", "mt_bench", 8), ("new", "judge", 100)]
    assert found[-1] == ("b", "judge", 0)
    assert [score.recomputed for score in checked(f"{single}#b").scores] == [8]
    for column in ("model", "task"):
        assert statuses(claiming(single, f"{column},metric,value\na,score,7\nb,score,9")) == ["reproduced", "differs"]


def test_the_baseline_is_a_run_when_named(pairs):
    assert score_of(checked(f"{pairs}#old"), "win_rate").recomputed == 0.25


def test_an_import_of_the_first_edition_keeps_its_task_names():
    report = checked(Path(__file__).parents[1] / "release/imports/mt-bench")
    assert (report.exit_code, [(s.task, s.recomputed) for s in report.scores]) == (0, [("a", 7), ("b", 8)])
