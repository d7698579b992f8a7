from collections import Counter
from random import Random
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.contract.task import Sampler, Shots
from evalrepro.errors import InputError
from evalrepro.files.tabular import Row
from evalrepro.tasks.prompts import draw_shots
from evalrepro.tasks.templates import Example
from tests.support.tasks import numbered


def examples(count):
    return [Example(Row(n, {}), f"q{n}", f"a{n}", id=str(n)) for n in range(count)]


def drawn(shots, items, pool):
    return [[int(shot.id) for shot in chosen] for chosen in draw_shots(shots, items, pool, at_most=False)]


@given(st.sampled_from(get_args(Sampler)), st.integers(1, 12), st.integers(1, 5), st.integers(0, 99))
def test_shots_are_distinct_and_never_the_item(sampler, count, spare, seed):
    pool = examples(count + spare)
    for item, chosen in enumerate(drawn(Shots(count, sampler, seed), pool, pool)):
        assert len(set(chosen) - {item}) == len(chosen) == count


@pytest.mark.parametrize("sampler", get_args(Sampler))
def test_a_copy_of_the_item_in_another_file_is_passed_over(space, sampler):
    space.write("pool.jsonl", [row | {"note": "a copy"} for row in numbered(4)[::-1]])
    space.task(rows=numbered(4), data={"shots": "pool.jsonl"})
    for item in space.items("shots=3", f"shots.sampler={sampler}"):
        assert item.prompt.count(item.question) == 1


def test_an_items_draw_depends_on_no_other_item_and_grows_with_the_count():
    pool = examples(50)
    whole = drawn(Shots(8), pool, pool)
    assert drawn(Shots(3), pool[20:22], pool) == [whole[20][:3], whole[21][:3]]


def test_draws_are_uniform():
    counts = Counter(shot for chosen in drawn(Shots(2), examples(2010)[10:], examples(10)) for shot in chosen)
    assert all(330 < counts[row] < 470 for row in range(10))


def test_one_draw_serves_the_whole_task():
    first, second = drawn(Shots(3, "per_task"), examples(52)[50:], examples(50))
    assert first == second != [0, 1, 2]


def test_lm_evals_draw_from_the_test_rows():
    samplers = pytest.importorskip("lm_eval.api.samplers")
    rows, pool = [{"n": n} for n in range(30)], examples(30)
    theirs = samplers.ContextSampler(rows, rnd=1234)
    assert drawn(Shots(5, "lm_eval"), pool, pool) == [[shot["n"] for shot in theirs.sample(5, row)] for row in rows]


def test_the_gauntlets_draw_is_in_set_order():
    pool, generator = examples(100), Random(1234)
    first = set(generator.sample(range(100), 4))
    first.remove(0)  # this seed draws the item itself, which is then replaced
    first.add(generator.choice(range(100)))
    assert drawn(Shots(4, "gauntlet"), pool[:2], pool) == [list(first), list(set(generator.sample(range(100), 4)))]


def test_too_small_a_pool_is_refused(space):
    space.task(rows=numbered(3))
    with pytest.raises(InputError, match=r"t.jsonl: .*only 2 rows"):
        space.items("shots=3")
