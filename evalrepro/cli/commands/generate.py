"""Get a registered experiment's raw outputs, or those of some members.

Outputs that already exist under the same generation id are reused, and a killed run resumes.
"""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--baseline", action="store_true", help="the answers of the judge's baseline model")
    parser.add_argument("--force", action="store_true", help="call the model even where outputs exist")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import finish_outputs, show_log
    from evalrepro.engine.experiment import generate_stage
    from evalrepro.project.layout import Project

    show_log()
    stages = generate_stage(Project.require(), args.name, baseline=args.baseline, force=args.force)
    return max(map(finish_outputs, stages))
