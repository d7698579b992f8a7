"""How `verify` scales on our own runs."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, require_agreement, row


def _verified(bench: Bench, items: int) -> Measured:
    bench.run(sys.executable, "-m", "benchmarks.workers.large_run", f"run-{items}", str(items))
    measured = bench.run(*EVALREPRO, "verify", f"run-{items}", "--format", "json")
    scores = [(score["n"], score["recomputed"], score["status"]) for score in json.loads(measured.stdout)["scores"]]
    require_agreement(scores == [(items, 0.5, "reproduced"), (items, 0.8, "reproduced")], f"the scores are {scores}")
    return measured


@row("verify-own")
def own_runs(bench: Bench) -> Iterator[Result]:
    """`verify` of our own runs of 100,000 and 1,000,000 items, beside each other."""
    items = 1_000 if bench.quick else 100_000
    small, large = _verified(bench, items), _verified(bench, 10 * items)
    yield Result(f"`verify`, our run of {items:,} items", small, max_mb=1000, note="5-shot prompts, two parsers")
    yield Result(
        f"`verify`, our run of {10 * items:,} items",
        large,
        replace(small, seconds=10 * small.seconds),
        "ten times the smaller run",
        min_ratio=0.85,
        max_mb=1000,
    )
