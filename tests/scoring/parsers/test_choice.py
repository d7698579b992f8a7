import pytest

from evalrepro.scoring.parser import PARSERS
from tests.support.scoring import parsed, value

ELEMENTS = ("Argon", "Carbon", "Boron", "Carbon dioxide")


@pytest.mark.parametrize("choices", [(), ELEMENTS])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("So the answer is **C**.", "C"),
        ("At first the answer is (A), but on checking the answer is (C).", "C"),
        ("I think the answer is Boron, option C", "C"),
        ("I pick (B), since (D) is radioactive.", "B"),
        (r"\boxed{B}", "B"),
        (r"The final answer is $\boxed{\text{(B)}}$", "B"),
        ("The answer is (B)", "B"),
        ("The answer is A because (B) is a solid.", "A"),
        ("The answer is B, A is a gas.", "B"),
        ("The correct option is: **D) the last**", "D"),
        ("ANSWER: b", "B"),
        ("**Answer:**\n\nC", "C"),
        ('{"answer": "C"}', "C"),
        ("答案是Ｃ。", "C"),
        (" B", "B"),
        ("Answer B", "B"),
        ("B is the answer", "B"),
        ("I'm going with C", "C"),
        ("My pick is (B); (D) is radioactive.", "B"),
        ("I prefer (B) over (A).", "B"),
        ("I would say (A), although (C) is plausible.", "A"),
        ("The answer is (A)... wait, no, it is (C).", "C"),
        ("I believe (B), because (A) is odd.", "B"),
        ("(b)", "B"),
        ("B. It is the lightest, unlike (D).", "B"),
        ("A is wrong. Option C fits.", "C"),
        ("A noble gas it is not, so B.", "B"),
        ("The answer is not (A) but (D).", "D"),
        ("(A) is light and (B) is correct.", "B"),
        ("Between (A) and (C), one fits.\nC", "C"),
        ("<think>The answer is A</think>D", "D"),
        ("B\n\nQuestion: Which one?\nAnswer: C", "B"),
        ("The answer is B. A common wrong answer is C.", "B"),
        ("Answer: B\nIncorrect answer: (D)", "B"),
        ("The answer is B. If it were a gas, the answer would be A.", "B"),
        ("If we count the shells, the answer would be B.", "B"),
        ("(A) is a gas and (D) a compound. That leaves B.", "B"),
        ("Four electrons → B", "B"),
        ("It has four bonds. Therefore, **B**.", "B"),
        ("Tiene cuatro enlaces.\nRespuesta: B", "B"),
        ("{'answer': 'B'}", "B"),
        ("It could be:\n- A\n- B", None),
        ("Option A is incorrect: B is correct", "B"),
        ("The correct answer is A due to its shell", "A"),
        ("Wrong: B", None),
        ("The shells are hard to count, so I", None),
        ("The wrong answer is B.", None),
        ("The answer is A metalloid", None),
        ("The answer is a gas.", None),
        ("Answer: I do not know.", None),
        ("The answer is A or B.", None),
        ("Either (A) or (B).", None),
        ("A. one\nB. two\nC. three", None),
        ("Vitamin C is good, e.g. in the U.S.A.", None),
        ("<think>The answer is A", None),
        ("", None),
    ],
)
def test_the_letter_that_the_reply_settles_on(output, expected, choices):
    assert parsed("choice", output, choices=choices) == expected


@pytest.mark.parametrize(
    ("output", "choices", "expected"),
    [
        ("carbon", ELEMENTS, "B"),
        ("It must be carbon dioxide.", ELEMENTS, "D"),
        ("Not argon, nor carbon, but boron.", ELEMENTS, "C"),
        ("Argon is inert, so I would say boron is the answer", ELEMENTS, "C"),
        ("Argon or boron", ELEMENTS, None),
        ("Carbonate", ELEMENTS, None),
        ("The answer is E", ELEMENTS, None),
        ("The answer is B cells", ("B cells", "T cells"), "A"),
        ("The answer is 1.5", ("1", "5", "1.5", "15"), "C"),
        ("It is -5", ("5", "-5"), "B"),
        ("The answer is (B)", ("(A)", "(B)"), "B"),
    ],
)
def test_an_option_may_be_named_by_its_text(output, choices, expected):
    assert parsed("choice", output, choices=choices) == expected


@pytest.mark.parametrize("target", ["C", "(C)", " c", "C. Boron", "boron", "2"])
@pytest.mark.parametrize(
    "source",
    [
        {"choices": ELEMENTS},
        {"row": {"options": list(ELEMENTS)}},
        {"row": {"choices": {"text": list(ELEMENTS)}}},
        {"prompt": "A. x\nB. y\nAnswer: A\n\nA. Argon\nB. Carbon\nC. Boron\nAnswer:"},
    ],
)
def test_targets_and_options_in_their_usual_forms(target, source):
    assert value("It is boron.", target, parser="choice", **source) == 1
    assert value("A", target, parser="choice", **source) == 0


def test_without_options_a_textual_target_is_compared_with_the_stated_text():
    assert value("Hm. The answer is **Boron**.", "boron", parser="choice") == 1
    assert value("The answer is not boron.", "boron", parser="choice") == 0


def test_trim_ignores_what_a_reader_would_not_see():
    assert value("<think>Bergen?</think> Oslo\n", "Oslo", parser="trim") == 1
    assert value("cafe\u0301", "café", parser="trim") == 1
    assert value("oslo", "Oslo", parser="trim") == 0
    assert value("oslo", "Oslo", parser=PARSERS.create("trim", {"ignore_case": True})) == 1
    assert parsed("trim", "<think>Oslo") is None
