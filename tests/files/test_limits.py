import random
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from evalrepro.errors import InputError
from evalrepro.files import packed, text
from evalrepro.files.archive import open_archive
from evalrepro.files.tabular import iter_rows


@pytest.fixture
def small_expansion(monkeypatch):
    monkeypatch.setattr(packed, "FREE_EXPANSION_BYTES", 2**20)
    monkeypatch.setattr(packed, "MAX_EXPANSION", 10)


@pytest.mark.parametrize("content", ['{"a": 1}\n{"a": "%s"}\n', "a\n%s\n"])
def test_a_long_line(tmp_path, monkeypatch, content):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 100)
    (tmp_path / "a").write_text(content % ("x" * 200))
    with pytest.raises(InputError, match=r"a:2: the line is over the limit"):
        list(iter_rows(tmp_path / "a"))


def test_an_archive_that_unpacks_too_far(tmp_path, small_expansion):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 2**21)
    with pytest.raises(InputError, match="unpacks to more than"), open_archive(tmp_path / "a.zip"):
        pass


@pytest.mark.parametrize("column", [[0] * 200_000, ["x" * 10_000] * 200], ids=["many values", "one long value"])
def test_parquet_that_unpacks_too_far(tmp_path, small_expansion, column):
    pyarrow.parquet.write_table(pyarrow.table({"a": column}), tmp_path / "a")
    with pytest.raises(InputError, match="unpacks to more than"):
        list(iter_rows(tmp_path / "a"))


def test_a_damaged_parquet_footer_gives_the_rows_or_a_message(tmp_path):
    rows = [{"text": "é" * n, "nested": {"ids": list(range(n))}} for n in range(8)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a", row_group_size=4)
    sound, rng, refused = (tmp_path / "a").read_bytes(), random.Random(0), 0
    for _ in range(200):
        data = bytearray(sound)
        data[-9 - rng.randrange(int.from_bytes(sound[-8:-4], "little"))] = rng.randrange(256)
        (tmp_path / "a").write_bytes(data)
        try:
            assert len(list(iter_rows(tmp_path / "a"))) <= len(rows)
        except InputError as error:
            refused += error.location.path.endswith("a")
    assert refused > 20


@pytest.mark.parametrize("name", ["../secret", "/etc/hosts", "link/secret", "a\0b"])
def test_no_path_leads_outside_its_folder(tmp_path, name):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="outside"):
        text.inside(tmp_path / "run", name)
