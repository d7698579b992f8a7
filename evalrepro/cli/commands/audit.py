"""Gate a merge: verify the working tree, and compare its registry with a base.

The base is the merge base of REF and HEAD. A changed contract fails unless the experiment's
version was raised with a `why`. Nothing is changed, and no model is loaded.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from evalrepro.cli.output import add_code_options, add_format_options, add_verdict_options, emit, verdict_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", required=True, metavar="REF", help="the branch to merge into, such as origin/main")
    parser.add_argument("--project", type=Path, metavar="DIR", help="the project (default: the working directory)")
    add_format_options(parser)
    add_verdict_options(parser)
    add_code_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalrepro.checks.audit import audit

    allowed = {"trust_code": args.trust_code, "execute": args.execute}
    report = audit(args.base, project=args.project, **allowed, **verdict_options(args))
    return emit(report, args)
