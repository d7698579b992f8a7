"""List the rules, or explain one.

A rule's explanation gives its level and its thresholds, which registry/checks.yaml can change.
"""

from __future__ import annotations

import argparse
import sys

from evalrepro.cli.output import uses_color, write
from evalrepro.errors import InputError, suggest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a rule, such as parser-sensitive")
    parser.add_argument("--format", choices=("terminal", "markdown"), default="terminal", help="default: terminal")


def run(args: argparse.Namespace) -> int:
    from evalrepro.findings.rule import all_rules
    from evalrepro.reports.rules_page import rule_markdown, rule_text, rules_list, rules_page
    from evalrepro.reports.style import Style

    rules, style, markdown = all_rules(), Style(uses_color(sys.stdout)), args.format == "markdown"
    if args.name is None:
        write(rules_page(rules.values()) if markdown else rules_list(rules.values(), style))
    elif rule := rules.get(args.name):
        write(rule_markdown(rule) if markdown else rule_text(rule, style))
    else:
        raise InputError(f"there is no rule `{args.name}`", fix=suggest(args.name, rules))
    return 0
