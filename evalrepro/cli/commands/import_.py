"""Store another tool's run in the registry, to be pinned, cited and audited like ours."""

from __future__ import annotations

import argparse
from pathlib import Path

from evalrepro.cli.output import add_read_options, read_options, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--why", default="", help="what the run is for")
    parser.add_argument("--version", type=int, default=1, help="raise it when a run replaces one of the same name")
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_locked
    from evalrepro.engine.registering import import_run
    from evalrepro.project.layout import Project

    print_locked(import_run(Project.require(), args.path, args.name, args.why, args.version, read_options(args)))
    say(f"next: `evalrepro verify {args.name}`")
    return 0
