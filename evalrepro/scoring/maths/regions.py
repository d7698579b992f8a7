"""Sets of real numbers, however they are written: intervals, unions, or inequalities in one unknown."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from evalrepro.scoring.maths.trees import Node, UnreadableError, difference
from evalrepro.scoring.maths.values import Evaluation, inexact, is_real

_FAR = Fraction(10) ** 400
"""Stands for infinity."""
_HOLDS = {"<": operator.lt, ">": operator.gt, "≤": operator.le, "≥": operator.ge, "≠": operator.ne, "=": operator.eq}


class Region(NamedTuple):
    edges: frozenset[Fraction]
    """Between two of these, either every number belongs to it or none does."""
    holds: Callable[[Fraction], bool]


def same_region(a: Node, b: Node) -> bool:
    try:
        first, second = _region(a), _region(b)
    except UnreadableError:
        return False
    edges = sorted(first.edges | second.edges | {-_FAR, _FAR})
    probes = [*edges[1:-1], *((low + high) / 2 for low, high in pairwise(edges))]
    return all(first.holds(probe) == second.holds(probe) for probe in probes)


def _real(node: Node, **given: Fraction) -> Fraction:
    value = None if node.names() - set(given) else Evaluation(given=given)(node)
    if value is None or not is_real(value):
        raise UnreadableError("it is no real number")
    if abs(inexact(value)) >= 10**400:
        return _FAR if value > 0 else -_FAR
    return Fraction(inexact(value).context.nstr(inexact(value), 40))  # so that equal roots give one edge


def _joined(regions: Sequence[Region], how: Callable[..., bool]) -> Region:
    edges = frozenset(edge for region in regions for edge in region.edges)
    return Region(edges, lambda x: how(region.holds(x) for region in regions))


def _side(sign: str, edge: Fraction) -> Region:
    return Region(frozenset({edge}), lambda x: _HOLDS[sign](x, edge))


def _region(node: Node) -> Region:
    match node.kind, node.parts:
        case "brackets", (low, high) if node.label != "::" and _real(low) < _real(high):
            signs = ("≥" if node.label[0] == "[" else ">", "≤" if node.label[1] == "]" else "<")
            return _joined([_side(signs[0], _real(low)), _side(signs[1], _real(high))], all)
        case "set", members:
            return _joined([_side("=", _real(member)) for member in members], any)
        case "cup" | "cap", parts:
            return _joined(list(map(_region, parts)), any if node.kind == "cup" else all)
        case "setminus", (whole, part):
            removed = _region(part)
            return _joined([_region(whole), Region(removed.edges, lambda x: not removed.holds(x))], all)
        case "list", parts if len(node.names()) == 1 or any(part.label in ("[]", "[)", "(]") for part in parts):
            regions = list(map(_region, parts))
            is_both = node.label == "and" or (node.label == "," and any("≠" in part.label for part in parts))
            return _joined(regions, all if is_both else any)
        case "relation", (_, members) if node.label == "∈":
            return _region(members)
        case "relation", sides if set(node.label) <= set(_HOLDS):
            pairs = zip(node.label, pairwise(sides), strict=True)
            return _joined([_inequality(sign, *pair) for sign, pair in pairs], all)
    raise UnreadableError("it is no set of real numbers")


_MIRRORED = str.maketrans("<>≤≥", "><≥≤")


def _inequality(sign: str, left: Node, right: Node) -> Region:
    if not left.names():
        sign, left, right = sign.translate(_MIRRORED), right, left
    if left.kind in ("name", "apply"):
        return _side(sign, _real(right))
    if left.kind == "call" and left.label == "abs" and _real(right) >= 0 and sign in "<>≤≥":
        halves = [(sign, right), (sign.translate(_MIRRORED), Node("neg", (right,)))]
        return _joined([_inequality(each, left.parts[0], edge) for each, edge in halves], all if sign in "<≤" else any)
    gap = difference(left, right)
    if len(names := gap.names()) == 1:
        zero, one, other = (_real(gap, **dict.fromkeys(names, Fraction(x))) for x in (0, 1, -37))
        if (slope := one - zero) and abs(other - zero + 37 * slope) * 10**30 < abs(slope):
            edge = inexact(-zero / slope)
            return _side(sign if slope > 0 else sign.translate(_MIRRORED), Fraction(edge.context.nstr(edge, 40)))
    raise UnreadableError("the inequality is not linear")
