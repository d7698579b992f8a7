"""Make a working project: conf/, registry/, dvc.yaml and one example.

Existing files are kept. Git and DVC are started where they are missing.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from evalrepro.cli.output import say
from evalrepro.errors import shown_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")


def run(args: argparse.Namespace) -> int:
    from evalrepro.project.scaffold import init_project

    made = init_project(args.folder)
    for path in made.created:
        say(f"created {shown_path(path)}")
    for note in made.notes:
        say(note)
    say("next: `dvc repro` generates, scores and verifies each experiment in registry/experiments/")
    return 0
