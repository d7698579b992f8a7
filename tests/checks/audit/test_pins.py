"""DVC's pins and cache, made by real DVC."""

import shutil

from evalrepro.checks.audit import audit
from tests.support.branches import remake
from tests.support.tables import errors

OUTPUTS = "results/sums/outputs.jsonl"


def change_shots(branch):
    """A versioned change with other outputs. Its pins are dropped, as DVC is slow to start."""
    branch.declare("sums", "model=tiny", "task=adding", "shots=32", "parser=flexible", version=2, why="More shots.")
    for name in ("README.md", "registry/tables/main.yaml", "dvc.lock"):
        (branch.root / name).unlink()
    remake("sums")


def cached(branch, name):
    content = (branch.root / name).read_bytes()
    return next(path for path in (branch.root / ".dvc/cache/files").glob("*/*/*") if path.read_bytes() == content)


def test_pins_hold_also_in_a_crlf_checkout(dvc_branch):
    report = audit("main")
    assert (report.exit_code, [each for each in report.not_checked if each.rule == "checksum-mismatch"]) == (0, [])
    for path in dvc_branch.root.rglob("*"):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(dvc_branch.root).parts):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (audit("main").exit_code, audit("main").experiments) == (0, [])
    shutil.rmtree(dvc_branch.root / ".dvc/cache")
    assert audit("main").exit_code == 0


def test_an_edited_score_forced_in_with_dvc_commit_fails(dvc_branch):
    dvc_branch.edit("results/sums/scores.json", '"value": 0.5', '"value": 0.9')
    assert errors(audit("main")) == ["score-mismatch"]
    dvc_branch.call("dvc", "commit", "--force")
    dvc_branch.commit()
    assert errors(audit("main")) == ["score-mismatch"]


def test_bytes_that_only_the_pin_sees(dvc_branch):
    dvc_branch.edit("data/adding/train.jsonl", '"a": 0', '"a":  0')
    [finding] = [finding for finding in audit("main").findings if finding.severity == "error"]
    assert finding.message == "data/adding/train.jsonl is not what data/adding.dvc pins"
    shutil.rmtree(dvc_branch.root / ".dvc/cache")
    assert errors(audit("main")) == ["checksum-mismatch"]


def test_an_edited_output_is_one_finding(dvc_branch):
    dvc_branch.edit(OUTPUTS, "It is 105", "It is 106")
    assert [each.location.path for each in audit("main").findings if each.rule == "checksum-mismatch"] == [OUTPUTS]


def test_the_pins_of_a_removed_stage_are_passed_over(dvc_branch):
    dvc_branch.edit(
        "dvc.lock", "stages:\n", f"stages:\n  old:\n    outs:\n    - {{path: {OUTPUTS}, md5: '{'0' * 32}'}}\n"
    )
    assert audit("main").exit_code == 0


def test_files_that_are_not_pulled_are_no_error(dvc_branch, cli):
    for name in (".dvc/cache", "data/adding"):
        shutil.rmtree(dvc_branch.root / name)
    for name in (OUTPUTS, "results/sums/item_scores.jsonl"):
        (dvc_branch.root / name).unlink()
    outcome = cli("audit", "--base", "main")
    assert (outcome.code, "dvc pull" in outcome.out) == (3, True)
    assert audit("main", allow="unchecked").exit_code == 0


def test_base_outputs_come_from_the_cache_or_a_local_remote(dvc_branch, tmp_path):
    def moves():
        report = audit("main")
        assert report.exit_code == 0
        return [(move.a, move.b, move.why) for move in report.experiments[0].moves], " ".join(report.notes)

    old = cached(dvc_branch, OUTPUTS).relative_to(dvc_branch.root / ".dvc/cache")
    change_shots(dvc_branch)
    assert moves() == ([(0.5, 0.8, "all 30 points are the parser")], "")

    shutil.move(dvc_branch.root / ".dvc/cache", tmp_path / "remote")
    assert "are not in DVC's cache; get them with `dvc fetch" in moves()[1]
    assert moves()[0] == [(0.5, 0.8, None)]
    dvc_branch.write(".dvc/config.local", "[core]\n    remote = r\n['remote \"r\"']\n    url = ../../remote\n")
    assert moves() == ([(0.5, 0.8, "all 30 points are the parser")], "")

    damaged = tmp_path / "remote" / old
    damaged.chmod(0o644)
    damaged.write_text(damaged.read_text().replace("It is", "####"))
    assert "damaged in DVC's cache" in moves()[1]


def test_an_imported_run_is_read_at_the_base_too(dvc_branch, cli, tmp_path):
    (tmp_path / "p.csv").write_text("output,target\na,a\na,b\n")
    assert cli("import", tmp_path / "p.csv", "theirs").code == 0
    dvc_branch.commit()
    shutil.rmtree(dvc_branch.root / "results/theirs")
    assert cli("verify", "HEAD:theirs", "--format", "json").json["scores"][0]["recomputed"] == 0.5
