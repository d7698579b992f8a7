import itertools
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.guards import patterns
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.reducer import REDUCERS
from tests.support.scoring import parsed, value

PERSON = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"name": {"type": "string", "pattern": "^[A-Z]"}, "friend": {"$ref": "#"}},
    "patternProperties": {"^x-": {"type": "integer"}},
    "required": ["name"],
    "additionalProperties": False,
}


@pytest.mark.parametrize(
    ("output", "targets", "expected"),
    [
        ("The Eiffel Tower!", "eiffel tower", 1),
        ("tower tower in Paris", ["Lyon", "the Eiffel Tower"], 1 / 3),
        ("", "Paris", 0),
        ("", [], 1),
        ("", ["the", "Paris"], 0),
        ("Paris", [], 0),
    ],
)
def test_squad_f1(output, targets, expected):
    assert value(output, targets, "squad_f1") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "output", "targets", "expected"),
    [
        ({}, " The Rolling_Stones’ song", ["Beatles", "rolling stones"], 1),
        ({}, "180", "18", 1),
        ({}, "anything", "The", 1),
        ({}, "It is Paris", "Paris", 0),
        ({"normalize": False}, " paris", "Paris", 0),
        ({"normalize": False}, " Paris!", "Paris ", 1),
        ({"cot_delimiter": "#### "}, "#### 1 #### 2\n\n#### 3", "3", 1),
        ({"cot_delimiter": "#### ", "stops": ["Q:", "\n\n"]}, "#### 1 #### 2\n\n#### 3", "2", 1),
        ({"stops": ["."]}, "Paris", "Paris", 0),
    ],
)
def test_the_gauntlets_scoring_with_its_faults(options, output, targets, expected):
    assert value(output, targets, "prefix_match", PARSERS.create("gauntlet", options)) == expected


@given(st.lists(st.sampled_from("ab"), min_size=1, max_size=7), st.integers(1, 7))
def test_pass_at_k_is_the_mean_over_every_subset(samples, k):
    subsets = list(itertools.combinations(samples, k))
    expected = sum("a" in subset for subset in subsets) / len(subsets) if subsets else math.nan
    assert value(samples, "a", reducer=REDUCERS.create("pass_at", {"k": k})) == pytest.approx(expected, nan_ok=True)


def test_pass_at_zero_is_refused():
    with pytest.raises(InputError, match="1 or more"):
        REDUCERS.create("pass_at", {"k": 0})


@pytest.mark.parametrize("parser", ["flexible", "number"])
@pytest.mark.parametrize(
    ("samples", "expected"),
    [(["?", "?", "?", "8", "8"], 1), (["8", "8.0", "8.00", "5", "5"], 1), (["5", "8"], 0.5), (["5", "5", "8"], 0)],
)
def test_the_majority_is_the_same_in_any_order(samples, expected, parser):
    orders = set(itertools.permutations(samples))
    assert {value(list(order), "8", parser=parser, reducer="majority") for order in orders} == {expected}


def test_with_no_vote_the_item_is_wrong():
    assert value(["?", "?"], "8", parser="number", reducer="majority") == 0


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"name": "Ada", "x-age": 3, "friend": {"name": "Bo"}}', 1),
        ('{"name": "Ada", "friend": {"name": "bo"}}', 0),
        ('{"name": "Ada", "x-age": "3"}', 0),
        ('{"name": "Ada", "age": 3}', 0),
        ('{"name": "Ada"} and more', 0),
        ('{"name": "Ada", "x-age": NaN}', 0),
        pytest.param("[" * 100_000, 0, id="deep"),
    ],
)
def test_json_schema(output, expected):
    assert value(output, metric=METRICS.create("json_schema", {"schema": PERSON})) == expected


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"properties": {"a": {"$ref": "other.json"}}}, "other.json"),
        ({"$ref": "#/$defs/absent"}, "absent"),
        ({"type": "text"}, r"\$\.type"),
        ({"items": {"$schema": PERSON["$schema"]}}, "below its top"),
        ({"patternProperties": {}, "unevaluatedProperties": False}, "time limit"),
    ],
)
def test_a_schema_that_cannot_be_used_is_named(schema, named):
    with pytest.raises(InputError, match=named):
        value("{}", metric=METRICS.create("json_schema", {"schema": schema}))


@pytest.mark.parametrize("keyword", ["pattern", "patternProperties"])
def test_a_schemas_regexes_run_under_the_time_limit(monkeypatch, keyword):
    monkeypatch.setattr(patterns, "MAX_REGEX_SECONDS", 0.02)
    slow, text = "^(a|a)+$", "a" * 60 + "!"
    schema, document = ({keyword: slow}, text) if keyword == "pattern" else ({keyword: {slow: {}}}, {text: 1})
    with pytest.raises(InputError, match="over the limit"):
        value(json.dumps(document), metric=METRICS.create("json_schema", {"schema": schema}))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"b": {"d": null, "c": [1, true]}, "a": 1.0, "extra": 0}', 1),
        ('{"a": true, "b": {"c": [1, true]}}', 1 / 3),
        ('{"a": 1, "b": {"c": [1, 1], "d": null}}', 2 / 3),
        ("[1]", 0),
        ("not JSON", 0),
    ],
)
def test_json_fields(output, expected):
    assert value(output, '{"a": 1, "b": {"c": [1, true], "d": null}}', "json_fields") == expected


def test_json_fields_needs_the_schema_met_and_a_json_reference():
    assert value('{"name": "ada"}', '{"name": "ada"}', METRICS.create("json_fields", {"schema": PERSON})) == 0
    with pytest.raises(InputError, match="item 0 is not JSON"):
        value("{}", "{'a': 1}", "json_fields")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('Use {braces}:\n```json\n{"a": 1}\n```\nDone.', '{"a": 1}'),
        ('<think>{}</think>As in [1]: {"a": [1]} it is', '{"a": [1]}'),
        (' [{"a": 1}]', '[{"a": 1}]'),
        ('{"a": {"b": 1}', None),
        ("none", None),
    ],
)
def test_the_json_parser(output, expected):
    assert parsed("json", output) == expected
