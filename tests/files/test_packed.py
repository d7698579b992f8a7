import gzip
import io
import zipfile

import openpyxl
import pytest

from evalrepro.errors import InputError
from evalrepro.files import packed
from evalrepro.files.digests import digest_of_bytes
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import read_bytes

ROWS = [{"output": "007", "target": "é"}, {"output": "", "target": "b"}]
TEXTS = {
    "csv": "output,target\n007,é\n,b\n".encode("utf-16"),
    "jsonl": '{"output": "007", "target": "é"}\n{"output": "", "target": "b"}\n'.encode(),
}


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/rows", data)
        archive.writestr("__MACOSX/folder/._rows", b"\0")
    return buffer.getvalue()


PACKERS = {"gz": gzip.compress, "zst": packed.zstd_modules()[0].compress, "zip": zipped}


@pytest.fixture(params=PACKERS)
def pack(request, tmp_path):
    def write(data):
        path = tmp_path / f"rows.{request.param}"
        path.write_bytes(PACKERS[request.param](data))
        return path

    return write


@pytest.mark.parametrize("kind", TEXTS)
def test_a_packed_file_reads_like_the_clean_one(pack, kind):
    assert [row.values for row in iter_rows(pack(TEXTS[kind]))] == ROWS


def test_a_cut_file_is_named(pack):
    path = pack(TEXTS["jsonl"] * 50)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match=r"rows.*truncated or damaged"):
        list(iter_rows(path))


def test_the_limits_hold_for_what_is_unpacked(pack, monkeypatch):
    path = pack(b" " * 2**21)
    with pytest.raises(InputError, match="over the limit of 1 MiB"):
        read_bytes(path, 2**20)
    monkeypatch.setattr(packed, "FREE_EXPANSION_BYTES", 2**20)
    monkeypatch.setattr(packed, "MAX_EXPANSION", 10)
    with pytest.raises(InputError, match="unpacks to more"):
        read_bytes(path)


def test_a_digest_of_bytes_is_of_the_file_as_it_lies(pack, tmp_path):
    (tmp_path / "plain").write_bytes(b"text")
    assert digest_of_bytes(pack(b"text")) != digest_of_bytes(tmp_path / "plain")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    table = [["Our results"], [], ["Output", "Target"], ["007", "é"], [None, "b"], [18, 0.5]]
    rows = list(iter_rows(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], rows=table), ["output", "target"]))
    assert [row.values for row in rows] == [*ROWS, {"output": "18", "target": "0.5"}]
    assert [row.line for row in rows] == [4, 5, 6]


def test_no_second_table_of_a_workbook_is_ignored(tmp_path):
    table = [["output", "target"], ["a", "a"]]
    with pytest.raises(InputError, match="2 sheets hold a table: `small`, `big`"):
        list(iter_rows(workbook(tmp_path / "a.xlsx", small=table, big=table)))
