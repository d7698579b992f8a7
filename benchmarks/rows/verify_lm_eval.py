"""`verify` on lm-eval's log of OpenAI's GSM8K solutions."""

from __future__ import annotations

import hashlib
import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, require_agreement, row

LOG = "reference/gsm8k-gpt3-solutions/out"
BARE_LOADS = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"


def _verify(bench: Bench, folder: Path, repeat: int) -> tuple[Measured, dict[str, float]]:
    measured = bench.run(*EVALREPRO, "verify", folder, "--format", "json", repeat=repeat)
    scores = json.loads(measured.stdout)["scores"]
    require_agreement(all(score["status"] == "reproduced" for score in scores), "a score is not reproduced")
    return measured, {f"{score['metric']},{score['parser']}": score["recomputed"] for score in scores}


@row("verify-lm-eval")
def replay(bench: Bench) -> Iterator[Result]:
    """`verify` of an 11 MB log with all rules, beside lm-eval scoring the same outputs again."""
    log = bench.data(LOG)
    ours, recomputed = _verify(bench, log, repeat=5)
    peer = bench.run(sys.executable, "-m", "benchmarks.workers.lm_eval_replay", log)
    replayed = json.loads(peer.stdout.splitlines()[-1])
    require_agreement(all(math.isclose(replayed[name], value) for name, value in recomputed.items()), "the scores")
    note = "lm-eval gets the logged documents and outputs, and writes its samples as in the first run"
    yield Result("verify, 1,319 GSM8K items", ours, peer, "lm-eval replay", min_ratio=20, note=note)


@row("verify-lm-eval-large")
def large(bench: Bench) -> Iterator[Result]:
    """`verify` of that log repeated to 100,000 items, beside a bare `json.loads` of every line."""
    count = 2_000 if bench.quick else 100_000
    samples = write_repeated(bench.data(LOG), bench.scratch / "log", count)
    ours, _ = _verify(bench, samples.parent, repeat=1)
    peer = bench.run(sys.executable, "-c", BARE_LOADS, samples)
    note = f"{samples.stat().st_size / 1e6:,.0f} MB: three rows and four outputs for each item"
    yield Result(f"verify, {count:,} GSM8K items", ours, peer, "json.loads", min_ratio=0.1, max_mb=1000, note=note)


def write_repeated(log: Path, folder: Path, count: int) -> Path:
    """The log with its rows repeated under new ids, and the scores and task hash that they then have."""
    (results_path,), (samples_path,) = log.glob("results_*"), log.glob("samples_*")
    results = json.loads(results_path.read_bytes())
    ((task, scores),) = results["results"].items()
    by_filter: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for record in map(json.loads, samples_path.read_bytes().splitlines()):
        by_filter[record["filter"]].append(record)
    folder.mkdir()
    digest = hashlib.sha256()
    with (folder / samples_path.name).open("w", encoding="utf-8") as file:
        for name, records in by_filter.items():
            right = 0.0
            for number in range(count):
                record = records[number % len(records)] | {"doc_id": number}
                file.write(json.dumps(record, ensure_ascii=False) + "\n")
                digest.update((record["doc_hash"] + record["prompt_hash"] + record["target_hash"]).encode())
                right += record["exact_match"]
            share = scores[f"exact_match,{name}"] = right / count
            scores[f"exact_match_stderr,{name}"] = math.sqrt(share * (1 - share) / (count - 1))
    scores["sample_len"] = count
    results["n-samples"][task] = {"original": count, "effective": count}
    results["task_hashes"][task] = digest.hexdigest()
    (folder / results_path.name).write_text(json.dumps(results, indent=2))
    return folder / samples_path.name
