"""Score stored outputs with another parser or metric.

PATH is a run of any supported tool, a registered name, or a predictions file with the columns
`output` and `target`. Nothing stored is changed.

  evalrepro rescore RUN parser=number
  evalrepro rescore RUN parser=strict,flexible --items items.csv
  evalrepro rescore RUN 'parser.regex_pattern=Answer: (\\w+)' parser.ignore_case=true
  evalrepro rescore RUN parser=number reducer=pass_at reducer.k=5
  evalrepro rescore predictions.csv metric=rouge_l,squad_f1 -o rescored
"""

from __future__ import annotations

import argparse

from evalrepro.cli.output import (
    add_format_options,
    add_read_options,
    add_verdict_options,
    emit,
    read_options,
    verdict_options,
)
from evalrepro.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="parser, metric, reducer, and their options")
    parser.add_argument("--items", metavar="FILE", help="write each item's old and new score (.jsonl, .csv or .tsv)")
    parser.add_argument("-o", "--output", metavar="DIR", help="write a new run, which `verify` reproduces")
    add_format_options(parser)
    add_verdict_options(parser)
    add_read_options(parser)


def _assignments(texts: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for text in texts:
        key, equals, value = text.lstrip("+").partition("=")
        if not equals:
            raise InputError(f"`{text}` is not KEY=VALUE", fix="name one run, then parser=NAME or metric=NAME")
        if key in values:
            raise InputError(f"`{key}` is set twice", fix="give several as a list, such as parser=strict,flexible")
        values[key] = value
    return values


def run(args: argparse.Namespace) -> int:
    from evalrepro.checks.rescore import rescore

    values = _assignments(args.overrides)
    report = rescore(
        args.path,
        values.pop("parser", None),
        values.pop("metric", None),
        reducer=values.pop("reducer", None),
        overrides=values,
        items_file=args.items,
        new_run=args.output,
        options=read_options(args),
        **verdict_options(args),
    )
    return emit(report, args)
