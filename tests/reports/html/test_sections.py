"""Which figures stand together on the page."""

import itertools

from msgspec import structs

from evalrepro.findings.settings import Settings
from evalrepro.reports.html import sections
from evalrepro.reports.html.figures import figures_of
from evalrepro.runs.recompute import recompute
from evalrepro.runs.setup import JudgeSetup
from evalrepro.runs.summary import summarize
from evalrepro.scoring.items import Judgment
from tests.support.pages import named, render
from tests.support.pairs import compared, graded, sums_run, sums_task
from tests.support.runs import average, build_run, claim, item, task

LARGE = {"model__name": "org/large", "model__revision": "b" * 40}
CHAT = {"chat__used": True, "wrap": "<user>{}<bot>"}
VARIANTS = {
    "plain": {},
    "another model": {**LARGE, "outputs": graded(20)},
    "shots": {"shots": (90, 91)},
    "parser": {"parser": "flexible"},
    "metric": {"metric": "normalized_match"},
    "template": {"template": "{} ="},
    "instruction": {"header": "Add.\n"},
    "subset": {"outputs": graded(7)},
    "budget": {"decoding__max_tokens": 8},
    "chat": CHAT,
    "another model's chat": {**LARGE, **CHAT, "wrap": "[INST]{}[/INST]"},
    "chat with shots": {**CHAT, "shots": (90, 91)},
    "chat with an instruction": {**CHAT, "header": "Add.\n", "prompt__description": "Add.\n"},
}


def figures(*runs):
    return [figures_of(summarize(recompute(run), with_outline=True)) for run in runs]


def columns_of(runs):
    return sections.comparable_columns(runs, Settings())


def grids_of(runs):
    return sections.sweep_grids(runs, Settings())


def test_only_what_diff_accepts_shares_a_column():
    runs = {name: named(name, sums_run(**options)) for name, options in VARIANTS.items()}
    columns = [[figure.score.run for figure in column] for column in columns_of(figures(*runs.values()))]
    assert ["another model", "plain"] in columns
    assert ["chat", "another model's chat"] in columns
    for column in columns:
        for a, b in itertools.combinations(column, 2):
            assert compared(runs[a], runs[b]).comparable, (a, b)


def test_runs_of_unknown_prompts_each_stand_alone():
    runs = [named(name, build_run(task([item(1, "4", "4")]))) for name in "ab"]
    assert [len(column) for column in columns_of(figures(*runs))] == [1, 1]


def test_like_named_columns_say_what_parts_them():
    runs = figures(named("a", sums_run()), named("b", sums_run(decoding__max_tokens=8)))
    assert sections.set_apart_by(columns_of(runs), Settings()) == ["", "decoding.max_tokens"]


def test_a_sweep_is_a_grid_for_each_model():
    cells = itertools.product(({}, LARGE), ((), (90, 91)), ("strict", "flexible"))
    runs = [named(str(n), sums_run(shots=shots, parser=p, **model)) for n, (model, shots, p) in enumerate(cells)]
    small, large = grids_of(figures(*runs[:-1], named("odd one", sums_run(graded(3)))))
    assert (small.first.model, small.parsers) == ("org/small", ["strict", "flexible"])
    values = [(shots, [[figure.value for figure in cell] for cell in row]) for shots, row in large.rows]
    assert values == [(0, [[0.5], [0.8]]), (2, [[0.5], []])]


def test_two_revisions_of_a_model_share_no_grid():
    runs = named("a", sums_run()), named("b", sums_run(shots=(90,), model__revision="c" * 40))
    assert grids_of(figures(*runs)) == []


def test_a_large_suite_is_a_tree_with_only_its_top_in_a_column():
    tasks = [sums_task(graded(n, 0, 8 - n), f"task{n}") for n in range(8)]
    claims = [claim(each, parser="strict") for each in tasks]
    categories = [average("easy", claims[4:]), average("hard", claims[:4])]
    runs = figures(build_run(*tasks, claims=[*claims, *categories, average("held out", categories)]))
    [[top]] = sections.suites(runs)
    assert [(member.score.task, len(member.members)) for member in top.members] == [("easy", 4), ("hard", 4)]
    assert columns_of(runs) == [[top]]


def test_a_waterfall_leads_from_a_to_b():
    [gap] = compared(sums_run(graded(5, 3, 2)), sums_run(graded(9, 1), parser="flexible", **LARGE)).gaps
    bars = {step.name: (step.start, step.end) for step in sections.waterfall(gap) if step.value}
    assert bars == {"A": (0, 50), "parser": (50, 70), "outputs": (70, 100), "B": (0, 100)}


def judged(model, wins):
    """`wins` of ten answers beat the baseline."""
    verdicts = [Judgment("[[A]]" if number < wins else "[[B]]", target_first=True) for number in range(10)]
    items = [
        item(n, f"{model} {n}", (), question=f"Write about {n}.", reply={"judgments": (each,)})
        for n, each in enumerate(verdicts)
    ]
    asked = task(items, "chat", model__name=model)
    asked.setup = structs.replace(asked.setup, judge=JudgeSetup("judge", "Which is better?", "baseline", "tie"))
    return named(f"{model}-judged", build_run(asked, metric="win_rate", parser="verdict_marks"))


def test_accuracy_stands_against_preference():
    scores = {"exact": (18, 2), "chatty": (6, 9), "middling": (12, 5)}
    runs = [judged(model, wins) for model, (_, wins) in scores.items()]
    for model, (right, _) in scores.items():
        runs.append(named(model, sums_run(graded(right, 0, 20 - right), model__name=model, model__revision=None)))
    page = render(*runs)
    assert "Rank correlation: -1.00" in page
    assert "exact is more accurate, but chatty is preferred." in page
