"""Have a registered experiment's judge compare its answers with the baseline's."""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--force", action="store_true", help="call the judge even where its replies exist")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import finish_outputs, show_log
    from evalrepro.engine.experiment import judge_stage
    from evalrepro.project.layout import Project

    show_log()
    return max(map(finish_outputs, judge_stage(Project.require(), args.name, force=args.force)))
