"""Claims from a file of their own, on any kind of run."""

import pytest

import evalrepro
from evalrepro.runs.reader import ReadOptions
from tests.support.lm_eval_logs import Log, errors
from tests.support.samples import SAMPLES, file_at

WORDY = "output,target\nSo it is 4.,4\nThat makes 9.,9\nWe get only 2.,3\nSo it is 5.,5\n"


def claiming(path, text, folder):
    (folder / "claimed.csv").write_text(text)
    return evalrepro.verify(path, options=ReadOptions(claims=folder / "claimed.csv"))


@pytest.mark.parametrize("name", ["lm-eval", "inspect", "helm", "lighteval", "evalrepro"])
def test_a_second_figure_is_held_to_the_outputs(name, tmp_path):
    (folder := tmp_path / "run").mkdir()
    SAMPLES[name].write(folder)
    own = evalrepro.verify(folder).scores[0]
    row = f"task,metric,parser,split,value\n{own.task},{own.metric},{own.parser or ''},{own.split or ''},"
    right, wrong = (claiming(folder, f"{row}{100 * own.claimed + off:.1f}%", tmp_path) for off in (0, -0.2))
    assert (right.exit_code, right.scores[-1].status, right.scores[-1].scale) == (0, "reproduced", 100)
    assert (errors(wrong), wrong.scores[0].status, wrong.scores[-1].status) == (
        {"score-mismatch"},
        "reproduced",
        "differs",
    )


@pytest.mark.parametrize(
    ("columns", "cells", "code", "rules"),
    [
        ("", "0.75", 3, ["figure-in-doubt"]),
        ("", "0.00", 3, []),
        (",parser", "0.75,number", 0, []),
        (",parser", "0.75,none", 1, ["score-mismatch"]),
        (",parser,n", "0.75,number,5", 1, ["record-mismatch"]),
        (",parser,stderr", "0.75,number,0.10", 0, ["stderr-mismatch"]),
    ],
)
def test_a_guess_neither_acquits_nor_accuses(tmp_path, columns, cells, code, rules):
    (tmp_path / "p.csv").write_text(WORDY)
    report = claiming(tmp_path / "p.csv", f"metric,value{columns}\nexact_match,{cells}\n", tmp_path)
    assert (report.exit_code, [finding.rule for finding in report.findings]) == (code, rules)


def test_a_column_that_nothing_reads_is_listed(tmp_path):
    SAMPLES["predictions"].write(tmp_path)
    report = claiming(file_at(tmp_path, "answers.jsonl"), "metric,value,seed\nexact_match,0.50,3\n", tmp_path)
    assert any("`seed`" in each.reason for each in report.not_checked)


@pytest.mark.parametrize(
    ("task", "code", "last"), [("odd", 0, "reproduced"), ("gone", 3, "unchecked"), ("sums", 2, "unchecked")]
)
def test_among_several_runs_a_row_is_about_exactly_one(tmp_path, task, code, last):
    for name, log in (("a", Log().add_generation()), ("b", Log().add_generation().add_choice())):
        (tmp_path / "runs" / name).mkdir(parents=True)
        log.write(tmp_path / "runs" / name)
    own = next(score for score in evalrepro.verify(tmp_path / "runs/b").scores if score.task == task or task == "gone")
    rows = f"task,metric,parser,value\n{task},{own.metric},{own.parser},{own.claimed:.3f}\n"
    report = claiming(tmp_path / "runs", rows, tmp_path)
    assert (report.exit_code, report.scores[-1].status, errors(report)) == (code, last, set())
