"""What a branch may change, on real git."""

import shutil

import pytest

from evalrepro.checks.audit import audit
from tests.support import project as support
from tests.support.branches import remake
from tests.support.tables import cited, errors, write_table

SUMS = ("model=tiny", "task=adding", "shots=5")


def edit_regex(branch):
    branch.edit("conf/parser/marker.yaml", r"'#### (\d+)'", r"'(\d+)'")


def edit_shots(branch):
    branch.edit("registry/experiments/sums.yaml", "shots=5", "shots=32")


def edit_data(branch):
    branch.edit("data/adding/test.jsonl", "#### 103", "#### 104")


def drop_table(branch):
    (branch.root / "README.md").unlink()
    shutil.rmtree(branch.root / "registry/tables")


def test_an_untouched_branch_passes(branch, cli):
    report = audit("main")
    assert (report.exit_code, report.experiments, report.tables) == (0, [], {})
    assert report.merge_base == branch.call("git", "rev-parse", "main").stdout.strip()
    assert "none changed" in cli("audit", "--base", "main").out


@pytest.mark.parametrize(
    ("edit", "field"), [(edit_regex, "regex_pattern"), (edit_shots, "shots.count"), (edit_data, "digest")]
)
def test_a_changed_contract_fails_whether_or_not_it_was_run_again(branch, edit, field):
    drop_table(branch)
    edit(branch)
    stale = audit("main")
    assert {"unversioned-change"} < set(errors(stale))
    remake("sums")
    branch.commit()
    report = audit("main")
    [finding] = [finding for finding in report.findings if finding.severity == "error"]
    assert (finding.rule, str(finding.location)) == ("unversioned-change", "registry/experiments/sums.yaml:1")
    assert field in finding.evidence[0]


def test_an_edited_readme_figure_fails(branch):
    branch.edit("README.md", "50.0", "55.0")
    branch.commit()
    [finding] = [finding for finding in audit("main").findings if finding.severity == "error"]
    assert (finding.rule, finding.location.path) == ("table-mismatch", "README.md")


def test_comments_key_order_and_batch_size_pass(branch):
    lines = branch.read("conf/task/adding.yaml").splitlines(keepends=True)
    branch.write("conf/task/adding.yaml", "# Sums of two numbers.\n" + "".join(reversed(lines)))
    branch.declare("sums", "parser=marker", *reversed(SUMS), "batch_size=2", why="Said better.")
    branch.commit()
    report = audit("main")
    assert (report.exit_code, report.experiments) == (0, [])


@pytest.mark.parametrize(("version", "code"), [(1, 1), (2, 0)])
def test_a_new_name_is_shown_and_stands_for_no_version(branch, version, code):
    drop_table(branch)
    (branch.root / "registry/experiments/sums.yaml").unlink()
    branch.declare("lenient", *SUMS, "parser=flexible", version=version, why="Another parser.")
    remake("lenient")
    report = audit("main")
    shown = [(each.name, each.change, [(move.a, move.b) for move in each.moves]) for each in report.experiments]
    assert shown == [("lenient", "added", [(None, 0.8)]), ("sums", "removed", [(0.5, None)])]
    assert (report.exit_code, report.tables) == (code, {"registry/tables/main.yaml": "removed"})


def test_a_versioned_change_passes_and_is_explained(branch, cli):
    edit_regex(branch)
    branch.declare("sums", *SUMS, "parser=marker", version=2, why="Accept answers without the marker.")
    remake("sums")
    assert errors(audit("main")) == ["table-mismatch"]
    branch.edit("registry/tables/main.yaml", "50.0", "80.0")
    cli("table", "--sync")
    branch.commit()

    report = audit("main")
    [change] = report.experiments
    assert (report.exit_code, change.version_a, change.version_b) == (0, 1, 2)
    assert [(move.a, move.b, move.why) for move in change.moves] == [(0.5, 0.8, "all 30 points are the parser")]
    assert [finding.rule for finding in change.drift] == ["parser-drift"]
    for form in ("terminal", "markdown", "json"):
        outcome = cli("audit", "--base", "main", "--format", form)
        assert outcome.code == 0
        assert "all 30 points are the parser" in outcome.out and "Accept answers without the marker." in outcome.out


@pytest.mark.parametrize(
    ("version", "why", "severity", "words"),
    [
        (0, "Older.", "error", "went back"),
        (2, "''", "error", "no `why`"),
        (2, "A test.", "warning", "`why` of version 1"),
    ],
)
def test_a_version_rises_with_a_reason(branch, version, why, severity, words):
    branch.declare("sums", *SUMS, "parser=marker", "shots.seed=7", version=version, why=why)
    remake("sums")
    [finding] = [finding for finding in audit("main").findings if finding.rule == "unversioned-change"]
    assert (finding.severity, words in finding.message) == (severity, True)


