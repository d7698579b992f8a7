"""Register a result of `evalrepro run` as an experiment, without running it again."""

from __future__ import annotations

import argparse
from pathlib import Path

from evalrepro.cli.output import add_execute_option, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="such as one job's folder under multirun/")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--why", default="", help="what the experiment is for")
    add_execute_option(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_locked
    from evalrepro.engine.registering import register_run
    from evalrepro.project.layout import Project

    print_locked(register_run(Project.require().executing(args.execute), args.folder, args.name, args.why))
    say("next: `dvc repro` pins it, and calls no model")
    return 0
