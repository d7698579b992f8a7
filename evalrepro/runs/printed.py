"""Reads a log's figures as their writer printed them: rounded, or in percent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

from evalrepro.runs.run import Claim
from evalrepro.scoring.rounding import half_unit, is_percentage, matches

_FOUR_PLACES = 0.5e-4
_FULL_PRECISION = 1e-9


def _in_percent(claim: Claim, tolerance: float) -> bool:
    shares = [value for value in claim.stored or () if isinstance(value, int | float)]
    if not (shares and claim.value and claim.scale == 1 and is_percentage(claim.value)):
        return False
    return min(shares) >= 0 and max(shares) <= 1 and matches(claim.value, 100 * fmean(shares), tolerance)


def allow_for_printing(claims: Sequence[Claim]) -> None:
    """The longest figure of a log shows how its writer rounds, since a short one such as 0.5 may be exact.

    Fewer than four places must show in two figures, or one changed item in a thousand would pass as rounding.
    """
    figures = {figure for claim in claims for figure in (claim.value, claim.stderr) if figure and math.isfinite(figure)}
    units = sorted(map(half_unit, figures))
    if not units:
        return
    unit = min(units[0], 0.005 if units[:2] == units[:1] * 2 else _FOUR_PLACES)
    for claim in claims:
        if _in_percent(claim, min(units[0], 100 * unit)):
            claim.scale, claim.tolerance = 100.0, min(units[0], 100 * unit)
        elif unit > _FULL_PRECISION:
            claim.tolerance = unit * (2 if claim.average else 1)  # its members may have been rounded first
    in_percent = {claim.key for claim in claims if claim.scale == 100}
    for claim in claims:
        if claim.average and any(member.key in in_percent for member in claim.average.members):
            claim.tolerance = 2 * min(units[0], 100 * unit)
