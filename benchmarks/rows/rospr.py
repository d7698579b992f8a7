"""Retrieved soft prompts against no prompt, on tasks that are not among the sources."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, require_agreement, row
from benchmarks.workers.rospr import LIBRARY, TEMPLATES

SELECTIONS = ("frequency", "interpolation", "variance", "both")
SEEDS = (0, 1, 2)
QUERIES = 8
"""Of a task's 32 items. With all of them as queries, the seed would decide nothing."""


@row("rospr")
def retrieved_soft_prompts(bench: Bench) -> Iterator[Result]:
    """Six soft prompts tuned on flan-t5-small, then three unseen tasks under each selection and three seeds."""
    bench.run(sys.executable, "-m", "benchmarks.workers.rospr", bench.data("."), *["--quick"] * bench.quick)
    tuning = bench.run(*EVALREPRO, "tune", LIBRARY)
    tuned = json.loads((bench.scratch / "libraries" / LIBRARY / "library.json").read_text())["tuned"]
    losses = ", ".join(f"{name} {one['first_loss']:.2f} to {one['last_loss']:.2f}" for name, one in tuned.items())
    yield Result(f"`tune`, {len(tuned)} source prompts", tuning, note=f"loss: {losses}")

    run = (*EVALREPRO, "run", "model=flan-t5-small", "task=unseen", *["limit=2"] * bench.quick)
    plain = bench.run(*run, "name=plain")
    yield Result("no prompt", plain, note=accuracies(bench, bench.scratch / "results" / "plain", 1))
    parts = [tuning, plain]
    for selection in SELECTIONS:
        settings = {"library": LIBRARY, "selection": selection, "queries": QUERIES, "seed": ",".join(map(str, SEEDS))}
        overrides = [f"model.soft_prompts.{key}={value}" for key, value in settings.items()]
        parts.append(bench.run(*run, "-m", *overrides, f"hydra.sweep.dir={selection}"))
        note = accuracies(bench, bench.scratch / selection, len(SEEDS))
        yield Result(f"selection={selection}, {len(SEEDS)} query seeds", parts[-1], note=note)
    yield Result("all of it", Measured(sum(part.seconds for part in parts)), max_seconds=20 * 60)


def accuracies(bench: Bench, folder: Path, runs: int) -> str:
    """In percent, as `verify` recomputes them: the mean over the folder's runs, and their standard deviation."""
    values = defaultdict(list)
    for score in json.loads(bench.run(*EVALREPRO, "verify", folder, "--format", "json").stdout)["scores"]:
        values[score["task"]].append(100 * score["recomputed"])
    shown = {task: values[task] for task in (*TEMPLATES, "mean")}
    require_agreement(all(len(each) == runs for each in shown.values()), f"not every task has {runs} scores")
    return ", ".join(
        f"{task} {fmean(each):.1f}" + (f" ± {stdev(each):.1f}" if runs > 1 else "") for task, each in shown.items()
    )
