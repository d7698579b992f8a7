"""Reading tables as people save them, printing them, and their copies in Markdown files."""

import csv
import io
import json

import pytest

from evalrepro.checks.verify import verify
from tests.support.tables import cell, cited, errors, mean, statuses, write_table

SHEETS = {
    "plain": b"row,column,value,shots,source\nM,A,10.5,5,p\nM,B,20.5,5,p\n",
    "excel": "\ufeffRow;Column;Value;Shots;Source;Checked by\r\nM;A;10,5;5;p;\r\n;;;;;\r\nM;B;20,5%;5;p;x\r\n".encode(),
    "utf-16": (
        "Table 1\t\t\t\t\nrow\tcolumn\tvalue\tshots\tsource\n" + "M\tA\t10.5\t5.0\tp\nM \tB\t20.5\t5\tp\nM\tC\t\t\t\n"
    ).encode("utf-16"),
}
README = "# Results\n\n<!-- evalrepro-table main -->\n<!-- /evalrepro-table -->\n\nThe end.\n"


@pytest.mark.parametrize("sheet", SHEETS)
def test_cells_in_a_sheet(tmp_path, sheet):
    (tmp_path / "cells.csv").write_bytes(SHEETS[sheet])
    report = verify(write_table(tmp_path / "t.yaml", "cells.csv", [mean("AB", "15.5", shots=5)], declares={"shots": 5}))
    assert (report.exit_code, [score.claimed for score in report.scores]) == (0, [10.5, 20.5, 15.5])
    assert len(verify(tmp_path).scores) == 3
    assert statuses(verify(tmp_path / "cells.csv")) == ["cited", "cited"]


def test_tables_are_found_by_content(tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps({"cells": [cited("A", "1.0")]}))
    (tmp_path / "other.yaml").write_text("cells: 4\naverages: []\n")
    (tmp_path / "notebook.ipynb").write_text('{"cells": [{"row": 1, "column": 2}]}')
    assert statuses(verify(tmp_path)) == ["cited"]
    assert statuses(verify(write_table(tmp_path / "table.txt", [cited("A", "1.0")]))) == ["cited"]
    assert "unknown format" in verify(tmp_path / "other.yaml").unreadable[0].message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("cells:\n- {row: M, column: A, value: 1, shot: 5}", 2, "did you mean `shots`?"),
        ("cells:\n- {row: M, column: A}", 2, "has no `value`"),
        ("cells:\n- {row: M, column: A, value: high}", 2, "is not a number"),
        ("cells:\n- {row: M, column: A, value: [1]}", 2, "bad `value`"),
        ("cells:\n- {row: M, column: A, value: 1, shots: 2.5}", 2, "whole number"),
        ("cells:\n- {row: M, column: A, value: 1%, scale: fraction}", 2, "bad `scale`"),
        ("cells:\n- {row: M, column: A, value: 1}\n- {row: M, column: A, value: 2}", 3, "given twice"),
        ("cells:\n- {row: M, column: A, value: 1}\naverages:\n- {row: M, column: B, value: 1}", 4, "no `of`"),
        ("cells:\n- {row: M, column: A, value: 1}\ndeclares: {parsr: strict}", 3, "did you mean `parser`?"),
        ("declares: {}\ncells: gone.csv", 2, "does not exist"),
        ("declares: {}\ncells: [5]", 2, "not a mapping"),
        ("declares: {}\ncells: []", None, "no cells"),
        ("declares: {shots: 5\ncells: []", 2, "not valid YAML"),
    ],
)
def test_a_bad_table_names_the_place_and_the_fix(tmp_path, text, line, words):
    (tmp_path / "t.yaml").write_text(text)
    report = verify(tmp_path / "t.yaml")
    [problem] = report.unreadable
    assert (report.exit_code, problem.location.line) == (2, line)
    assert words in f"{problem.message} {problem.fix}"


@pytest.fixture
def main(project):
    cells = [cited("A", "10.0", shots=5), cited("B", "20.0", shots=5)]
    write_table(project.root / "registry/tables/main.yaml", cells, [mean("AB", "15.0")], declares={"shots": 5})
    return project


def test_markdown_has_the_set_up_in_its_caption(main, cli):
    assert cli("table", "main").out == (
        "|  | A | B | Average |\n|---|--:|--:|--:|\n| M | 10.0 | 20.0 | 15.0 |\n\n"
        "5-shot. Scores: acc in percent. Cited from a paper.\n"
    )
    assert cli("table", "mian").err.count("did you mean `main`?") == 1


