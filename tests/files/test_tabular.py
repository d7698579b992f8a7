import csv
import json

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.files import jsonfile
from evalrepro.files.tabular import iter_rows

ROWS = [{"id": "007", "answer": "NA"}, {"id": "é", "answer": "a, b"}]
CLEAN = 'id,answer\n007,NA\né,"a, b"\n'


@pytest.fixture
def read(tmp_path):
    def rows(content, expected=()):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [row.values for row in iter_rows(tmp_path / "file", expected)]

    return rows


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "id;answer\n007;NA\né;a, b\n",
        "id\tanswer\n007\tNA\né\ta, b\n",
        "sep=~\nid~answer\n007~NA\né~a, b\n",
        'id, answer\n007, NA\né, "a, b"\n',
        ' id ,answer ,,\n007,NA,,\né,"a, b",,\n',
        f"My results\n\n{CLEAN}",
        f"My results,\n,\n{CLEAN},\n\n",
        f"# saved on Monday, at noon\n{CLEAN}",
        'id,answer\n007,NA\nid,answer\né,"a, b"\n',
        "\n".join(map(json.dumps, ROWS)),
        "\n".join(map(json.dumps, ROWS)).encode("utf-16"),
        f"{json.dumps(ROWS[0])}\n\n{json.dumps(ROWS[1], indent=2)}",
        json.dumps(ROWS, indent=2),
        json.dumps({"version": 1, "data": ROWS}),
        json.dumps({"columns": ["id", "answer"], "data": [list(row.values()) for row in ROWS]}),
        json.dumps({name: {str(i): row[name] for i, row in enumerate(ROWS)} for name in ROWS[0]}),
    ],
)
def test_the_same_rows_however_saved(read, content):
    assert read(content) == ROWS


def test_expected_columns_find_the_header_and_give_the_spelling(read):
    assert read('Results, March\nID,Answer\n007,NA\né,"a, b"\n', ["id", "answer"]) == ROWS


def test_a_row_that_holds_a_list_is_not_unwrapped(read):
    row = {"id": 1, "messages": [{"role": "user"}]}
    assert read(json.dumps(row)) == [row]


def test_spaces_and_bare_quotes_are_text(read):
    assert read("a,b\n 1, 2\n") == [{"a": " 1", "b": " 2"}]
    assert read('a\tb\n"Hi" she said\t5"\n') == [{"a": '"Hi" she said', "b": '5"'}]


def test_a_huge_cell(read):
    assert len(read("a,b\n1," + "x" * 10**6)[0]["b"]) == 10**6


def test_lines_are_where_rows_start(tmp_path):
    (tmp_path / "a.csv").write_text('Title\na,b\n"two\nlines",1\n\n2,3\n')
    assert [row.line for row in iter_rows(tmp_path / "a.csv")] == [3, 6]


@pytest.mark.parametrize(
    ("content", "words", "line"),
    [
        (CLEAN.encode("cp1252"), "encoding cannot be told", 3),
        ("a,a\n1,2\n", "two columns are called `a`", 1),
        ("a,b\n1,2\n1,2,3\n4,5\n", "this row has 3", 3),
        ("a,b\n1,2\n3,4\n5\n", "this row has 1", 4),
        ('a,b\n1,2\n3,"cut', "truncated", 3),
        ('{"a": 1}\n{"a": tr', "truncated", 2),
        ('[{"a": 1},\n', "truncated", 2),
        ('{"a": 1}\n{"a": 1,}\n{"a": 1}', "not valid JSON", 2),
        ('// note\n{"a": 1}', "comment", 1),
        ("```csv\na,b\n```", "fence", 1),
        ("[1, 2]", "not a JSON object", 1),
        ('{"a":' * 100_000, "nested too deeply", 1),
        (b"PK\x03\x04...", "damaged", None),
        (b"PAR1...", "damaged", None),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause_and_the_line(read, content, words, line):
    with pytest.raises(InputError, match=words) as raised:
        read(content)
    assert raised.value.location.line == line


CELLS = st.text(st.sampled_from('ab1 ,;|\t"\né'), max_size=6)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_writes_comes_back(tmp_path, cells, separator):
    rows = [{"id": str(number), "left": left, "right": right} for number, (left, right) in enumerate(cells)]
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", "left", "right"], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    assert [row.values for row in iter_rows(tmp_path / "a.csv")] == rows


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=5), st.integers(1, 9))
def test_streaming_does_not_depend_on_where_chunks_end(tmp_path, monkeypatch, values, chunk):
    monkeypatch.setattr(jsonfile, "_CHUNK_CHARS", chunk)
    (tmp_path / "a.json").write_text(json.dumps({"a": 1.5, "rows": values, "z": [1]}, indent=1))
    fields = [(key, value) for key, _, value in jsonfile.iter_fields(tmp_path / "a.json", "rows")]
    assert fields == [("a", 1.5), *(("rows", value) for value in values), ("z", [1])]


@given(st.binary(max_size=40) | st.text(st.sampled_from('{}[]",:;\t\n\r\0 a1#sep='), max_size=30))
def test_any_content_gives_rows_or_a_clean_error(read, content):
    try:
        assert all(isinstance(row, dict) for row in read(content))
    except InputError as error:
        assert error.location


def test_parquet(tmp_path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a")
    assert [row.values for row in iter_rows(tmp_path / "a")] == ROWS
