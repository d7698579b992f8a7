"""The value of an expression: exact while it is rational, and otherwise to 60 digits by mpmath.

Variables take fixed values that come from their names. Limits are on size, never on time, so every machine gives the
same result.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce
from typing import Any

from evalrepro.scoring.maths.trees import Node, TooLargeError, UnreadableError
from evalrepro.scoring.numbers import bits

MAX_BITS = 40_000
MAX_STEPS = 5000
MAX_FACTORIAL = 3000
MAX_MATRIX = 8
_DIGITS, _NOISE_DIGITS, _EQUAL_DIGITS = 60, 50, 40

POINTS = ((1, 1), (Fraction(1, 4), 1), (9, 1), (400, 1), (1, -1), (9, -1), (2, 0), (5, 0))
"""How large the variables are at each point, and their sign: 0 lets each name choose its own."""

Scalar = Any
"""A `Fraction`, or a real or complex number of mpmath's."""
Matrix = tuple[tuple[Scalar, ...], ...]

_ELEMENTARY = {name: name for name in ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "exp", "ln")}
_ELEMENTARY |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "cot")}


@cache
def _mp() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.dps = _DIGITS
    return context


def inexact(value: Scalar) -> Any:
    return _mp().mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else value


def _too_large() -> TooLargeError:
    return TooLargeError("it is too large to work out")


def _checked(value: Scalar) -> Scalar:
    """Within the limit, and exact again if it is a whole number but for rounding, as the square of a root is."""
    if isinstance(value, Fraction):
        if bits(value) > MAX_BITS:
            raise _too_large()
        return value
    mp = _mp()
    if mp.isnan(value):
        raise UnreadableError("it has no value")
    if mp.isinf(value):
        return value
    if value and abs(mp.mag(value)) > MAX_BITS:
        raise _too_large()
    noise = abs(value) / 10**_NOISE_DIGITS
    if abs(value.imag) > noise:
        return value
    nearest = mp.nint(value.real)
    return Fraction(int(nearest)) if abs(value) < 10**20 and abs(value.real - nearest) <= noise else value.real


def same_number(a: Scalar, b: Scalar, digits: int = _EQUAL_DIGITS) -> bool:
    if isinstance(a, Fraction) and isinstance(b, Fraction) and digits == _EQUAL_DIGITS:
        return a == b
    a, b = inexact(a), inexact(b)
    return bool(a == b or (_mp().isfinite(a - b) and abs(a - b) * 10**digits <= abs(a)))


def is_real(value: Scalar) -> bool:
    return not isinstance(value, tuple) and not value.imag


def add(a: Scalar, b: Scalar) -> Scalar:
    if isinstance(a, tuple) or isinstance(b, tuple):
        if not (isinstance(a, tuple) and isinstance(b, tuple)) or len(a) != len(b):
            raise UnreadableError("its matrices do not fit")
        return tuple(map(add, a, b))
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return _checked(a + b)
    total = inexact(a) + inexact(b)
    return Fraction(0) if abs(total) * 10**_NOISE_DIGITS < abs(inexact(a)) else _checked(total)


def multiply(a: Scalar, b: Scalar) -> Scalar:
    if isinstance(a, tuple) and isinstance(b, tuple):
        if len(a[0]) != len(b) or max(len(a), len(b), len(b[0])) > MAX_MATRIX:
            raise UnreadableError("its matrices do not fit")
        columns = list(zip(*b, strict=True))
        return tuple(tuple(reduce(add, map(multiply, row, column)) for column in columns) for row in a)
    if isinstance(a, tuple) or isinstance(b, tuple):
        rows, factor = (a, b) if isinstance(a, tuple) else (b, a)
        return tuple(multiply(part, factor) for part in rows)
    return _checked(a * b if isinstance(a, Fraction) and isinstance(b, Fraction) else inexact(a) * inexact(b))


def _integer(value: Scalar) -> int:
    if not isinstance(value, Fraction) or value.denominator > 1:
        raise UnreadableError("a whole number is wanted")
    return value.numerator


