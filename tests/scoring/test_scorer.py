from dataclasses import dataclass, replace

import pytest

from evalrepro.errors import InputError
from evalrepro.scoring.components import Catalog, Component, ComponentSpec
from evalrepro.scoring.items import Item, Reply, cut_at_stops
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.scorer import score_items
from tests.support.scoring import item, method


def test_wrong_unparsed_errored_and_missing_are_four_outcomes():
    items = [item("1", "1"), item("2", "1"), item("?", "1"), Item("e", [Reply(error="503")]), Item("m", [])]
    counting, skipping = score_items(
        items, [method(parser="number"), replace(method(parser="number"), skip_errors=True)]
    )
    assert counting.values == [1, 0, 0, 0, None]
    assert counting.answers == skipping.answers == [("1",), ("2",), (None,), (None,), ()]
    assert (counting.unparsed, counting.errored, counting.lacking) == (1, 1, 1)
    assert (counting.estimate.value, skipping.estimate.value) == (1 / 4, 1 / 3)


def test_repeats_are_averaged_within_their_item():
    [tally] = score_items([item(["a", "b", "b", "b"], "a"), item("a", "a")], [method()])
    assert (tally.estimate.value, tally.estimate.n) == (0.625, 2)


def test_a_repeat_is_held_to_its_own_reference():
    second = Reply("b", asked=Item("0", [], ("b",)))
    [tally] = score_items([Item("0", [Reply("a"), second], ("a",))], [method()])
    assert tally.values == [1]


def test_text_is_no_evidence_for_a_likelihood_metric():
    [tally] = score_items([item("a", "a")], [method("acc")])
    assert (tally.estimate, tally.lacking) == (None, 1)


def test_the_earliest_stop_cuts():
    assert cut_at_stops("a.b\nc", ("\n", "", ".")) == "a"
    assert cut_at_stops("abc", ("x",)) == "abc"


def test_a_spec_holds_only_what_differs_from_the_defaults_and_builds_the_same_component():
    parser = PARSERS.create("gauntlet", {"stops": ["\n"], "normalize": True})
    assert parser.spec() == ComponentSpec("gauntlet@1", {"stops": ["\n"]})
    assert PARSERS.build(parser.spec()) == parser


def test_a_bare_name_stays_version_one_and_an_id_is_taken_once():
    catalog = Catalog("thing", [], "evalrepro.none")
    first, second, twin = (dataclass(frozen=True)(type("T", (Component,), {"id": f"t@{v}"})) for v in (1, 2, 1))
    catalog.register(first)
    catalog.register(second)
    assert (catalog.find("t"), catalog.find("t@2")) == (first, second)
    with pytest.raises(InputError, match="two things"):
        catalog.register(twin)


@pytest.mark.parametrize(
    ("use", "options", "named"),
    [("numbr", {}, "`number`"), ("trim", {"ignorecase": True}, "`ignore_case`"), ("trim", {"ignore_case": []}, "trim")],
)
def test_a_mistake_in_a_name_or_an_option_is_named(use, options, named):
    with pytest.raises(InputError, match=named):
        PARSERS.create(use, options)
