"""The audit of a large registry."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator

from benchmarks.harness import EVALREPRO, Bench, Result, require_agreement, row

_ITEMS = 40


@row("audit")
def audit(bench: Bench) -> Iterator[Result]:
    """A registry of 200 experiments in git and DVC, of which the branch changes one in twenty."""
    count = 4 if bench.quick else 200
    bench.run(sys.executable, "-m", "benchmarks.workers.registry", "project", str(count), str(_ITEMS))
    measured = bench.run(*EVALREPRO, "audit", "--base=main", "--project=project", "--format=json", repeat=3)
    report = json.loads(measured.stdout)
    require_agreement([score["status"] for score in report["scores"]] == ["reproduced"] * count, "the scores")
    moves = [(move["a"], move["b"]) for change in report["experiments"] for move in change["moves"]]
    require_agreement(moves == [(0.5, 0.8)] * max(count // 20, 1), "the scores that moved")
    note = f"{_ITEMS} items each, from a scripted model; {len(moves)} re-scored by the branch"
    yield Result(f"audit, {count} experiments", measured, max_seconds=10, note=note)
