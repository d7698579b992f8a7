import pytest

from evalrepro.errors import InputError
from evalrepro.runs.reader import ReadOptions, read_one_run
from tests.support.outside_runs import checked, errors, write_lines


def test_nothing_is_claimed_so_nothing_passes(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("Output,Target\n007,007\n7,007\n")
    report = checked(path)
    assert (report.scores[0].claimed, report.scores[0].recomputed, report.exit_code) == (None, 0.5, 3)


def test_named_columns_references_and_choices(tmp_path):
    path = write_lines(tmp_path / "p.jsonl", [{"key": 7, "said": "b", "gold": ["b", 2], "choices": ["a", "b"]}])
    (item,) = (
        read_one_run(path, ReadOptions(output_column="said", target_column="gold", id_column="key")).tasks[0].items
    )
    assert (item.id, item.replies[0].text, item.targets, item.gold) == ("7", "b", ("b", "2"), (1,))


def test_repeats_as_a_list_or_as_rows(tmp_path):
    rows = [{"id": "q", "repeat": number, "output": text, "target": "a"} for number, text in enumerate("ab")]
    for records in (rows, [{"id": "q", "output": ["a", "b"], "target": "a"}]):
        (score,) = checked(write_lines(tmp_path / "p.jsonl", records)).scores
        assert (score.n, score.recomputed) == (1, 0.5)


@pytest.mark.parametrize(
    ("second", "rule"), [({"id": 1, "output": "a"}, "items-duplicated"), ({"id": 2, "output": None}, "items-missing")]
)
def test_doubled_and_failed_rows(tmp_path, second, rule):
    records = [{"id": 1, "output": "a", "target": "a"}, second | {"target": "a"}]
    assert errors(checked(write_lines(tmp_path / "p.jsonl", records))) == {rule}


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({"said": "a", "target": "a"}, "--output-column"),
        ({"hello": "world"}, "unknown format"),
        ({"output": "a", "target": None}, "no target"),
        ({"output": {"text": "a"}, "target": "a"}, "not text"),
        ({"output": ["a", "b"], "target": ["a", "b"]}, "columns"),
    ],
)
def test_refusals(tmp_path, record, words):
    with pytest.raises(InputError, match=words):
        read_one_run(write_lines(tmp_path / "p.jsonl", [record]))


def test_in_a_folder_predictions_are_found_only_alone(tmp_path):
    write_lines(tmp_path / "data.jsonl", [{"output": "a", "wanted": "a"}])
    assert checked(tmp_path).exit_code == 2
    assert [score.recomputed for score in checked(tmp_path, target_column="wanted").scores] == [1.0]
    write_lines(tmp_path / "other.jsonl", [{"output": "a", "wanted": "a"}])
    assert checked(tmp_path, target_column="wanted").exit_code == 2


@pytest.mark.parametrize(
    ("rows", "line", "words"),
    [("1,3,3\n2,4,5\nTotal,7,8\n", 4, "totals"), (",kg,kg\n1,3,3\n2,4,5\n", 2, "units")],
)
def test_a_sheets_totals_and_units_are_no_predictions(tmp_path, rows, line, words):
    (path := tmp_path / "p.csv").write_text(f"id,output,target\n{rows}")
    (problem,) = checked(path).unreadable
    assert (problem.location.line, words in problem.message) == (line, True)


def test_an_answer_may_be_the_word_total(tmp_path):
    (path := tmp_path / "p.csv").write_text("id,output,target\n1,mean,sum\n2,Total,Total\n")
    assert checked(path).scores[0].recomputed == 0.5
