import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.models.requests import Request
from evalrepro.models.softprompts.answers import answer_format
from evalrepro.models.softprompts.retrieval import (
    choice_variance,
    count_hits,
    ranking_scores,
    sample_items,
    top_weights,
)
from evalrepro.scoring.items import Item

HITS = {"first": 160, "second": 100, "third": 60}
VARIANCES = {"first": 0.16, "second": 0.01, "third": 0.04}


@pytest.mark.parametrize(
    ("variances", "count", "expected"),
    [
        ({}, 1, {"first": 1}),
        ({}, 3, {"first": 0.5, "second": 0.3125, "third": 0.1875}),
        (VARIANCES, 1, {"second": 1}),
        (VARIANCES, 3, {"second": 1000 / 1700, "first": 400 / 1700, "third": 300 / 1700}),
    ],
)
def test_the_worked_example(variances, count, expected):
    weights = top_weights(ranking_scores(HITS, variances), count)
    assert weights == pytest.approx(expected)
    assert list(weights) == list(expected)


def test_variance_is_of_renormalised_probabilities_however_small():
    assert choice_variance([math.log(0.9) - 900, math.log(0.1) - 900]) == pytest.approx(0.16)
    assert ranking_scores({"even": 2}, {"even": choice_variance([-1, -1])}) == {"even": pytest.approx(2e6)}


@given(st.dictionaries(st.text(max_size=2), st.integers(1, 4), min_size=1), st.integers(1, 5))
def test_weights_sum_to_one_in_any_order(hits, count):
    weights = top_weights(hits, count)
    assert sum(weights.values()) == pytest.approx(1)
    assert list(weights.items()) == list(top_weights(dict(reversed(hits.items())), count).items())


def test_neighbours_are_by_inner_product_and_ties_go_to_the_first_name():
    keys = {"near": torch.tensor([[1.0, 0.0]]), "long": torch.tensor([[2.0, 9.0], [1.0, -9.0]])}
    query = torch.tensor([[1.0, 0.0]])
    assert [count_hits(query, keys, count) for count in (1, 2, 99)] == [
        {"long": 1},
        {"long": 2},
        {"long": 2, "near": 1},
    ]


def requests(*items, repeats=1):
    made = [Item(str(index), [], **fields) for index, fields in enumerate(items)]
    return [Request(task="task", item=item, repeat=repeat) for item in made for repeat in range(repeats)]


def test_an_item_is_drawn_once_whatever_its_repeats():
    assert [request.item.id for request in sample_items(requests({}, {}, repeats=3), 5, "0")] == ["0", "1"]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([{"choices": ("Yes", "No")}, {"choices": ("No", "Yes")}], "No / Yes"),
        ([{"choices": ("a", "b")}, {"choices": ("a", "c")}], "choices that vary by item"),
        ([{"targets": ("True",)}, {"targets": ("False",)}] * 4, "False / True"),
        ([{"targets": (str(number),)} for number in range(8)], "free text"),
        ([{}], "free text"),
    ],
)
def test_answer_formats(items, expected):
    assert answer_format(requests(*items)) == expected
