"""Reads a log's figures as their writer printed them: rounded, or in percent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean

from evalrepro.runs.run import Claim
from evalrepro.scoring.rounding import half_unit, is_percentage, matches

_FOUR_PLACES = 0.5e-4
_FULL_PRECISION = 1e-9


def _share(claim: Claim) -> float | None:
    """The mean of its item scores, if they are shares and the claim can show its scale."""
    shares = [value for value in claim.stored or () if isinstance(value, int | float)]
    is_share = shares and claim.value and claim.scale == 1 and min(shares) >= 0 and max(shares) <= 1
    return fmean(shares) if is_share else None


def _written_in_percent(claims: Sequence[Claim], tolerance: float) -> list[Claim]:
    """A writer has one habit: a figure or an error bar that stays a fraction shows an edit."""
    shares = [(claim, share) for claim in claims if (share := _share(claim)) is not None]
    for claim, share in shares:
        most = math.sqrt(share * (1 - share) / max(len(claim.stored or ()) - 1, 1))
        if matches(claim.value or 0, share, tolerance) or 0 < (claim.stderr or 0) <= 1.01 * most:
            return []
    is_large = any(
        is_percentage(claim.value or 0) and matches(claim.value or 0, 100 * s, tolerance) for claim, s in shares
    )
    return [claim for claim, _ in shares] if is_large else []


def allow_for_printing(claims: Sequence[Claim]) -> None:
    """The longest figure of a log shows how its writer rounds, since a short one such as 0.5 may be exact.

    Fewer than four places must show in two figures, or one changed item in a thousand would pass as rounding.
    """
    figures = {figure for claim in claims for figure in (claim.value, claim.stderr) if figure and math.isfinite(figure)}
    units = sorted(map(half_unit, figures))
    if not units:
        return
    unit = min(units[0], 0.005 if units[:2] == units[:1] * 2 else _FOUR_PLACES)
    in_percent = {claim.key for claim in _written_in_percent(claims, min(units[0], 100 * unit))}
    for claim in claims:
        if claim.key in in_percent:
            claim.scale, claim.tolerance = 100.0, min(units[0], 100 * unit)
        elif unit > _FULL_PRECISION:
            claim.tolerance = unit * (2 if claim.average else 1)  # its members may have been rounded first
    for claim in claims:
        if claim.average and any(member.key in in_percent for member in claim.average.members):
            claim.tolerance = 2 * min(units[0], 100 * unit)
