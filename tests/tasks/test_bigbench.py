import pytest

from evalrepro.errors import InputError
from tests.support.tasks import members

CHOICE = {"task_prefix": "Pick {one}.", "examples": [{"input": "Sky?", "target_scores": {"blue": 1, "red": 0}}]}


@pytest.fixture
def bench(space):
    space.write("bench/colour/task.json", CHOICE)
    space.task(protocol="bigbench", folder="bench", choice_order="file")
    return space


def test_the_prompt_has_bigbenchs_defaults(bench):
    (item,) = bench.items()
    assert item.prompt == "Pick {one}.\nQ: Sky?\n  choice: blue\n  choice: red\nA: "
    assert (item.continuations, item.gold) == (("blue", "red"), (0,))


def test_subtasks_are_averaged_before_tasks_and_metrics_apart(bench):
    bench.write("bench/logic/task.json", {"name": "logic"})
    bench.write("bench/logic/three/task.json", CHOICE)
    bench.write("bench/logic/five/task.json", CHOICE | {"append_choices_to_input": False})
    bench.write("bench/sums/task.json", {"examples": [{"input": "1+1", "target": ["2", "two"]}]})
    assert members(bench.resolve()) == {
        ("t/logic", "acc"): ["t/logic/five", "t/logic/three"],
        ("t", "acc"): ["t/colour", "t/logic"],
        ("t", "exact_match"): ["t/sums"],
    }
    assert bench.items(name="t/logic/five")[0].prompt == "Pick {one}.\nQ: Sky?\nA: "
    assert bench.items(name="t/sums")[0].targets == ("2", "two")


def test_shuffling_moves_the_right_choice_from_the_front(bench):
    examples = [{"input": str(n), "target_scores": {"right": 1, "wrong": 0}} for n in range(20)]
    bench.write("bench/colour/task.json", {"examples": examples})
    items = bench.items("task.choice_order=shuffled")
    assert {item.gold for item in items} == {(0,), (1,)}
    assert {item.targets for item in items} == {("right",)}


def test_the_order_of_choices_is_part_of_the_id(bench):
    before = bench.ids()
    bench.write(
        "bench/colour/task.json", CHOICE | {"examples": [{"input": "Sky?", "target_scores": {"red": 0, "blue": 1}}]}
    )
    assert bench.ids() != before


def test_partial_credit_is_refused(bench):
    bench.write("bench/colour/task.json", {"examples": [{"input": "?", "target_scores": {"a": 1, "b": 0.5}}]})
    with pytest.raises(InputError, match="partial credit"):
        bench.items()
