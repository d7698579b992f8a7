import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer
from tests.support.scoring import item, parsed

PIECES = [
    *"0 1 9 00 000 12 e E ^ ** - − + / . , : ; % $ ½ ² ٣ ４ ， x A B a I ( ) [ ] { } \\ \" ' * _ = ſ İ ß".split(),  # noqa: SIM905
    *r"\boxed{ \frac \sqrt \overline{ \text{ {,} \, \times <think> </think> #### ``` [[ ]] million two".split(),  # noqa: SIM905
    *[" ", " ", "\n", "\x00", "\ud800", "answer is ", "ANSWER: ", " or ", "\nQ:", "GRADE: ", "Rating: "],
]
replies = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=20)


def parsers():
    """Each registered parser; a required option gets a value of its type."""
    for kind in PARSERS.builtin().values():
        fields = [f for f in dataclasses.fields(kind) if f.default is f.default_factory is dataclasses.MISSING]
        yield PARSERS.create(kind.id, {field.name: r"(\w+)" if field.type == "str" else [] for field in fields})


@settings(max_examples=300)
@given(replies, replies, st.lists(replies, max_size=3))
def test_no_reply_or_target_makes_a_parser_raise(reply, target, choices):
    source = item(reply, target, choices=tuple(choices), prompt=target, row={})
    for parser in parsers():
        assert isinstance(parser.target(target, source), str)
        for answer in parser.answers(source):
            assert isinstance(answer, Answer | NoAnswer)
            if isinstance(answer, Answer) and answer.span:
                assert 0 <= answer.span[0] <= answer.span[1] <= len(reply), parser


ENDINGS = {
    "number": ("#### 4817", "4817"),
    "choice": ("The answer is (C).", "C"),
    "boxed": (r"\boxed{4817}", "4817"),
    "json": ('```json\n{"a": 1}\n```', '{"a": 1}'),
}


@pytest.mark.parametrize("piece", [*PIECES, "1 ", "1,", " 111", "1\n", "(A)", "answer: 1=", r"\boxed{}"], ids=ascii)
def test_a_reply_that_loops_is_read_to_its_end(piece):
    for name, (ending, expected) in ENDINGS.items():
        # The answer is lost in reasoning or a box that is never closed, or after a question that the model poses.
        hidden = piece == "<think>" or (piece, name) in (("\nQ:", "choice"), ("\\boxed{", "number"))
        assert parsed(name, f"{piece * 2_000}\n\n{ending}") == (None if hidden else expected), name
