"""Scores every GSM8K solution against its reference: python -m benchmarks.workers.rouge ours|peer FILE COUNT"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def scorer(which: str) -> Callable[[str, str], float]:
    if which == "ours":
        import rapidfuzz  # noqa: F401 - imports are left out of the scoring time on both sides

        from evalrepro.scoring.metrics.rouge import rouge_l

        return lambda output, target: rouge_l(output, target, stem=True)
    from rouge_score.rouge_scorer import RougeScorer

    peer = RougeScorer(["rougeL"], use_stemmer=True)
    return lambda output, target: float(peer.score(target, output)["rougeL"].fmeasure)


def main(which: str, path: str, count: str) -> None:
    rows = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())
    pairs = [(v["solution"], row["ground_truth"]) for row in rows for v in row.values() if isinstance(v, dict)]
    score = scorer(which)
    start = time.perf_counter()
    values = [score(*pair) for pair in pairs[: int(count)]]
    print(json.dumps({"seconds": time.perf_counter() - start, "values": values}))


if __name__ == "__main__":
    main(*sys.argv[1:])
