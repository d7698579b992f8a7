"""Print a completion script for a shell.

source <(evalrepro completion bash)
"""

from __future__ import annotations

import argparse

from evalrepro.cli.output import write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"))


def run(args: argparse.Namespace) -> int:
    import shtab

    from evalrepro.cli.main import build_parser

    parser, commands = build_parser()
    for command in commands.values():
        for action in command._actions:
            if action.metavar in ("PATH", "FILE", "FOLDER", "DIR", "RUN", "A", "B"):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    write(shtab.complete(parser, args.shell))
    return 0
