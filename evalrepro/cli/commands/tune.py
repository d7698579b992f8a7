"""Tune a library of soft prompts, as `dvc repro` does first.

Reads registry/libraries/NAME.yaml and writes libraries/NAME/. A library that is up to date is left
alone, and a killed run resumes.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalrepro.models.library import TunedSource


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:N, or auto (the default)")
    parser.add_argument("--force", action="store_true", help="tune every prompt from the start")
    parser.add_argument("--update", action="store_true", help="resolve model revisions anew")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.output import say
    from evalrepro.cli.progress import show_log
    from evalrepro.engine.tuning import tune_library
    from evalrepro.findings.wording import listed
    from evalrepro.project.layout import Project
    from evalrepro.project.softprompts import folder_of
    from evalrepro.reports.style import columns

    show_log()
    record, is_new = tune_library(Project.find(), args.name, device=args.device, force=args.force, update=args.update)
    say(f"{folder_of(args.name)} is {'tuned' if is_new else 'up to date'}")
    for line in columns([[name, *_cells(one)] for name, one in record.tuned.items()]):
        say(f"  {line}")
    if idle := [name for name, one in record.tuned.items() if one.held_out and not one.held_out.helps]:
        say(f"no gain on the held-out rows of {listed(idle)}: raise `epochs` or `instances`, or drop the source")
    return 0


def _cells(source: TunedSource) -> list[str]:
    tried = "no held-out rows"
    if held := source.held_out:
        without, prompted = f"{held.without_prompt:.1%} without", f"{held.with_prompt:.1%} with"
        tried = f"held-out accuracy {without} the prompt, {prompted} it (n={held.rows:,})"
    loss = f"loss {source.first_loss:.3f} -> {source.last_loss:.3f}"
    return [loss, f"{source.steps:,} steps", tried, source.answer_format]