def test_a_table_that_does_not_hold_fails_in_every_format(main, cli):
    main.edit("registry/tables/main.yaml", "15.0", "16.0")
    for form in ("markdown", "latex", "csv"):
        outcome = cli("table", "main", "--format", form)
        assert (outcome.code, "table-mismatch" in outcome.err, "16.0" in outcome.out) == (1, True, True)


def test_each_shot_count_gets_its_own_line(tmp_path, cli):
    cells = [cited("A", "1.0", shots=0), cited("A", "2.0", row="N", shots=0), cited("A", "3.0", shots=32)]
    lines = cli("table", write_table(tmp_path / "t.yaml", cells)).out.splitlines()
    assert [lines[0], *lines[2:5]] == ["|  | Shots | A |", "| M | 0 | 1.0 |", "| M | 32 | 3.0 |", "| N | 0 | 2.0 |"]


def test_cited_figures_are_marked_beside_our_own(runs, cli):
    cells = [cell("Sums", "80.0", run="both", parser="flexible", metric="exact_match"), cited("COPA", "84.0")]
    *_, figures, _, caption = cli("table", write_table(runs.root / "t.yaml", cells)).out.splitlines()
    assert figures == "| M | 80.0 | 84.0† |"
    assert caption == "Sums: exact_match (parser flexible); COPA: acc in percent. † Cited from a paper."


def test_labels_stay_text(tmp_path, cli):
    path = write_table(tmp_path / "t.yaml", [cited("a|b <i>", "-1.0", row="=SUM(A1) \\input{x} & 5%", metric=None)])
    assert "| a\\|b \\<i\\> |" in cli("table", path).out
    assert r"=SUM(A1) \textbackslash{}input\{x\} \& 5\% & -1.0 \\" in cli("table", path, "--format", "latex").out
    _, row = csv.reader(io.StringIO(cli("table", path, "--format", "csv").out))
    assert row[:2] == ["'=SUM(A1) \\input{x} & 5%", "-1.0"]


def test_a_marked_copy_is_kept_in_step(main, cli):
    main.write("README.md", README)
    assert errors(verify()) == ["table-mismatch"]
    assert cli("table", "--sync").out == "updated README.md\n"
    assert verify().exit_code == 0
    assert cli("table", "main", "--sync").out == "up to date: README.md\n"

    synced = main.read("README.md")
    for old, new in [
        ("20.0", "21.0"),
        ("5-shot", "0-shot"),
        ("| M |", "| N |"),
        (" 15.0 |\n", " 15.0 |\n| N | 1 | 2 | 3 |\n"),
    ]:
        main.write("README.md", synced.replace(old, new))
        for paths in ([], ["README.md"], ["registry/tables/main.yaml"], ["."]):
            assert errors(verify(*paths)) == ["table-mismatch"], (new, paths)
    main.write("README.md", synced.replace("20.0", "21.0"))
    [finding] = verify().findings
    assert (str(finding.location), finding.message.count('"21.0" for M / B')) == ("README.md:7", 1)
    cli("table", "--sync")
    assert main.read("README.md") == synced


def test_a_formatter_and_other_line_ends_are_no_edit(main, cli):
    path = main.root / "README.md"
    path.write_bytes(b"\xef\xbb\xbfcaf\xe9\n".replace(b"\n", b"\r\n") + README.replace("\n", "\r\n").encode())
    cli("table", "--sync")
    synced = path.read_bytes()
    assert synced.startswith(b"\xef\xbb\xbfcaf\xe9\r\n") and synced.count(b"\n") == synced.count(b"\r\n")
    path.write_bytes(
        synced.replace(b"20.0 |", b"  **20.0**   |").replace(b"--:|", b" ----: |").replace(b"t. C", b"t.\nC")
    )
    assert verify().exit_code == 0


def test_markers(main, cli):
    main.write("docs/how.md", f"````markdown\n```\n{README}```\n````\nUse `<!-- evalrepro-table x -->`.\n")
    assert (verify().exit_code, cli("table", "--sync").code) == (0, 2)
    main.write("README.md", README.replace("<!-- /evalrepro-table -->", ""))
    assert str(verify().unreadable[0].location) == "README.md:3"
    main.write("README.md", README.replace("main", "gone"))
    assert "no table `gone`" in verify().unreadable[0].message
