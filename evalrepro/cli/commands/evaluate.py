"""Bring the registry's results and tables up to date, and verify them (what `dvc repro` runs).

It locks the registry, generates, judges and scores what is missing or stale, pins the raw outputs,
rewrites the copies of tables, and verifies. The project's own parsers and metrics are run.
"""

from __future__ import annotations

import argparse

from evalrepro.cli.output import add_execute_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these experiments or members, and no tables")
    add_execute_option(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.stages import evaluate_stage
    from evalrepro.project.layout import Project

    return evaluate_stage(Project.require().executing(args.execute), args.names)
