"""Scoring and verifying a suite as large as OPT-IML Bench."""

import json
import math
import sys
from collections.abc import Iterator

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, require_agreement, row

SCREEN_LINES = 50


@row("suite")
def large_suite(bench: Bench) -> Iterator[Result]:
    """`score` and then `verify` of a synthetic suite: 1,991 tasks in 100 categories, 100 items each."""
    tasks, categories, items = (40, 10, 10) if bench.quick else (1991, 100, 100)
    bench.run(sys.executable, "-m", "benchmarks.workers.suite", *map(str, (tasks, categories, items)))
    score, verify = bench.run(*EVALREPRO, "score", "suite"), bench.run(*EVALREPRO, "verify")
    scores = json.loads(bench.run(*EVALREPRO, "verify", "--format", "json").stdout)["scores"]
    require_agreement(len(scores) == tasks + categories + 2, f"{len(scores)} scores were checked")
    require_agreement(all(math.isclose(one["recomputed"], 0.5) for one in scores), "a ROUGE-L is not one half")
    lines = len(verify.stdout.splitlines())
    require_agreement(lines <= SCREEN_LINES, f"the report has {lines} lines, which is more than a screen")
    yield Result(
        f"`score` and `verify`, {tasks:,} tasks of {items} items",
        Measured(score.seconds + verify.seconds, max(score.peak_mb or 0, verify.peak_mb or 0)),
        max_seconds=60,
        max_mb=1000,
        note=f"score {score.seconds:.1f} s, verify {verify.seconds:.1f} s; the report has {lines} lines",
    )
