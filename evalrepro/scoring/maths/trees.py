"""The trees that written mathematics is read into."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple


class UnreadableError(ValueError):
    """The text is no mathematics that is known here, or has no value. The message is the reason."""


class TooLargeError(UnreadableError):
    """It is past a limit on size, which is the same on every machine."""


class Node(NamedTuple):
    """An operation and its operands.

    Expressions: `number`, `name`, `+`, `*`, `neg`, `±`, `inverse`, `^`, `call` (a known function), `apply` (an unknown
    one), `sum`, `prod` and `matrix` (of `row`s). Around them: `marked` (with a unit, % or °), `words`, `brackets`
    (a tuple or an interval), `list` (without brackets), `set`, `cup`, `cap`, `setminus` and `relation`.
    """

    kind: str
    parts: tuple[Node, ...] = ()
    label: str = ""
    """The name, function, mark or pair of brackets; a relation's signs; a list's separator; a decimal as written."""
    value: Fraction | None = None

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def names(self) -> set[str]:
        """Its variables and unknown functions."""
        return {node.label for node in self.walk() if node.kind in ("name", "apply")} - CONSTANTS


CONSTANTS = {"pi", "e", "i", "infty"}
INFINITY = Node("name", label="infty")


def number(value: Fraction | int, written: str = "") -> Node:
    return Node("number", (), written, Fraction(value))


def negative(node: Node) -> Node:
    return node._replace(value=-node.value) if node.value is not None else Node("neg", (node,))


def quotient(over: Node, under: Node) -> Node:
    return Node("*", (over, Node("inverse", (under,))))


def difference(left: Node, right: Node) -> Node:
    return Node("+", (left, negative(right)))


def call(function: str, *arguments: Node) -> Node:
    return Node("call", arguments, function)


REAL_LINE = Node("brackets", (negative(INFINITY), INFINITY), "()")
