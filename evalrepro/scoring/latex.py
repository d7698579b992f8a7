"""A normal form for simple LaTeX mathematics, by exact arithmetic. No text is ever evaluated as code.

An expression becomes a sum of terms with rational coefficients. Equal forms mean equal values; some equal values,
such as `\\frac{1}{1+\\sqrt{2}}` and `\\sqrt{2}-1`, keep different forms.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from evalrepro.scoring.numbers import MAX_BITS, bits, bounded_power, canonical

_MAX_CHARACTERS = 300
_MAX_TERMS = 50
_MAX_RADICAND = 10**8
_TOKEN = re.compile(r"\\[A-Za-z]+|[A-Za-z]{3,}|\S")
_SYMBOL = re.compile(r"[A-Za-z]|\\(?:pi|alpha|beta|gamma|theta|lambda|mu|phi|omega)")
_TIMES, _OVER = ("*", r"\cdot", r"\times"), ("/", r"\div")
_CLOSING = {"(": ")", "{": "}"}


class _Factors(NamedTuple):
    radicand: int = 1
    """Free of squares."""
    powers: tuple[tuple[str, int], ...] = ()


_Sum = dict[_Factors, Fraction]


def _constant(value: Fraction | int) -> _Sum:
    return {_Factors(): Fraction(value)} if value else {}


def _symbol(name: str, power: int = 1) -> _Sum:
    return {_Factors(powers=((name, power),)): Fraction(1)}


def _rational(total: _Sum) -> Fraction | None:
    return total.get(_Factors(), Fraction(0)) if total.keys() <= {_Factors()} else None


def _written(total: _Sum) -> str:
    terms = []
    for (radicand, powers), coefficient in sorted(total.items()):
        factors = [rf"\sqrt{{{radicand}}}"] * (radicand > 1) + [s if n == 1 else f"{s}^{{{n}}}" for s, n in powers]
        terms.append("*".join([canonical(coefficient)] * (coefficient != 1 or not factors) + factors))
    written = "+".join(terms) or "0"
    if len(written) > 10 * _MAX_CHARACTERS:
        raise ValueError("too long")
    return written


def _add(a: _Sum, b: _Sum) -> _Sum:
    total = {factors: value for factors in a | b if (value := a.get(factors, Fraction(0)) + b.get(factors, 0))}
    if len(total) > _MAX_TERMS or any(bits(value) > MAX_BITS for value in total.values()):
        raise ValueError("too large")
    return total


def _multiply(a: _Sum, b: _Sum) -> _Sum:
    total: _Sum = {}
    for left, x in a.items():
        row: _Sum = {}
        for right, y in b.items():
            powers = Counter(dict(left.powers))
            powers.update(dict(right.powers))
            square = math.gcd(left.radicand, right.radicand)
            kept = tuple(sorted(power for power in powers.items() if power[1]))
            row[_Factors(left.radicand * right.radicand // square**2, kept)] = x * y * square
        total = _add(total, row)
    return total


def _inverse(total: _Sum) -> _Sum:
    if not total:
        raise ZeroDivisionError
    if len(total) > 1:
        return _symbol(f"({_written(total)})", -1)
    [((radicand, powers), coefficient)] = total.items()
    return {_Factors(radicand, tuple((name, -power) for name, power in powers)): 1 / (coefficient * radicand)}


def _square_root(total: _Sum) -> _Sum:
    value = _rational(total)
    if value is None or not 0 < (radicand := value.numerator * value.denominator) <= _MAX_RADICAND:
        return _symbol(rf"\sqrt{{{_written(total)}}}") if total else {}
    root = next(root for root in range(math.isqrt(radicand), 0, -1) if radicand % root**2 == 0)
    return {_Factors(radicand // root**2): Fraction(root, value.denominator)}


def _power(base: _Sum, exponent: _Sum) -> _Sum:
    times, value = _rational(exponent), _rational(base)
    if times == Fraction(1, 2):
        return _square_root(base)
    if times is not None and times.denominator == 1 and value is not None:
        return _add(_constant(bounded_power(value, times.numerator)), {})
    if times is None or times.denominator > 1 or abs(times) > 20:
        return _symbol(f"({_written(base)})^{{{_written(exponent)}}}")
    result, factor = _constant(1), base if times > 0 else _inverse(base)
    for _ in range(abs(times.numerator)):
        result = _multiply(result, factor)
    return result


class _Reader:
    """Recursive descent. Raises ValueError at anything that it does not know."""

    def __init__(self, latex: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(latex))]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def sum(self, closing: str = "") -> _Sum:
        total = self._product()
        while self._tokens[-1] in ("+", "-"):
            total = _add(total, self._product())
        if self._tokens.pop() != closing:
            raise ValueError("unbalanced")
        return total

    def _product(self) -> _Sum:
        result = self._signed()
        while self._tokens[-1] not in ("", "+", "-", ")", "}"):
            divides = self._take(*_TIMES, *_OVER) in _OVER
            factor = self._signed()
            result = _multiply(result, _inverse(factor) if divides else factor)
        return result

    def _signed(self) -> _Sum:
        if sign := self._take("+", "-"):
            return _multiply(_constant(-1 if sign == "-" else 1), self._signed())
        base = self._atom()
        return _power(base, self._atom()) if self._take("^") else base

    def _atom(self, one_digit: bool = False) -> _Sum:
        token = self._tokens.pop()
        if token in _CLOSING:
            return self.sum(_CLOSING[token])
        if token == r"\frac":
            return _multiply(self._atom(one_digit=True), _inverse(self._atom(one_digit=True)))
        if token == r"\sqrt":
            return _square_root(self._atom(one_digit=True))
        if _SYMBOL.fullmatch(token):
            return _symbol(token)
        while token and not one_digit and (digit := self._take(*"0123456789.")):
            token += digit
        return _constant(Fraction(token))


def normal_form(latex: str) -> str | None:
    """None for an expression that is unknown, undefined or too large."""
    try:
        return _written(_Reader(latex).sum()) if len(latex) <= _MAX_CHARACTERS else None
    except (ValueError, ZeroDivisionError, RecursionError):
        return None
