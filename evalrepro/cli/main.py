"""Dispatches to the commands."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from evalrepro import __version__
from evalrepro.cli import commands
from evalrepro.cli.output import report_failure
from evalrepro.errors import InputError, at

_FIRST = ["init", "run", "lock", "verify", "rescore", "diff", "compare", "audit", "report", "list", "show"]
_CHECKS = {"verify", "rescore", "diff", "compare", "audit", "report", "table"}
_EXIT_STATUS = (
    "exit status: 0 all claims hold, 1 an error finding, 2 bad usage or unreadable input, "
    "3 no error, but not everything could be checked"
)


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="evalrepro",
        description="Declare language-model evaluations, and check their scores from raw outputs.",
        epilog=_EXIT_STATUS,
    )
    parser.add_argument("--version", action="version", version=f"evalrepro {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # A trailing underscore keeps a module's name from being a keyword.
    modules = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [name for name in _FIRST if name in modules] + sorted(modules.keys() - set(_FIRST)):
        command = importlib.import_module(f"{commands.__name__}.{modules[name]}")
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.splitlines()[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.configure(subparser)
        subparser.set_defaults(run_command=command.run)
    return parser, subparsers.choices


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser, subparsers = build_parser()
    if not argv:
        parser.print_help(sys.stderr)
        parser.exit(2)
    if argv[0] in subparsers:
        # Options may stand between paths or overrides, which only the command's own parser allows.
        return subparsers[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def start() -> int:
    """As a process of its own, whose garbage collector is ours to set."""
    if _CHECKS.intersection(sys.argv[1:2]):
        gc.set_threshold(50_000)  # stored runs are many objects and few cycles, unlike models and their clients
    status = main()
    gc.freeze()  # or leaving would go through every object several times
    return status


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = args.run_command(args)
        sys.stdout.flush()
    except InputError as error:
        return report_failure(error, args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = at(error.filename) if isinstance(error.filename, str) else None
        return report_failure(InputError(str(error.strerror or error), place, "check the path and the disk"), args)
    except KeyboardInterrupt:
        print("\ninterrupted; finished work is kept, and the same command goes on from there", file=sys.stderr)
        return 130
    return status
