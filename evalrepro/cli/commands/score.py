"""Score a registered experiment's stored outputs, with no model."""

from __future__ import annotations

import argparse

from evalrepro.cli.output import add_execute_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    add_execute_option(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_scores, show_log
    from evalrepro.engine.experiment import score_stage
    from evalrepro.project.layout import Project

    show_log()
    for scored in score_stage(Project.require().executing(args.execute), args.name):
        print_scores(scored)
    return 0
