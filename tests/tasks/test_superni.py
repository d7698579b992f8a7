"""Super-NaturalInstructions, the OPT-IML reconstruction, and the check of its split."""

import csv

import pytest

from evalrepro.errors import InputError
from evalrepro.scoring.items import Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.scorer import Method, score_items
from evalrepro.tasks.data import read_rows
from tests.support.tasks import members


def task_file(category):
    return {
        "Definition": ["Add {both} "],
        "Categories": [category, "Another"],
        "Positive Examples": [{"input": f"{n} + 1", "output": f"{n + 1}!", "explanation": ""} for n in range(3)],
        "Instances": [{"id": f"i{n}", "input": f"{n} + 10 ", "output": [f"#### {n + 10}", "?"]} for n in range(6)],
    }


@pytest.fixture
def superni(space):
    for name, category in {"task1": "Word Analogy", "task2": "Word Analogy", "task3": "Summarization"}.items():
        space.write(f"data/superni/{name}.json", task_file(category))
    return space


def test_the_official_prompt(superni):
    item = superni.items("task=superni")[0]
    assert item.prompt == (
        "Definition: Add {both}\n\n"
        " Positive Example 1 -\nInput: 0 + 1.\n Output: 1!\n\n"
        " Positive Example 2 -\nInput: 1 + 1.\n Output: 2!\n\n"
        "Now complete the following example -\nInput: 0 + 10.\nOutput: "
    )
    assert (item.id, item.targets) == ("i0", ("#### 10", "?"))
    with pytest.raises(InputError, match="is to show 5 demonstrations, and has only 3"):
        superni.items("task=superni", "shots=5")


def test_official_scores_are_means_over_instances(superni):
    resolved = superni.resolve("task=superni")
    assert members(resolved)["superni", "normalized_match"] == ["superni/Summarization", "superni/Word Analogy"]
    assert {one.average.weighting for one in resolved.averages} == {"size"}


def test_opt_imls_prompt_has_the_definition_once_and_a_seeded_cue(superni):
    prompts = [item.prompt for item in superni.items("task=opt_iml")]
    assert len({prompt.partition("+ 10 ")[2] for prompt in prompts}) > 1
    assert prompts != [item.prompt for item in superni.items("task=opt_iml", "task.prompt_seed=1")]
    item = superni.items("task=opt_iml", "shots=1", "shots.sampler=first_n", "task.answer_cues=[' A:']")[0]
    assert item.prompt == "Add {both}\n\n1 + 10  A: #### 11\n\n\n0 + 10  A:"


def test_summarisation_runs_only_at_0_shots(superni):
    assert list(superni.resolve("task=opt_iml").generation) == ["task1", "task2", "task3"]
    assert list(superni.resolve("task=opt_iml", "shots=5").generation) == ["task1", "task2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"Instances": [{"input": "x", "output": "y"}]}, "Instances.0.output"), ({"Categories": []}, "Categories")],
)
def test_a_malformed_file_names_itself_and_the_field(superni, change, message):
    superni.write("data/superni/task2.json", task_file("x") | change)
    with pytest.raises(InputError, match=rf"task2.json:\d+: .*{message}"):
        superni.resolve("task=superni")


def test_a_listed_task_that_is_missing_is_named(superni):
    superni.write("test_tasks.txt", "task1\ntask9\n")
    with pytest.raises(InputError, match=r"test_tasks.txt:2: .*task9.json"):
        superni.resolve("task=superni", "task.only=test_tasks.txt")


@pytest.fixture
def bench(superni):
    """One data set as two templates and as a Super-NI task, beside tasks of other categories and levels."""
    template = "{name: %s, jinja: '{{q}} ||| no', answer_choices: yes ||| no, metadata: {original_task: true}}"
    superni.write("templates.yaml", f"templates:\n  a: {template % 'one'}\n  b: {template % 'two'}\n")
    superni.write("rows.jsonl", [{"q": "1 + 1"}, {"q": "2 + 1"}])
    cause = {"source": "copa", "category": "Cause", "level": "held_out_category"}
    natural = {"protocol": "superni", "folder": "data/superni"}
    tasks = [
        {
            "name": "ps",
            "protocol": "promptsource",
            "templates": "templates.yaml",
            "data": {"test": "rows.jsonl"},
            **cause,
        },
        {"name": "a", **natural, "only": ["task1"], **cause},
        {"name": "b", **natural, "only": ["task2"]},
        {"name": "c", **natural, "only": ["task3"], "level": "supervised"},
    ]
    superni.task(tasks=tasks, style="opt_iml", by_category=True)
    return superni


