from evalrepro.files.markdown import markdown_tables, outside_code

TEXT = r"""Printing results | all of them
| Model | a \| b |
|:--|--:|
| x | 1 |
| short |
the end

Model | Acc
--- | ---
y | 2
```
| in | code |
|---|---|
```
"""


def test_tables_keep_their_lines_and_their_ragged_rows():
    first, second = markdown_tables(outside_code(TEXT.splitlines()))
    assert first.header == (2, ["Model", r"a \| b"])
    assert first.rows == [(4, ["x", "1"]), (5, ["short"])]
    assert (second.header.cells, second.rows) == (["Model", "Acc"], [(10, ["y", "2"])])
