"""List the registered experiments with their stored scores. Nothing is checked."""

from __future__ import annotations

import argparse
import json

from evalrepro.cli.output import write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("terminal", "json"), default="terminal")


def run(args: argparse.Namespace) -> int:
    from evalrepro.project.layout import Project
    from evalrepro.reports.show import describe_registry, listing_lines

    experiments = describe_registry(Project.require())
    write(json.dumps(experiments, indent=2) if args.format == "json" else "\n".join(listing_lines(experiments)))
    return 0
