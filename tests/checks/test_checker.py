"""Every checking command finds its settings, validates its options and concludes in the same way."""

import shutil

import pytest

import evalrepro
from evalrepro import ReadOptions
from tests.support.project import build
from tests.support.tables import cell, write_table


@pytest.fixture
def built(project, scripted, cli):
    """Two runs that differ in their parser, and in each of which some outputs hold no answer for `strict`."""
    project.declare("a", "model=tiny", "task=adding", "parser=strict")
    project.declare("b", "model=tiny", "task=adding", "parser=flexible")
    build(cli, "a", "b")
    return project


def waive(project, *rules, name="registry/checks.yaml"):
    return project.write(name, "waivers:\n" + "".join(f"- {{rule: {r}, scope: '*', reason: meant}}\n" for r in rules))


COMMANDS = {
    "verify": lambda a, b, **options: evalrepro.verify(a, **options),
    "diff": lambda a, b, **options: evalrepro.diff(a, a, **options),
    "rescore": lambda a, b, **options: evalrepro.rescore(a, "flexible", **options),
    "paradigms": lambda a, b, **options: evalrepro.paradigms(a, **options),
    "report": lambda a, b, **options: evalrepro.report(a, output="page.html", **options),
}


@pytest.mark.parametrize("inside", [True, False])
def test_a_pair_is_judged_under_its_project_wherever_the_command_starts(built, monkeypatch, inside):
    monkeypatch.chdir(built.root if inside else built.root.parent)
    a, b = (built.root / "results" / name for name in "ab")

    def codes():
        return [evalrepro.diff(a, b).exit_code, evalrepro.report(a, b, output="page.html").exit_code]

    assert codes() == [1, 1]
    waive(built, "parser-drift")
    assert codes() == [0, 0]


@pytest.mark.parametrize("names", ["a", "ab", "ba"])
def test_waivers_apply_from_outside_to_any_number_of_paths(built, monkeypatch, names):
    waive(built, "extraction-failure-rate")
    monkeypatch.chdir(built.root.parent)
    report = evalrepro.verify(*(built.root / "results" / name for name in names))
    assert [(each.finding.rule, each.finding.run) for each in report.waived] == [("extraction-failure-rate", "a")]


def test_one_projects_waivers_do_not_cover_anothers_runs(built, tmp_path):
    other = shutil.copytree(built.root, tmp_path / "other")
    waive(built, "extraction-failure-rate")
    report = evalrepro.verify("a", other / "results/a")
    assert len(report.waived) == [each.rule for each in report.findings].count("extraction-failure-rate") == 1


def test_table_takes_settings(built, cli):
    table = write_table(built.root / "t.yaml", [cell("Sums", "50.0", run="a", scale="percent")])
    settings = waive(built, "extraction-failure-rate", "parser-sensitive", name="mine.yaml")
    assert cli("table", table, "--strict").code == 1
    assert cli("table", table, "--strict", "--settings", settings).code == 0


def test_rescore_takes_the_settings_file_as_text(built):
    waive(built, "extraction-failure-rate", name="mine.yaml")
    report = evalrepro.rescore("b", "strict", settings="mine.yaml")
    assert [each.finding.rule for each in report.waived] == ["extraction-failure-rate"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"allow": ["differs"]}, "cannot be allowed"),
        ({"metrics": ["exact_match", "nonsense"]}, "nonsense"),
        ({"settings": "absent.yaml"}, "absent.yaml"),
        ({"options": ReadOptions(claims="absent.csv")}, "absent.csv"),
    ],
    ids=["allow", "metrics", "settings", "claims"],
)
def test_every_command_refuses_a_bad_option(built, options, said):
    for name, command in COMMANDS.items():
        report = command("a", "b", **options)
        assert (name, report.exit_code, said in str(report.unreadable)) == (name, 2, True)


@pytest.mark.parametrize("paths", [["a"], ["a", "b"]])
def test_report_refuses_an_unknown_field_to_vary(built, paths):
    report = evalrepro.report(*paths, output="page.html", vary=["nonsense"])
    assert (report.exit_code, "nonsense" in report.unreadable[0].message) == (2, True)


def test_a_waiver_that_matches_nothing_is_reported_for_the_whole_registry_only(built):
    waive(built, "fewshot-leak")
    assert "unused-waiver" in [each.rule for each in evalrepro.verify().findings]
    assert "unused-waiver" not in [each.rule for each in evalrepro.verify("a").findings]