@pytest.mark.parametrize(("reply", "expected"), [(" #### 0", ["unversioned-change"]), (None, [])])
def test_other_outputs_under_one_contract_fail_if_they_move_a_score(branch, monkeypatch, reply, expected):
    drop_table(branch)
    scripted = support.scripted_reply
    monkeypatch.setattr(support, "scripted_reply", lambda prompt: reply or f" So{scripted(prompt)}")
    for folder in ("results", ".evalrepro"):
        shutil.rmtree(branch.root / folder)
    remake("sums")
    report = audit("main")
    assert errors(report) == expected
    assert "runtime-drift" in [finding.rule for finding in report.findings]


def test_waivers_and_thresholds_of_the_branch_are_shown(branch, cli):
    old = "waivers:\n- {rule: parser-sensitive, scope: sums, reason: Known.}\n"
    branch.write("registry/checks.yaml", old)
    branch.commit()
    new = "- {rule: extraction-failure-rate, scope: '*', reason: Noisy.}\nthresholds: {parser-sensitive: {gap: 0.1}}\n"
    branch.write("registry/checks.yaml", old + new)
    report = audit("HEAD")
    assert [waiver.reason for waiver in report.waivers_added] == ["Noisy."]
    assert [(each.rule, each.a, each.b) for each in report.thresholds_changed] == [("parser-sensitive", 0.02, 0.1)]
    for form in ("terminal", "markdown", "github"):
        text = cli("audit", "--base", "HEAD", "--format", form).out
        assert "waiver added: extraction-failure-rate" in text and "threshold changed" in text


def test_the_comparison_is_with_the_merge_base(branch):
    branch.call("git", "checkout", "-q", "main")
    branch.declare("sums", *SUMS, "parser=flexible", version=2, why="Later.")
    remake("sums")
    branch.commit()
    branch.call("git", "checkout", "-q", "feature")
    assert (audit("main").exit_code, audit("main").experiments) == (0, [])


def test_scores_are_shown_where_the_base_had_no_results(branch):
    drop_table(branch)
    shutil.rmtree(branch.root / "results")
    branch.commit()
    branch.declare("sums", *SUMS, "parser=flexible", version=2, why="At last.")
    remake("sums")
    assert [(move.a, move.b) for move in audit("HEAD").experiments[0].moves] == [(None, 0.8)]


def test_a_branch_may_repair_a_damaged_base(branch):
    lock = branch.read("registry/locks/sums.json")
    branch.write("registry/locks/sums.json", "{")
    branch.commit()
    branch.write("registry/locks/sums.json", lock)
    report = audit("HEAD")
    assert report.exit_code == 0
    assert f"{report.merge_base[:8]}:registry/locks/sums.json" in report.notes[0]


def test_diff_show_and_verify_read_a_revision(branch, cli):
    edit_regex(branch)
    remake("sums")
    outcome = cli("diff", "main:sums", "sums")
    assert (outcome.code, "not comparable: all 30 points are the parser" in outcome.out) == (1, True)
    assert "main:results/sums/outputs.jsonl" in outcome.out and "evalrepro-" not in outcome.out
    assert "#### 103" in cli("show", "main:sums", "3").out
    assert cli("verify", "main:sums", "--format", "json").json["scores"][0]["recomputed"] == 0.5
    assert "did you mean `sums`?" in cli("show", "main:sum").err
    assert "no commit `gone`" in cli("show", "gone:sums").err


@pytest.mark.parametrize(("figure", "expected"), [("50.0", []), ("55.0", ["table-mismatch"])])
def test_removing_the_markers_is_shown_and_hides_no_edit(branch, cli, figure, expected):
    lines = branch.read("README.md").replace("50.0", figure).splitlines(keepends=True)
    branch.write("README.md", "".join(line for line in lines if "<!--" not in line))
    assert errors(audit("main")) == expected
    assert "check ended: README.md no longer marks a copy of `main`" in cli("audit", "--base", "main").out


def test_a_renamed_readme_hides_no_edit(branch):
    lines = branch.read("README.md").replace("50.0", "90.0").splitlines(keepends=True)
    (branch.root / "README.md").unlink()
    branch.write("docs/RESULTS.md", "".join(line for line in lines if "<!--" not in line))
    assert errors(audit("main")) == ["table-mismatch"]


@pytest.mark.parametrize(("figure", "code"), [("50.0", 0), ("90.0", 1)])
def test_checks_that_a_table_drops_are_shown(branch, cli, figure, code):
    write_table(branch.root / "registry/tables/main.yaml", [cited("Sums", figure)])
    cli("table", "--sync")
    report = audit("main")
    ended = ["the table `main` no longer gives a run for M / Sums", "the table `main` no longer declares shots"]
    assert (report.exit_code, report.checks_ended) == (code, ended)


def test_removed_scores_are_shown_even_where_that_is_allowed(branch):
    shutil.rmtree(branch.root / "results")
    assert audit("main", allow="unchecked").checks_ended == ["the scores of `sums` are removed"]


def test_removing_the_declaration_does_not_free_a_name(branch, cli):
    edit_regex(branch)
    remake("sums")
    for name in ("experiments/sums.yaml", "locks/sums.json"):
        (branch.root / "registry" / name).unlink()
    branch.edit("registry/tables/main.yaml", "50.0", "80.0")
    cli("table", "--sync")
    assert errors(audit("main")) == ["unversioned-change"]
