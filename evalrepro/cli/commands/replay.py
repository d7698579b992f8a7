"""Ask the recorded model again for a seeded sample of a run's items, and compare.

It is the only check that the outputs came from that model, and the only one that needs the model.
"""

from __future__ import annotations

import argparse

from evalrepro.cli.output import add_format_options, add_verdict_options, emit, verdict_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="RUN", help="a path or a registered name")
    parser.add_argument("--items", type=int, default=16, metavar="N", help="how many to replay (default: 16)")
    parser.add_argument("--seed", type=int, default=0, help="chooses them (default: 0)")
    parser.add_argument("--tolerance", type=float, help="for log-likelihoods (default: 0.001, or 0.25 in 16 bits)")
    parser.add_argument("--device", default="auto")
    add_format_options(parser)
    add_verdict_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.engine.replay import replay

    report = replay(
        args.reference,
        items=args.items,
        seed=args.seed,
        tolerance=args.tolerance,
        device=args.device,
        **verdict_options(args),
    )
    return emit(report, args)
