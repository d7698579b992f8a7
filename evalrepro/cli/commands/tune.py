"""Tune a library of soft prompts (a DVC stage).

Reads registry/libraries/NAME.yaml and writes libraries/NAME/. A library that is up to date is left
alone, and a killed run resumes.
"""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N, or auto (the default)")
    parser.add_argument("--force", action="store_true", help="tune every prompt from the start")
    parser.add_argument("--update", action="store_true", help="resolve model revisions anew")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.output import say
    from evalrepro.cli.progress import show_log
    from evalrepro.engine.tuning import tune_library
    from evalrepro.project.layout import Project
    from evalrepro.project.softprompts import folder_of
    from evalrepro.reports.style import columns

    show_log()
    record, is_new = tune_library(Project.find(), args.name, device=args.device, force=args.force, update=args.update)
    say(f"{folder_of(args.name)} is {'tuned' if is_new else 'up to date'}")
    rows = [
        [name, f"loss {one.first_loss:.3f} -> {one.last_loss:.3f}", f"{one.steps:,} steps", one.answer_format]
        for name, one in record.tuned.items()
    ]
    for line in columns(rows) if is_new else ():
        say(f"  {line}")
    return 0
