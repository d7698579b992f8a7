"""ROUGE-L beside rouge-score."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.harness import Bench, Result, require_agreement, row


@row("rouge")
def rouge_l(bench: Bench) -> Iterator[Result]:
    """Stemmed ROUGE-L on the GSM8K solution pairs, beside rouge-score."""
    pairs, count = bench.data("gsm8k/example_model_solutions.jsonl"), "100" if bench.quick else "5276"
    ours, peer = (
        bench.run(sys.executable, "-m", "benchmarks.workers.rouge", which, pairs, count) for which in ("ours", "peer")
    )
    our_part, peer_part = json.loads(ours.stdout), json.loads(peer.stdout)
    require_agreement(our_part["values"] == peer_part["values"], "ROUGE-L values")
    yield Result(
        f"ROUGE-L, {len(our_part['values']):,} pairs",
        replace(ours, seconds=our_part["seconds"]),
        replace(peer, seconds=peer_part["seconds"]),
        "rouge-score",
        min_ratio=30,
        note="scoring time from a cold stem cache, imports aside; every value is identical",
    )
