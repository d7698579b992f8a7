"""OpenCoder's `sanitize`, which the forks of lm-eval for diffusion models apply to HumanEval. It only parses."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass
from itertools import accumulate

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser

_MAX_LINES, _MAX_CHARACTERS = 100, 20_000


def _longest_program(text: str) -> list[ast.stmt]:
    """The run of lines that parses and has the most that are not blank."""
    lines = text.replace("\t", "    ").strip()[:_MAX_CHARACTERS].splitlines()[:_MAX_LINES]
    filled = [0, *accumulate(bool(line.strip()) for line in lines)]
    spans = [(start, end) for start in range(len(lines)) for end in range(start + 1, len(lines) + 1)]
    for start, end in sorted(spans, key=lambda span: filled[span[0]] - filled[span[1]]):
        if not lines[start].startswith(" ") or not lines[start].strip() or lines[start].lstrip().startswith("#"):
            try:
                return ast.parse("\n".join(lines[start:end])).body
            except (SyntaxError, ValueError, MemoryError):
                continue
    return []


def _defined(node: ast.stmt) -> str | None:
    """A function that returns nothing is dropped."""
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id
    returns = isinstance(node, ast.FunctionDef) and any(isinstance(part, ast.Return) for part in ast.walk(node))
    return str(getattr(node, "name", "")) if returns or isinstance(node, ast.ClassDef) else None


def _mentioned(node: ast.AST) -> set[str]:
    """Of `a.b`, only `b`."""
    if isinstance(node, ast.Name | ast.Attribute):
        return {node.id if isinstance(node, ast.Name) else node.attr}
    return {name for part in ast.iter_child_nodes(node) for name in _mentioned(part)}


def sanitized(text: str, entry_point: str) -> str:
    body = _longest_program(text)
    definitions = {name: node for node in body if (name := _defined(node))}
    needed, waiting = set[str](), {entry_point}
    while waiting:
        needed |= waiting
        waiting = {name for each in waiting & definitions.keys() for name in _mentioned(definitions[each])} - needed
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    return "\n".join(map(ast.unparse, [*imports, *(node for name, node in definitions.items() if name in needed)]))


@PARSERS.register
@dataclass(frozen=True)
class Sanitized(Parser):
    """Of the data's `prompt` and the reply's first block: the imports, and what the `entry_point` needs."""

    id = "opencoder@1"
    natural_metric = "pass_tests"
    columns = ("prompt", "entry_point")

    def parse(self, reply: str, item: Item) -> Parsed:
        row, code = item.row or {}, reply.split("```python\n", 1)[-1].partition("```")[0]
        try:
            with warnings.catch_warnings(action="ignore"):
                return Answer(sanitized(f"{row.get('prompt', '')}\n{code}", str(row.get("entry_point"))))
        except RecursionError:
            return NoAnswer("it is nested too deeply")
