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
    parser.add_argument(
        "--workflow",
        metavar="OWNER/REPO@REF",
        help="also write a GitHub workflow that audits pull requests, with the action of that copy of evalrepro",
    )


def run(args: argparse.Namespace) -> int:
    from evalrepro.project.init import action_reference, init_project, write_workflow

    action = None if args.workflow is None else action_reference(args.workflow)
    made = init_project(args.folder)
    if action and (workflow := write_workflow(made.project, action)):
        made.created.append(workflow)
    elif action:
        made.notes.append("kept the workflow that is already there")
    for path in made.created:
        say(f"created {shown_path(path)}")
    for note in made.notes:
        say(note)
    say("next: `dvc repro` generates, scores and verifies each experiment in registry/experiments/")
    return 0