def _determinant(rows: Matrix) -> Scalar:
    if len(rows) != len(rows[0]) or len(rows) > 4:
        raise UnreadableError("the determinant is not worked out")
    if len(rows) == 1:
        return rows[0][0]
    minors = (_determinant(tuple(row[:at] + row[at + 1 :] for row in rows[1:])) for at in range(len(rows)))
    signed = (multiply(Fraction((-1) ** at), cell) for at, cell in enumerate(rows[0]))
    return reduce(add, map(multiply, signed, minors))


def _gamma(value: Scalar) -> Scalar:
    if abs(value) > MAX_FACTORIAL:
        raise _too_large()
    if isinstance(value, Fraction) and value.denominator == 1:
        return Fraction(math.factorial(value.numerator - 1))
    return _mp().gamma(inexact(value))


def _binomial(n: Scalar, k: Scalar) -> Scalar:
    if isinstance(k, Fraction) and k.denominator == 1 and isinstance(n, Fraction) and n.denominator == 1 and n >= 0:
        if min(k, n - k) * bits(n) > 2 * MAX_BITS:
            raise _too_large()
        return Fraction(math.comb(int(n), int(k)) if k >= 0 else 0)
    rest = add(n, -k)
    return inexact(_gamma(n + 1)) / inexact(_gamma(k + 1)) / inexact(_gamma(rest + 1))


def _double_factorial(value: Scalar) -> Scalar:
    if abs(value) > MAX_FACTORIAL:
        raise _too_large()
    return _mp().fac2(inexact(value)) if value % 1 or value < 0 else Fraction(math.prod(range(int(value), 0, -2)))


def _floor(value: Scalar) -> Fraction:
    return Fraction(math.floor(value) if isinstance(value, Fraction) else int(_mp().floor(value)))


_FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    "abs": abs,
    "floor": _floor,
    "ceil": lambda value: -_floor(-value),
    "factorial": lambda value: _gamma(value + 1),
    "factorial2": _double_factorial,
    "binom": _binomial,
    "gcd": lambda *values: Fraction(math.gcd(*map(_integer, values))),
    "lcm": lambda *values: reduce(lambda a, b: _checked(Fraction(math.lcm(_integer(a), _integer(b)))), values),
    "max": lambda *values: max(values, key=inexact),
    "min": lambda *values: min(values, key=inexact),
    "det": _determinant,
}


