"""Registered sweeps, sources and the project's own scorers, from `evaluate` to the audit."""

import shutil

import pytest

import evalrepro
from tests.support.lm_eval_logs import Log
from tests.support.tables import errors

GRID = ("model=tiny", "task=adding", '"shots=0,2"', '"parser=strict,flexible"')
SCORERS = """\
from evalrepro import Answer, NoAnswer, Parser


class LastWord(Parser):
    def parse(self, reply, item):
        return Answer(reply.split()[-1]) if reply.split() else NoAnswer("empty")

    def target(self, reference, item):
        return reference.split()[-1]
"""


@pytest.fixture
def start(project, cli):
    def commit():
        assert cli("evaluate").code == 0
        project.call("git", "init", "-q", "-b", "main")
        project.commit()
        return project

    return commit


@pytest.fixture
def grid(project, scripted, start):
    project.declare("grid", *GRID)
    return start()


def audited(cli):
    assert cli("evaluate").code == 0
    return evalrepro.audit("main")


def test_members_share_generations_and_go_by_their_names(grid, scripted, cli):
    assert (len(scripted.answered), len(evalrepro.verify().scores)) == (20, 4)
    assert [score.shots for score in evalrepro.verify("grid/shots=2").scores] == [2, 2]
    assert evalrepro.diff("grid/shots=2,parser=strict", "grid/parser=flexible,shots=2").drift == ["parser-drift"]
    grid.edit("results/grid/shots=2,parser=strict/outputs.jsonl", "#### 100", "#### 7")
    assert (cli("evaluate").code, len(scripted.answered)) == (1, 20)


@pytest.mark.parametrize(
    ("old", "new", "calls", "failed"),
    [
        ("shots=0,2", "shots=0,2,3", 10, []),
        ("shots=0,2", "shots=2", 0, []),
        ("shots=0,2", "shots=0,3", 10, ["unversioned-change"]),
        ("task=adding", 'task=adding, "limit=10,5"', 30, ["unversioned-change"]),
        ("task=adding", 'task=adding, "shots.seed=1234,7"', 10, []),
    ],
)
def test_only_a_change_of_meaning_needs_a_version(grid, scripted, cli, old, new, calls, failed):
    grid.edit("registry/experiments/grid.yaml", old, new)
    report = audited(cli)
    assert (errors(report), len(scripted.answered) - 20) == (failed, calls)


def test_a_new_task_of_a_suite_is_all_that_runs(project, scripted, start, cli):
    project.write(
        "conf/task/other.yaml", project.read("conf/task/adding.yaml").replace("Q:", "Sum:").replace("name: adding", "")
    )
    project.write("conf/task/both.yaml", "tasks: [adding]\n")
    project.declare("suite", "model=tiny", "task=both")
    start()
    project.write("conf/task/both.yaml", "tasks: [adding, other]\n")
    assert (cli("evaluate").code, [request.task for request in scripted.answered[10:]]) == (0, ["other"] * 10)


def test_the_comment_leads_with_the_move_and_names_the_seed(project, scripted, start, cli):
    project.declare("one", "model=tiny", "task=adding", "shots=1")
    project.declare("old", "model=tiny", "task=adding")
    start()
    scripted.reply = lambda request: evalrepro.Reply(" #### 1")
    project.declare("one", "model=tiny", "task=adding", "shots=1", "shots.seed=7", version=2, why="Another draw.")
    assert cli("evaluate").code == 0
    comment = cli("audit", "--base", "main", "--format", "markdown").out
    assert "0.5000 to 0.0000 (-0.5000)" in comment.splitlines()[0] and "demonstrations' seed" in comment
    assert "on what this branch did not change" in comment and "results/old" not in comment.partition("<details>")[0]


