import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.scoring.parser import PARSERS, NoAnswer
from tests.support.scoring import item, value


def is_right(output, target):
    return value(output, target, parser="math@2") == 1


EQUAL = [
    (r"\dfrac38", "0.375"),
    (r"1\frac{1}{2}", "3/2"),
    (r"\frac{1}{1+\sqrt2}", r"\sqrt{2}-1"),
    (r"\sqrt[3]{16}", r"2\sqrt[3]{2}"),
    ("0.333333", r"\frac13"),
    (r"0.\overline{3}", r"\frac13"),
    (r"25\%", "0.25"),
    (r"12 \text{ cm}^2", "12"),
    (r"90^\circ", r"\frac{\pi}{2}"),
    (r"\$1,\!250", "1250"),
    (r"2.5 \times 10^{3}", "2500"),
    (r"\{3, 1, 2\}", "1, 2, 3"),
    (r"1 \pm \sqrt2", r"1-\sqrt2, 1+\sqrt2"),
    (r"\left(3, \frac{\pi}{2}\right)", r"(3, \pi/2)"),
    (r"(-\infty, 0) \cup (1, \infty)", r"(1, \infty) \cup (-\infty, 0)"),
    (r"1 < x \le 2", "(1, 2]"),
    (r"\begin{bmatrix} 0.5 & 1 \\ 2 & 3 \end{bmatrix}", r"\begin{pmatrix} \frac12 & 1 \\ 2 & 3 \end{pmatrix}"),
    ("2y = 4x + 6", "y = 2x + 3"),
    ("x = 5", "5"),
    ("(x+1)^2", "x^2 + 2x + 1"),
    (r"\sin^2 x + \cos^2 x", "1"),
    ("(1+i)^2", "2i"),
    (r"\binom{5}{2} + 3!", "16"),
    (r"\log_2 8", "3"),
    (r"\text{East}", "east"),
]
UNEQUAL = [
    ("0.33", r"\frac13"),
    ("3.14", r"\pi"),
    ("-5", "5"),
    ("(1, 2)", "(2, 1)"),
    ("[1, 2)", "(1, 2)"),
    ("1, 2", "1"),
    ("x < 2", r"x \le 2"),
    ("x < 2", "x > 2"),
    (r"\sqrt{x^2}", "x"),
    ("x + 1", "y + 1"),
    ("2x + y = 0", "0"),
    (r"5 \text{ cm}", r"5 \text{ km}"),
    (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", r"\begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}"),
    ("10^{50} + 1", "10^{50}"),
]


@pytest.mark.parametrize(("answer", "target"), EQUAL + UNEQUAL)
def test_answers_are_compared_by_value(answer, target):
    assert is_right(rf"So we get $\boxed{{{answer}}}$.", target) == ((answer, target) in EQUAL)


@pytest.mark.parametrize(
    "reply",
    [
        r"First \boxed{3}. That was wrong, and it is \boxed{\frac{7}{2}}.",
        r"With 9 parts, the final answer is $\frac72$. I hope it is correct.",
        "Half of 7 is needed.\n\n**Answer:** 3.5",
        "7/2",
        r"<think>\boxed{9}</think> It is $3.5$.",
        r"analysisTry \boxed{9}.assistantfinalThe answer is 3.5",
    ],
)
def test_the_final_answer_is_found(reply):
    assert is_right(reply, r"We halve it: $\boxed{\frac{7}{2}}$") and not is_right(reply, "9")


@pytest.mark.parametrize("reply", [r"<think>It is \boxed{9}", r"\boxed{9", "", r"\boxed{8} or \boxed{9}"])
def test_no_credit_without_one_finished_answer(reply):
    assert not is_right(reply, "9")


@pytest.mark.parametrize(
    "answer", ["9^{9^{9^9}}", "(10^{9})!", "(" * 200 + "1" + ")" * 200, "1+" * 5000 + "1"], ids=len
)
def test_what_is_too_large_gives_a_reason_and_still_equals_itself(answer):
    reply = rf"\boxed{{{answer}}}"
    parsed = PARSERS.create("math").parse(reply, item(reply, "1"))
    assert isinstance(parsed, NoAnswer) and "is not worked out" in parsed.reason
    assert is_right(reply, answer)


def test_a_reply_is_never_evaluated(tmp_path):
    assert not is_right(rf"\boxed{{open('{tmp_path}/made', 'w').write('a')}}", "1")
    assert not list(tmp_path.iterdir())


def test_equal_wrong_answers_vote_together():
    replies = [r"\boxed{0.5}", r"\boxed{\frac12}", r"\boxed{3}"]
    assert value(replies, "3", parser="math", reducer="majority") == 0


def latex(number):
    return rf"\frac{{{number.numerator}}}{{{number.denominator}}}"


@given(*[st.fractions(-99, 99, max_denominator=50)] * 3)
def test_arithmetic_agrees_with_fractions(a, b, c):
    reply = rf"\boxed{{{latex(a)} - {latex(b)} \cdot \left({latex(c)}\right)^2}}"
    assert is_right(reply, latex(a - b * c**2)) and not is_right(reply, latex(a - b * c**2 + Fraction(1, 10**9)))


def test_math_verifys_pairs(shared):
    pairs = [json.loads(line) for line in (shared / "math-pairs/pairs.jsonl").read_text().splitlines()]
    accepted = [pair["equal"] for pair in pairs if is_right(pair["output"], pair["target"])]
    assert accepted.count(True) >= 0.98 * sum(pair["equal"] for pair in pairs)
    assert accepted.count(False) <= 2  # two that it holds unequal are equal in value


@pytest.mark.parametrize(("answer", "first_version"), [("x^2+1", "1"), ("B", None)])
def test_a_bare_answer_is_read_whole_after_long_reasoning(answer, first_version):
    reply = f"<think>{'Let me see. ' * 500}</think>\n{answer}"
    old, new = (PARSERS.create(use).parse(reply, item(reply, "7")) for use in ("math@1", PARSERS.current("math")))
    assert (new.shown, reply[slice(*new.span)]) == (answer, answer)
    assert getattr(old, "shown", None) == first_version
