import json

import pytest

from evalrepro.errors import InputError
from evalrepro.scoring.ifeval import counting
from evalrepro.scoring.ifeval.checks import CHECKS
from evalrepro.scoring.ifeval.instructions import instructions
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.scorer import score_items
from tests.support.scoring import item, method, value

ENGLISH = "the river froze during the night and the children walked across it"
GERMAN = "der fluss ist in der nacht zugefroren und die kinder gingen hinüber"
CASES = {
    "keywords:existence": ({"keywords": ["cat", "dog"]}, "Cats and DOGS", "cats"),
    "keywords:frequency": ({"keyword": "go ", "frequency": 2, "relation": "at least"}, "Go, ago", "go"),
    "keywords:forbidden_words": ({"forbidden_words": ["cat", "d[oi]g"]}, "cats", "A Dig."),
    "keywords:letter_frequency": ({"letter": "E", "let_frequency": 2, "let_relation": "less than"}, "e", "Ee"),
    "language:response_language": ({"language": "de"}, GERMAN, ENGLISH),
    "length_constraints:number_sentences": (
        {"num_sentences": 3, "relation": "less than"},
        "Dr. Who paid 2.50. Fine!",
        "One. Two? Three",
    ),
    "length_constraints:number_words": ({"num_words": 3, "relation": "at least"}, "it's here", "it is"),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a *** *** b"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "then"},
        'a\n\n"Then, b',
        "a\n\n\n\nthen b",
    ),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] []", "[[a]] [b\n]"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "hi p. s. bye", "PS bye"),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "* a\n\n  - b\n**c**", "- a\n- b\n- c"),
    "detectable_format:constrained_response": ({}, "Well. My answer is no.", "my answer is no."),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "*a* * *"),
    "detectable_format:multiple_sections": ({"section_spliter": "Part", "num_sections": 2}, "Part 1 Part2", "part 1"),
    "detectable_format:json_format": ({}, '```JSON\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:title": ({}, "<<On ice>> text", "<< >>\n<<a\nb>>"),
    "combination:two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi. "}, " say HI. Hi", "Hi. Say hi."),
    "startend:end_checker": ({"end_phrase": "The end."}, '"So. the END." ', "The end. Bye"),
    "startend:quotation": ({}, ' "a" ', '"'),
    "change_case:capital_word_frequency": (
        {"capital_frequency": 3, "capital_relation": "at least"},
        "I'm NOT,OK",
        "WELL-MADE Thing X",
    ),
    "change_case:english_capital": ({}, ENGLISH.upper(), ENGLISH),
    "change_case:english_lowercase": ({}, ENGLISH, GERMAN),
    "punctuation:no_comma": ({}, "a，b", "a,b"),
}


def row(*names, **changed):
    return {"instruction_id_list": list(names), "kwargs": [{"other": None, **CASES[n][0], **changed} for n in names]}


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_passes_one_reply_and_fails_another(name):
    [instruction], (_, good, bad) = instructions(row(name)), CASES[name]
    assert [instruction.followed(text) for text in (good, bad, " \n")] == [True, False, False]


def test_the_four_figures():
    both = row("punctuation:no_comma", "startend:quotation")
    items = [item('Sure, here:\n*"a"*', row=both), item("a", row=both), item("a", row=row("punctuation:no_comma"))]
    names = [f"{level}_level_{mode}_acc" for level in ("prompt", "inst") for mode in ("strict", "loose")]
    tallies = score_items(items, [method(name) for name in names])
    assert [tally.estimate.value for tally in tallies] == [1 / 3, 2 / 3, 2 / 5, 4 / 5]
    assert {tally.method.metric.label for tally in tallies} == {"format compliance"}


def test_an_unparsed_reply_fails_all_its_instructions():
    both = row("punctuation:no_comma", "startend:quotation")
    assert value("", metric="inst_level_strict_acc", parser="trim", row=both) == (0, 2)


@pytest.mark.parametrize(
    ("source", "reply", "in_doubt"),
    [
        (row("length_constraints:number_sentences"), "Ask Dr. J. Smith about it.", True),
        (row("length_constraints:number_sentences"), "First thing. Second thing. Third thing.", False),
        (row("length_constraints:number_sentences"), "Only this. And that.", False),
        (row("length_constraints:number_words"), "नदी रात", True),
        (row("change_case:capital_word_frequency"), "A/B-C", True),
        (row("change_case:capital_word_frequency"), "A B C", False),
        (row("keywords:letter_frequency", letter="#"), "###", True),
        (row("keywords:letter_frequency"), "eee", False),
        (row("detectable_format:number_bullet_lists", num_bullets=0), "none", True),
        (row("change_case:english_lowercase"), "Hello", False),
        (row("change_case:english_lowercase"), "my name is", True),
        (row("change_case:english_lowercase"), ENGLISH, False),
        (row("punctuation:no_comma"), "a, b", False),
    ],
)
def test_only_a_verdict_in_doubt_explains_another_stored_value(source, reply, in_doubt):
    metric = METRICS.create("prompt_level_strict_acc")
    ours = value(reply, metric=metric, row=source)
    assert metric.explains(item(row=source), reply, ours)
    assert metric.explains(item(row=source), reply, 1 - ours) == in_doubt


def test_doubt_about_one_instruction_does_not_excuse_another():
    source = item(row=row("punctuation:no_comma", "keywords:letter_frequency", letter="#"))
    assert not METRICS.create("prompt_level_strict_acc").explains(source, "a, b", 1.0)
    explained = [METRICS.create("inst_level_strict_acc").explains(source, "a, b", (n, 2)) for n in range(3)]
    assert explained == [True, True, False]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (None, "instruction_id_list"),
        ({"instruction_id_list": ["punctuation:no_commas"], "kwargs": [{}]}, "punctuation:no_comma"),
        (row("keywords:frequency", relation="at most"), "relation"),
        (row("keywords:frequency", keyword=None), "keyword"),
    ],
)
def test_a_bad_row_is_named(source, named):
    with pytest.raises(InputError, match=f"item 0.*{named}"):
        value("a", metric="prompt_level_strict_acc", row=source)


def test_every_reference_verdict(shared):
    def read(name):
        return [json.loads(line) for line in (shared / "ifeval" / name).read_text().splitlines()]

    rows = {each["key"]: each for each in read("input_data.jsonl")}
    replies = {each["prompt"]: each["response"] for each in read("input_response_data_gpt4_20231107_145030.jsonl")}
    expected = read("expected_verdicts.jsonl")
    assert len(expected) == 538
    for verdicts in expected:
        source = rows[verdicts["key"]]
        reply = replies[source["prompt"]]
        for mode in ("strict", "loose"):
            assert [each.followed(reply, mode == "loose") for each in instructions(source)] == verdicts[mode]
        for count in (counting.sentences(reply), counting.capital_words(reply)):
            assert count.low <= count.value <= count.high
