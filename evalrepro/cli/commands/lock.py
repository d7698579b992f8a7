"""Resolve registry/experiments/ into registry/locks/ and dvc.yaml.

A model revision, once resolved, is kept until --update, so that checking a lock needs no network.
"""

from __future__ import annotations

import argparse

from evalrepro.errors import InputError, at


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--update", action="store_true", help="resolve model revisions anew")
    parser.add_argument("--in-pipeline", action="store_true", help="for DVC's stage: fail if dvc.yaml changes")


def run(args: argparse.Namespace) -> int:
    from evalrepro.cli.progress import print_locked
    from evalrepro.project.dvc import track_downloads
    from evalrepro.project.layout import Project
    from evalrepro.project.locking import lock_registry

    project = Project.require()
    locked = lock_registry(project, update=args.update)
    print_locked(locked)
    if not args.in_pipeline:
        track_downloads(project, locked.locks.values())
    elif locked.pipeline_changed:
        message = "the stages have been updated, and DVC had already read the old ones"
        raise InputError(message, at(project.root / "dvc.yaml"), "run `dvc repro` again")
    return 0
