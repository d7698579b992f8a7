"""Stores long replies, made of real solutions. Four fifths end right. Usage: FOLDER ROWS ITEMS BYTES PARSER."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.workers.large_run import store_run
from evalrepro.contract.spec import PinnedFile
from evalrepro.contract.task import DataSource, Prompt, TaskGeneration
from evalrepro.runs.store.lines import OutputLine

ENDINGS = {
    "choice": ("The answer is ({}).", "**Answer: {}**"),
    "number": ("So the answer is {}.", "Thus it is $\\boxed{{{}}}$."),
}


def lines(solutions: list[str], items: int, size: int, parser: str) -> Iterator[bytes]:
    """As real ones do, half mark their reasoning, a tenth end within it, and all hold characters beyond ASCII."""
    random = Random(0)
    for n in range(items):
        working = ""
        while len(working) < size:
            working += f"{random.choice(solutions)}\n\nWait — let me check that {n} × 2 − 1 ≥ 0.\n"
        working = working.replace("\\boxed", "\\mathbf").replace("final answer", "result")
        right, wrong = ("B", "C") if parser == "choice" else (str(n + 7), "1")
        ending = ENDINGS.get(parser, ENDINGS["number"][1:] * 2)[n // 2 % 2].format(right if n % 5 else wrong)
        question = f"What is {n} + 7?" + f"\n(A) {n}\n(B) {n + 7}\n(C) {n + 9}" * (parser == "choice")
        is_cut_off = n % 10 == 5
        marked = f"<think>\n{working}" + ("" if is_cut_off else f"</think>\n\n{ending}")
        yield OutputLine(
            task="long",
            id=str(n),
            prompt=question,
            output=marked if n % 2 else f"{working}\n{ending}",
            finish_reason="length" if is_cut_off else "stop",
            targets=(right,),
            question=question,
        ).sealed()


if __name__ == "__main__":
    folder, rows, items, size, parser = sys.argv[1:]
    solutions = [json.loads(line)["code"][0] for line in Path(rows).read_bytes().splitlines()]
    task = TaskGeneration("generate_until", DataSource(PinnedFile("test.jsonl", "test")), Prompt("question", "answer"))
    store_run(Path(folder), "long", task, lines(solutions, int(items), int(size), parser), int(items), [parser])
