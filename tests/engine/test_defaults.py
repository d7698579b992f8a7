"""With no option set: nothing leaks, nothing is lost, and no wrong score is signed."""

import pytest

import evalrepro
from evalrepro.project.layout import Project
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.scorer import Method, score_items
from tests.support.server import mock_api, served_model

RUN = ("run", "model=tiny", "task=adding", "name=first")


def generation(project):
    return project.json("results/first/generation.json")["generation"]["tasks"]["adding"]


@pytest.mark.parametrize(("typed", "meant"), [(r"\n", "\n"), (r"\n\nQ:", "\n\nQ:"), (r"\\neq", r"\neq")])
def test_an_override_can_hold_a_new_line_or_a_backslash(project, scripted, cli, typed, meant):
    assert cli(*RUN, f'task.generation_kwargs.until=["{typed}"]').code == 0
    assert generation(project)["decoding"]["stops"] == [meant]


def test_an_ambiguous_escape_is_refused_with_both_spellings(project, scripted, cli):
    outcome = cli(*RUN, r'task.generation_kwargs.until=["\neq"]')
    assert (outcome.code, r"\\neq" in outcome.err, scripted.answered) == (2, True, [])


def test_a_column_that_the_task_never_reads_is_not_stored(project, scripted, cli):
    path = next(project.root.rglob("*.jsonl"))
    path.write_text(path.read_text().replace("{", '{"email": "a@example.com", '))
    assert cli(*RUN).code == 0
    assert "example.com" not in project.read("results/first/outputs.jsonl")


def test_a_replaced_run_is_kept(project, scripted, cli):
    cli(*RUN)
    before = project.read("results/first/outputs.jsonl")
    cli(*RUN, "shots=2")
    assert before in [path.read_text() for path in Project(project.root).replaced.rglob("outputs.jsonl")]


@pytest.mark.parametrize(("name", "expected"), [("acc@1", 1), ("acc@2", 0)])
def test_a_tie_is_no_right_answer(name, expected):
    item = Item("0", [Reply(logprobs=(-1.0, -1.0, -2.0))], ("a",), ("a", "b", "c"), (0,))
    assert score_items([item], [Method(WholeReply(), METRICS.create(name))])[0].values == [expected]


def test_a_server_is_asked_once_whether_it_still_gives_stored_outputs(project, cli):
    with mock_api() as server:
        project.write("conf/model/served.yaml", served_model(server.url))
        cli("run", "model=served", "task=adding", "name=first")
        assert cli("run", "-m", "model=served", "task=adding", "parser=flexible,number").code == 0
        assert len(server.calls) == 10 + 4
        for name in ("one", "two"):
            cli("run", "model=served", "+model.revision=step-9", "task=adding", f"name={name}")
        assert len(server.calls) == 10 + 4 + 10


def test_a_limit_shows_in_the_verdict_and_the_caption(project, scripted, cli):
    cli(*RUN, "limit=4")
    claimed = evalrepro.verify("results/first").scores[0].claimed
    project.write("t.yaml", f"cells: [{{row: M, column: Sums, value: {claimed:.2f}, run: results/first}}]")
    assert "4 of 10" in cli("verify", "results/first").out
    assert "Sums: 4 of 10 items" in cli("table", "t.yaml").out
