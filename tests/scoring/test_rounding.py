import math
import random

import pytest

from evalrepro.errors import InputError
from evalrepro.scoring.rounding import close, matches, read_figure, share_as_printed


@pytest.mark.parametrize(
    ("text", "value", "tolerance"),
    [("0.50", 0.5, 0.005), ("41,5 %", 41.5, 0.05), ("\N{MINUS SIGN}3", -3, 0.5), (".25", 0.25, 0.005)],
)
def test_a_figure_keeps_its_digits(text, value, tolerance):
    assert read_figure(text)[1:] == pytest.approx((value, tolerance))


@pytest.mark.parametrize("text", ["1,234", "about 4", "", "1.2.3"])
def test_what_is_not_one_number_is_refused(text):
    with pytest.raises(InputError):
        read_figure(text)


def test_a_score_matches_its_rounding_and_not_a_figure_two_units_away():
    draw = random.Random(0)
    for _ in range(500):
        score, decimals = draw.uniform(0, 100), draw.randrange(4)
        figure = read_figure(f"{score:.{decimals}f}")
        assert matches(figure.value, score, figure.tolerance)
        assert not matches(figure.value + 4 * figure.tolerance, score, figure.tolerance)
        assert figure.like(score) == figure.text


def test_nan_and_infinity_match_no_figure():
    assert not any(matches(0.5, score, 0.05) for score in (math.nan, math.inf))
    assert not close(math.nan, math.nan)
    assert close((0.1 + 0.2, "a"), [0.3, "a"])


@pytest.mark.parametrize(
    ("text", "stated", "expected"),
    [("41.5", None, (100, 0.05)), ("0.4", None, (1, 0.05)), ("0.4%", None, (100, 0.05)), ("1", None, (1, 0.005))],
)
def test_the_scale_of_a_share(text, stated, expected):
    assert share_as_printed(read_figure(text), stated, 1.0) == pytest.approx(expected)