def test_logs_are_audited_where_they_lie(project, start, cli):
    (logs := project.root / "logs").mkdir()
    Log().add_generation().write(logs)
    project.write("registry/experiments/nightly.yaml", "version: 1\nsource: logs\n")
    start()
    assert ({score.run for score in evalrepro.verify().scores}, evalrepro.audit("main").exit_code) == ({"nightly"}, 0)
    (results,) = logs.glob("results*")
    results.write_text(results.read_text().replace("pretrained=", "diffusion_steps=8,pretrained="))
    assert "stale-lock" in errors(evalrepro.verify())
    report = audited(cli)
    assert (errors(report), "diffusion_steps" in str(report.findings[0].evidence)) == (["unversioned-change"], True)
    assert report.experiments[0].gaps


def test_the_projects_own_parser_runs_only_when_trusted(project, scripted, start, cli):
    project.write("scorers.py", SCORERS + "open('ran', 'w').close()\n")
    project.write("conf/parser/mine.yaml", "name: mine\nuse: scorers.py:LastWord\n")
    project.declare("own", "model=tiny", "task=adding", "shots=2", "parser=mine")
    start()
    (project.root / "ran").unlink()
    checked = project.call("evalrepro", "verify", "--format", "json", check=False)
    assert (checked.returncode, '"consistent"' in checked.stdout, (project.root / "ran").exists()) == (3, True, False)
    assert evalrepro.verify(trust_code=True).scores[0].status == "reproduced"
    project.edit("scorers.py", "Answer(reply.split()[-1])", "Answer(item.targets[0].split()[-1])")
    assert (errors(audited(cli)), len(scripted.answered)) == (["unversioned-change"], 10)


PAPER = """\
runs: [grid]
rows: parser
within: shots
labels: {flexible: {text: Kind, latex: '\\textsc{Kind}'}, strict: Strict_1}
tex: paper/table.tex
macros: paper/figures.tex
cells: [{row: Theirs, column: adding, value: 12.5, scale: percent, shots: 2, source: A paper}]
"""


@pytest.fixture
def paper(grid, cli):
    grid.write("registry/tables/paper.yaml", PAPER)
    assert cli("evaluate").code == 0
    return grid


def test_a_table_is_made_from_a_sweep(grid, cli):
    shown = cli("table", "grid", "--rows", "parser", "--columns", "task", "--within", "shots").out
    assert "| strict | 50.0/50.0 |" in shown and "| flexible | 80.0/80.0 |" in shown and "0/2-shot" in shown
    assert "within: shots" in cli("table", "grid", "--rows", "parser").err


def test_runs_that_are_not_comparable_are_marked(grid, cli):
    outcome = cli("table", "grid/shots=2,parser=strict", "grid/shots=0,parser=flexible", "--rows", "parser")
    assert (outcome.out.count("\N{DOUBLE DAGGER}"), "shots.count" in outcome.out, "column-drift" in outcome.err) == (
        2,
        True,
        True,
    )


def test_a_tex_file_is_kept_in_step_and_checked(paper, cli):
    tex = paper.read("paper/table.tex")
    assert r"\textsc{Kind} & \textbf{80.0}/\textbf{80.0}" in tex and r"Strict\_1" in tex and "-/12.5" in tex
    assert evalrepro.verify().exit_code == 0
    for name in ("paper/table.tex", "paper/figures.tex"):
        paper.edit(name, "80.0", "85.0")
        assert errors(evalrepro.verify()) == ["table-mismatch"]
        assert (cli("table", "--sync").code, evalrepro.verify().exit_code) == (0, 0)


def test_a_generated_figure_moves_only_with_a_version(grid, cli):
    grid.write("registry/tables/paper.yaml", "runs: [grid]\nwithin: shots\nparser: strict\n")
    grid.commit()
    grid.edit("registry/tables/paper.yaml", "strict", "flexible")
    assert errors(evalrepro.audit("main")) == ["unversioned-change"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(paper):
    body = r"\input{paper/figures}\begin{document}\typeout{got \result{paper/Kind/adding/2}}\input{paper/table}"
    paper.write("main.tex", r"\documentclass{article}\usepackage{booktabs}" + body + r"\end{document}")
    assert "got 80.0" in paper.call("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main.tex").stdout