def test_the_tree_keeps_metrics_apart(bench):
    tree = members(bench.resolve())
    assert tree["ps", "acc"] == ["ps/one", "ps/two"]
    assert (tree["held_out_category/Cause/copa", "acc"], tree["held_out_category/Cause/copa", "rouge_l"]) == (
        ["ps"],
        ["task1"],
    )
    assert tree["held_out_category", "rouge_l"] == ["held_out_category/Cause", "held_out_category/Word Analogy"]
    assert tree["t", "rouge_l"] == [*tree["held_out_category", "rouge_l"], "supervised/Summarization"]


def run_and_verify(cli, *overrides):
    outcome = cli("run", "model=distilgpt2", "task=t", "name=x", *overrides)
    assert outcome.code == 0, outcome.text
    return cli("verify", "results/x", "--format", "json")


def errors(outcome):
    return [finding["rule"] for finding in outcome.json["findings"] if finding["severity"] == "error"]


def test_the_papers_mixed_average_is_waived(bench, cli, scripted):
    outcome = run_and_verify(cli, "task.mixed_average=true")
    assert (outcome.code, errors(outcome)) == (0, [])
    assert {waived["finding"]["rule"] for waived in outcome.json["waived"]} == {"mixed-metric-average"}
    score = {(one["task"], one["metric"]): one["recomputed"] for one in outcome.json["scores"]}
    copa = (score["ps", "acc"] + score["task1", "rouge_l"]) / 2
    assert score["mixed/t", "mean"] == pytest.approx((copa + score["task2", "rouge_l"] + score["task3", "rouge_l"]) / 3)
    assert "split-leak" in [skipped["rule"] for skipped in outcome.json["not_checked"]]


@pytest.mark.parametrize(
    ("override", "leaks"),
    [
        ("task.training.tasks={squad:QA,task3:Summarization}", []),
        ("task.training.tasks=[COPA]", ["ps/one", "ps/two", "task1"]),
        ("task.training.categories=[word_analogy]", ["task2"]),
        ("task.training={tasks:train.txt,folder:training}", ["task2"]),
        ("model.training_data.sources=[task2/a_template]", ["task2"]),
    ],
)
def test_split_leak(bench, cli, scripted, override, leaks):
    bench.write("train.txt", "task7\n")
    bench.write("training/task7.json", task_file("Word Analogy"))
    outcome = run_and_verify(cli, override)
    assert sorted(one["task"] for one in outcome.json["findings"] if one["rule"] == "split-leak") == leaks
    assert outcome.code == int(bool(leaks))


def test_copy_baselines_equal_the_published_scorers(space, shared):
    resolved = space.resolve("task=superni", f"task.folder='{shared / 'superni'}'")
    requests = space.requests_of(resolved.generation)
    with (shared / "superni/expected_baselines.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert {row["task"] for row in expected} == set(requests)
    for row in expected:
        task, scoring = resolved.generation[row["task"]], resolved.scoring[row["task"]]
        methods = [Method(PARSERS.create("none"), METRICS.build(one.metric)) for one in scoring.measures.values()]
        items = [request.item for request in requests[row["task"]]]
        demonstration = read_rows(task.shots.pool, space.root)[0].values["output"]
        for baseline in ("copy_input", "copy_demo"):
            for item in items:
                item.replies = [Reply(item.question if baseline == "copy_input" else demonstration)]
            scores = [100 * tally.estimate.value for tally in score_items(items, methods)]
            assert scores == pytest.approx([float(row[f"{baseline}_rougeL"]), float(row[f"{baseline}_em"])], abs=5e-5)
        assert (scoring.placement.category, len(items)) == (row["category"], int(row["n"]))


@pytest.mark.parametrize("limit", [1, pytest.param(10, marks=pytest.mark.full)])
def test_flan_t5_runs_the_tasks_at_0_and_5_shots_as_one_sweep(space, shared, cli, limit):
    budget = ["task.generation_kwargs.max_gen_toks=4", "model.max_length=192"] if limit == 1 else []
    folder = f"task.folder='{shared / 'superni'}'"
    outcome = cli("run", "-m", "model=flan-t5-small", "task=opt_iml", folder, "shots=0,5", f"limit={limit}", *budget)
    assert outcome.code == 0, outcome.text
    checked = cli("verify", "multirun", "--format", "json")
    assert (checked.code, errors(checked)) == (0, [])
    tasks = [score for score in checked.json["scores"] if score["task"].startswith("task")]
    assert sorted((score["shots"], score["n"]) for score in tasks) == [(0, limit)] * 12 + [(5, limit)] * 12
    assert max(score["recomputed"] for score in tasks) > 0.5