class Evaluation:
    """Works expressions out at one of the `POINTS`, or with the `given` values."""

    def __init__(self, point: int = 0, given: dict[str, Scalar] | None = None) -> None:
        self._point = point
        self._given = dict(given or {})
        self.steps = 0
        self.left_the_reals = False
        """A root or a logarithm was taken of a negative number."""

    def __call__(self, node: Node) -> Scalar:
        """A number, or a matrix as a tuple of rows. Raises `UnreadableError`."""
        try:
            return self._value(node)
        except UnreadableError:
            raise
        except (ArithmeticError, TypeError, ValueError, AttributeError):  # 1/0, the sine of a matrix, (-1)!
            raise UnreadableError("it has no value") from None

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise _too_large()

    def _value(self, node: Node) -> Scalar:
        if node.value is not None:
            return _checked(node.value)
        if node.kind == "name":
            return self._named(node.label)
        if node.kind in ("sum", "prod"):
            return self._series(node)
        parts = [self._value(part) for part in node.parts]
        # Long numbers and matrices cost more.
        self._spend(sum(1 + (bits(p) // 200 if isinstance(p, Fraction) else 50 * isinstance(p, tuple)) for p in parts))
        return self._operate(node, parts)

    def _operate(self, node: Node, parts: list[Scalar]) -> Scalar:
        match node.kind, node.label:
            case "+" | "*", _:
                return reduce(add if node.kind == "+" else multiply, parts)
            case "neg", _:
                return multiply(Fraction(-1), parts[0])
            case "inverse", _:
                return _checked(1 / parts[0])
            case "^", _:
                return self._power(*parts)
            case "row" | "matrix", _:
                return tuple(parts)
            case "marked", "%" | "°":
                return multiply(parts[0], Fraction(1, 100) if node.label == "%" else _mp().pi / 180)
            case "apply", _:  # any function that is not linear will do
                mixed = reduce(add, (multiply(self._named(f"{node.label}#{at}"), p) for at, p in enumerate(parts)))
                return add(multiply(mixed, add(mixed, Fraction(1))), self._named(f"{node.label}#"))
            case "call", _:
                return _checked(self._call(node.label, parts))
        raise UnreadableError("it is not one number")

    def _named(self, name: str) -> Scalar:
        if name in self._given:
            return self._given[name]
        if name in ("pi", "e", "i", "infty"):
            return +getattr(_mp(), {"i": "j", "infty": "inf"}.get(name, name))
        size, sign = POINTS[self._point]
        drawn = pow(zlib.crc32(name.encode(errors="replace")) + 7919 * self._point, 5, 1_000_003)
        return Fraction(500_009 + 2 * drawn, 1_000_003) * size * (sign or (-1) ** drawn)

    def _series(self, node: Node) -> Scalar:
        first, last = (_integer(self._value(bound)) for bound in node.parts[:2])
        self._spend(max(last - first, 0))
        outer, total = self._given, Fraction(node.kind == "prod")
        for index in range(first, last + 1):
            self._given = outer | {node.label: Fraction(index)}
            total = (add if node.kind == "sum" else multiply)(total, self._value(node.parts[2]))
            self._spend(bits(total) // 2000 if isinstance(total, Fraction) else 1)
        self._given = outer
        return total

    def _power(self, base: Scalar, exponent: Scalar) -> Scalar:
        if isinstance(base, tuple):
            if not 0 < _integer(exponent) <= MAX_MATRIX:
                raise UnreadableError("that power of a matrix is not worked out")
            self._spend(500)
            return reduce(multiply, [base] * int(exponent))
        is_whole = isinstance(exponent, Fraction) and exponent.denominator == 1
        if is_whole and isinstance(base, Fraction):
            if abs(base) in (0, 1):
                return base ** (2 + int(exponent) % 2 if exponent > 0 else int(exponent) % -2 - 2 * bool(exponent))
            if abs(exponent) * (bits(base) - 1) > MAX_BITS:
                raise _too_large()
            return _checked(base ** int(exponent))
        if abs(exponent) > MAX_BITS:
            raise _too_large()
        if not is_whole and is_real(base) and base < 0:
            if isinstance(exponent, Fraction) and exponent.denominator in (3, 5, 7, 9):  # the real root
                return multiply(Fraction((-1) ** (exponent.numerator % 2)), self._power(-base, exponent))
            self.left_the_reals = True
        return _checked(_mp().power(inexact(base), inexact(exponent)))

    def _call(self, name: str, parts: list[Scalar]) -> Scalar:
        self._spend(10)
        if name == "root":
            return self._power(parts[0], 1 / parts[1])
        if name in ("log", "lg"):
            value, base = parts if len(parts) > 1 else (parts[0], Fraction(10))
            return inexact(self._call("ln", [value])) / inexact(self._call("ln", [base]))
        if name in _FUNCTIONS:
            self._spend(100 * (name in ("factorial", "binom", "det")))
            return _FUNCTIONS[name](*parts)
        [argument] = map(inexact, parts)
        if name != "ln" and _mp().isfinite(argument) and abs(argument) > MAX_BITS:
            raise _too_large()
        result = getattr(_mp(), _ELEMENTARY[name])(argument)
        self.left_the_reals |= bool(result.imag) and not argument.imag
        is_noise = name in ("sin", "cos", "tan", "cot") and abs(result) * 10**_NOISE_DIGITS < abs(argument)
        return Fraction(0) if is_noise else result
