"""Files of runs that an editor, a spreadsheet or pandas saved again."""

import pytest

from evalrepro import verify
from evalrepro.tables.papers.sheets import read_summary
from tests.support.samples import SAMPLES, load, save


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda text: text.replace("\n", "\r"), 0),
        (lambda text: text.replace(",", ";").replace(".", ","), 0),
        (lambda text: text.replace(",", ", "), 0),
        (lambda text: text.replace("0.", "0.9", 1), 1),
        (lambda text: text.replace("0.", "0.9", 1).replace("score", "name", 1), 1),
        (lambda text: text.replace("\n", ",7\n").replace(",7", "", 1), 1),
    ],
)
def test_a_plot_is_held_to_the_scores_by_value(tmp_path, change, code):
    SAMPLES["evalrepro"].write(tmp_path)
    (plot,) = tmp_path.rglob("plot.csv")
    plot.write_bytes(change(plot.read_text()).encode())
    assert verify(tmp_path).exit_code == code


def test_whole_numbers_with_a_point_are_the_same_questions(tmp_path):
    SAMPLES["mt-bench"].write(tmp_path)
    path = tmp_path / "single.jsonl"
    before = verify(path).scores
    save(path, [row | {name: float(row[name]) for name in ("question_id", "turn")} for row in load(path)])
    assert verify(path).scores == before


@pytest.mark.parametrize(("wrapped", "words"), [("```json\n{}\n```\n", "code fence"), ("// saved\n{}", "comment")])
def test_what_wraps_a_file_is_named(tmp_path, wrapped, words):
    SAMPLES["home-made"].write(tmp_path)
    path = tmp_path / "metrics.json"
    path.write_text(wrapped.format(path.read_text()))
    report = verify(tmp_path)
    assert report.exit_code == 3
    assert [words in each.reason for each in report.passed_over if each.path.endswith("metrics.json")] == [True]


def test_a_summary_with_nan_is_still_read(tmp_path):
    (path := tmp_path / "summary.json").write_text('{"small": {"acc": 0.50, "f1": NaN}}')
    (grid,) = read_summary(path).grids
    assert [[box.text for box in row] for row in grid.rows] == [["name", "acc"], ["small", "0.50"]]
