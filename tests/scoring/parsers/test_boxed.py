from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.scoring.latex import normal_form
from tests.support.scoring import parsed, value


@pytest.mark.parametrize(
    ("output", "target", "expected"),
    [
        (r"$\frac{3}{8}$", r"\frac{3}{8}", 1),
        (r"With $n=4$ the count is $\boxed{16}$.", "16", 1),
        (r"First try \boxed{9}, which is mistaken. Corrected: \boxed{12}", "12", 1),
        (r"First try \boxed{9}, which is mistaken. Corrected: \boxed{12}", "9", 0),
        (r"so we get \boxed{7", "7", 0),
        (r"<think>\boxed{7}", "7", 0),
        (r"$\boxed 7$", r"Adding up, we get $\boxed{7}$.", 1),
    ],
)
def test_which_box_counts(output, target, expected):
    assert value(output, target, parser="boxed") == expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (r"\dfrac{3}{8}", "0.375"),
        ("073", r"\textbf{73}"),
        (r"1+\sqrt{5}", r"\sqrt{5}+1"),
        (r"\sqrt{8}", r"2\sqrt2"),
        (r"\frac{1}{\sqrt{2}}", r"\frac{\sqrt{2}}{2}"),
        ("(x+1)^2", "1 + 2x + x^{2}"),
        (r"\frac{\pi}{2}", "π/2"),
        (r"2\frac{1}{2}", "2.5"),
        ("1{,}250", r"\$1,250"),
        (r"90^\circ", "90"),
        (r"5\text{ cm}^2", "x = 5"),
        (r"\left( \frac12, 3 \right]", "(0.5,3]"),
        ("1, -2", "-2,1"),
        (r"\text{(B)}", "B"),
        (r"\sin 2x", r"\sin2x"),
    ],
)
def test_equal_values_match(a, b):
    assert value(rf"\boxed{{{a}}}", b, parser="boxed") == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("0.333", r"\frac13"),
        ("(1,2)", "(2,1)"),
        ("(1,2)", "[1,2]"),
        ("1,2", "1.2"),
        ("-2^2", "4"),
        (r"\sqrt{x^2}", "x"),
        (r"\sqrt[3]{8}", r"3\sqrt{8}"),
        (r"\text{east}", r"\text{seat}"),
        (r"5\text{ million}", "5"),
        (r"\frac{1}{0}", r"\frac{2}{0}"),
        ("101_2", "101"),
    ],
)
def test_unequal_values_do_not(a, b):
    assert value(rf"\boxed{{{a}}}", b, parser="boxed") == 0


@pytest.mark.parametrize("text", ["9^{9^{9^{9}}}", "(a+b+c+d+e)^{20}", "__import__('os')", "(" * 280, "1+", "x^"])
def test_what_is_too_large_or_not_mathematics_stays_text(text):
    assert normal_form(text) is None
    assert parsed("boxed", rf"\boxed{{{text}}}") == text


def combined(children):
    pairs = st.tuples(children, children)
    return (
        pairs.map(lambda p: (f"({p[0][0]})+({p[1][0]})", p[0][1] + p[1][1]))
        | pairs.map(lambda p: (f"({p[0][0]})-({p[1][0]})", p[0][1] - p[1][1]))
        | pairs.map(lambda p: (f"({p[0][0]})({p[1][0]})", p[0][1] * p[1][1]))
        | pairs.filter(lambda p: p[1][1]).map(lambda p: (rf"\frac{{{p[0][0]}}}{{{p[1][0]}}}", p[0][1] / p[1][1]))
        | children.map(lambda c: (rf"\sqrt{{2}}({c[0]})\sqrt{{8}}", 4 * c[1]))
    )


@given(st.recursive(st.integers(-30, 30).map(lambda n: (str(n), Fraction(n))), combined, max_leaves=5))
def test_the_normal_form_has_the_value_that_arithmetic_gives(expression):
    latex, expected = expression
    assert Fraction(normal_form(latex)) == expected
