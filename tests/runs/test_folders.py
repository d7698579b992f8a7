import gzip
import shutil
import zipfile

import pytest

from evalrepro.checks.verify import verify
from evalrepro.cli.main import main
from tests.support.lm_eval_logs import Log

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{0:064}\nsize 900\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds one healthy run."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "all/good").mkdir(parents=True)
    Log().add_generation().write(tmp_path / "all/good")
    return tmp_path / "all"


def test_strays_are_listed_and_leave_the_status_alone(folder, tmp_path, capsys):
    shutil.copytree(folder / "good", folder / ".old")
    (folder / "link").symlink_to(shutil.copytree(folder / "good", tmp_path / "elsewhere"))
    (folder / "latest").symlink_to(folder / "good")
    (folder / "gone.json").symlink_to(tmp_path / "nothing")
    strays = {"empty.csv": "", "train.jsonl": POINTER, "package.json": '{"name": 1}', "a.pkl": "x", "b.gz": "\x1f"}
    for name, text in (strays | {"main.py": "", "notes.txt": "<<<<<<< HEAD\n"}).items():
        (folder / name).write_text(text)
    report = verify("all")
    assert report.exit_code == 0
    assert {each.path for each in report.passed_over} == {f"all/{n}" for n in [*strays, ".old", "link", "gone.json"]}
    main(["verify", "all"])
    assert "passed over: 8 paths" in capsys.readouterr().out
    main(["verify", "all", "-v"])
    assert "all/train.jsonl: the file is a Git LFS pointer" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "words"), [("", "empty"), (POINTER, "LFS"), ("<<<<<<< HEAD\n{0}\n=======\n{0}\n>>>>>>> b\n", "conflict")]
)
def test_a_run_that_cannot_be_read_is_no_stray(folder, text, words):
    (results,) = folder.glob("good/results*")
    (folder / results.name).write_text(text.format(results.read_text()))
    report = verify("all")
    assert report.exit_code == 2 and report.scores
    assert [words in each.message for each in report.unreadable] == [True]


def test_a_run_whose_files_were_compressed(folder):
    clean = verify("all")
    for file in list(folder.glob("good/*")):
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    report = verify("all")
    assert (report.exit_code, report.passed_over) == (0, [])
    assert [score.recomputed for score in report.scores] == [score.recomputed for score in clean.scores]


def test_an_archive_is_searched_like_a_folder(folder, tmp_path):
    with zipfile.ZipFile("runs.zip", "w") as archive:
        for file in folder.glob("good/*"):
            archive.write(file, f"good/{file.name}")
        archive.writestr("../../escaped.json", "{}")
    report = verify("runs.zip")
    assert report.exit_code == 0 and report.scores[0].run.startswith("runs.zip/good/results")
    assert [each.path for each in report.passed_over] == ["runs.zip/escaped.json"]
    assert main(["rescore", "runs.zip", "parser=number", "-o", "copy"]) == 0 and verify("copy").exit_code == 0
