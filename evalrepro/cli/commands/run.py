"""Compose an experiment with Hydra and run it, or sweep with -m.

  evalrepro run model=smollm2 task=sums shots=5 parser=strict name=first
  evalrepro run -m model=distilgpt2 task=sums shots=0,5,32 parser=strict,flexible

With name=X the run lands in results/X/, and otherwise under outputs/ or multirun/.
Any key can be set, such as limit=20, shots.sampler=first_n or hydra/launcher=joblib.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.cli.output import add_execute_option, say, uses_color, write
from evalrepro.errors import shown_path

if TYPE_CHECKING:
    from evalrepro.engine.job import JobResult
    from evalrepro.rules.softprompts import QueryDraws


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="OVERRIDE")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination of the listed values")
    parser.add_argument("-c", "--cfg", choices=("job", "hydra", "all"), help="print the config, and run nothing")
    add_execute_option(parser)
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("--info", choices=("all", "config", "defaults", "defaults-tree", "plugins"), help="ask Hydra")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import RETRY, show_log
    from evalrepro.engine.job import experiment_overrides
    from evalrepro.engine.sweep import run_sweep
    from evalrepro.project.layout import Project
    from evalrepro.reports.show import summary_lines
    from evalrepro.reports.style import Style
    from evalrepro.reports.terminal import unreadable_lines
    from evalrepro.rules.softprompts import QueryDraws

    show_log()
    flags = [f"--{name}={value}" for name in ("cfg", "info") if (value := getattr(args, name))]
    flags += ["--resolve"] if args.resolve and args.cfg else []
    receipts = run_sweep(Project.find().executing(args.execute), args.overrides, args.multirun, flags)
    draws = QueryDraws()
    for receipt in receipts:
        label = " ".join(experiment_overrides(receipt.overrides))
        if receipt.failure:
            lines = unreadable_lines(receipt.failure, Style(uses_color(sys.stderr)))
            write("\n".join(lines), sys.stderr)
            if len(receipts) > 1:
                say(f"   = job: {label}", sys.stderr)
        else:
            heading = f"{shown_path(receipt.folder)}  {label}"
            write("\n".join(summary_lines(heading, receipt.scores, Style(uses_color(sys.stdout)))))
            if receipt.scores:
                _show_soft_prompts(Path(receipt.folder), draws)
        if receipt.errored:
            say(f"error: requests failed for {receipt.errored:,} items; {RETRY}", sys.stderr)
    for line in [*draws.spread_lines(), *_seed_lines(receipts)]:
        say(line)
    if any(receipt.errored for receipt in receipts):
        return 1
    return 2 if any(receipt.failure for receipt in receipts) else 0


def _seed_lines(receipts: Sequence[JobResult]) -> Iterator[str]:
    from evalrepro.project.seeds import spread_lines
    from evalrepro.scoring.averages import ScoreKey

    given = [dict(text.lstrip("+").partition("=")[::2] for text in each.overrides) for each in receipts]
    shared = set.intersection(*(set(values.items()) for values in given)) if given else set()
    return spread_lines(
        (
            {key: value.strip("'") for key, value in values.items() if (key, value) not in shared},
            {ScoreKey(s.task, s.metric, s.parser, s.split): s.recomputed for s in receipt.scores},
        )
        for values, receipt in zip(given, receipts, strict=True)
    )


def _show_soft_prompts(folder: Path, draws: QueryDraws) -> None:
    from evalrepro.reports.show import retrieval_lines
    from evalrepro.runs.reader import read_one_run
    from evalrepro.runs.recompute import recompute
    from evalrepro.runs.store.outputs import StoredOutputs
    from evalrepro.runs.summary import summarize

    if (outputs := StoredOutputs.peek(folder)) and outputs.record.generation.model.soft_prompts:
        for line in retrieval_lines(outputs.record.notes):
            say(f"  {line}")
        draws.add(summarize(recompute(read_one_run(folder))))
