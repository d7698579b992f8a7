"""Times one piece of work after its imports, and prints its seconds and its answer as JSON. Usage: WORK ARGUMENT..."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Work = Callable[[], Any]


def json_lines(path: str) -> Work:
    def load() -> int:
        with Path(path).open(encoding="utf-8") as lines:
            return sum(1 for line in lines if json.loads(line))

    return load


def command(name: str, folder: str, small: str, *parser: str) -> Work:
    import evalrepro

    function = getattr(evalrepro, name)
    function(small, *parser)  # for the imports that it makes on the way
    return lambda: [score.recomputed for score in function(folder, *parser).scores]


def _solutions(path: str) -> list[tuple[str, str]]:
    return [(row["code"][0], row["gt"]) for row in map(json.loads, Path(path).read_bytes().splitlines())]


def our_grader(path: str) -> Work:
    from evalrepro.scoring.items import Item
    from evalrepro.scoring.parser import PARSERS

    parser, rows = PARSERS.create("math@2"), _solutions(path)

    def is_right(output: str, reference: str) -> bool:
        item = Item("", [], targets=(reference,))
        return getattr(parser.parse(output, item), "text", None) == parser.target(reference, item)

    return lambda: [is_right(*row) for row in rows]


def math_verify(path: str) -> Work:
    from math_verify import parse, verify

    rows = _solutions(path)
    verify(parse("$1$"), parse("$1$"))  # it builds its grammar on first use
    return lambda: [verify(parse(f"${reference}$"), parse(output)) for output, reference in rows]


def programs(count: str) -> Work:
    from evalrepro.sandbox.verdicts import execute

    execute([""])
    return lambda: [each.passed for each in execute([f"assert {n} % 2" for n in range(int(count))])]


if __name__ == "__main__":
    work = globals()[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    answer = work()
    print(json.dumps([time.perf_counter() - start, answer]))
