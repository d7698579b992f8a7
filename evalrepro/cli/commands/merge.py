"""Join shards that were run separately into one run, and score it.

`evalrepro run shards=N` merges by itself. This is for shards made with shard=I, such as on machines that share
no disk. A missing or doubled shard is an error.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from evalrepro.cli.output import add_execute_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where the run lands")
    add_execute_option(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_scores, show_log
    from evalrepro.engine.registering import merge_folders
    from evalrepro.project.layout import Project

    show_log()
    print_scores(merge_folders(Project.find().executing(args.execute), args.folders, args.output))
    return 0
