"""Resolve registry/experiments/ into registry/locks/ and dvc.yaml.

A model revision, once resolved, is kept until --update, so that checking a lock needs no network.
"""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--update", action="store_true", help="resolve model revisions anew")
    parser.add_argument("--execute", action="store_true", help="let `dvc repro` run generated code, in a sandbox")
    # The first stage of a stored first-edition pipeline. Its other stages then find no work left.
    parser.add_argument("--in-pipeline", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_locked
    from evalrepro.cli.stages import evaluate_stage
    from evalrepro.project.dvc import track_downloads
    from evalrepro.project.layout import Project
    from evalrepro.project.locking import lock_registry

    project = Project.require().executing(args.execute)
    if args.in_pipeline:
        return evaluate_stage(project)
    locked = lock_registry(project, update=args.update)
    print_locked(locked)
    track_downloads(project, locked.locks.values())
    return 0
