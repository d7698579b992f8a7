"""Show one run's set-up and scores, or one of its items."""

from __future__ import annotations

import argparse
import json
import sys

from evalrepro.cli.output import add_read_options, read_options, uses_color, write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="RUN", help="a path, a registered name, or REF:NAME")
    parser.add_argument("item", nargs="?", metavar="ITEM", help="an item's id")
    parser.add_argument("--task", help="the task to show, in a run that has several")
    parser.add_argument("--format", choices=("terminal", "json"), default="terminal")
    add_read_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.checks.locate import open_run
    from evalrepro.reports import show
    from evalrepro.reports.style import Style

    found, style = open_run(args.reference, read_options(args)), Style(uses_color(sys.stdout))
    if args.item is None:
        document, lines = show.show_run(found, args.task, style)
    else:
        document, lines = show.show_item(found, args.task, args.item, style)
    write(json.dumps(document, indent=2) if args.format == "json" else "\n".join(lines))
    return 0
