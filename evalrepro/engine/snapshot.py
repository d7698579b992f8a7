"""Writes the configs out for Hydra to read.

Hydra composes each job when it starts, and lets a packaged file beat the project's. With a copy of the
overlaid tree, an edit in mid-sweep changes no job, the project's file wins, and every value has the type
that our YAML reader gave it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from evalrepro.config.compose import escape_templates
from evalrepro.config.tree import ConfigTree
from evalrepro.errors import InputError
from evalrepro.files.atomic import write_failure


class _QuotingDumper(yaml.SafeDumper):
    """Quotes all text, so that no reader can take it for something else."""


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in base if isinstance(base[key], dict) and isinstance(over.get(key), dict))
    return base | over | {key: _merged(base[key], over[key]) for key in both}


def write_snapshot(tree: ConfigTree, overrides: Iterable[str], hydra_defaults: dict[str, Any], folder: Path) -> None:
    """`hydra_defaults` are settings of Hydra's that hold unless the project or an override sets them."""
    files = {}
    for name in tree.paths:
        try:
            files[name] = tree[name]
        except InputError:
            continue  # composing reports it, if the file is used
    # Any whole number is an option of `shots`, so those that are mentioned need files.
    mentions = [*overrides, *(json.dumps(file.defaults) for file in files.values())]
    counts = {f"shots/{count}" for text in mentions if "shots" in text for count in re.findall(r"\d+", text)}
    files |= {name: tree[name] for name in counts - files.keys() if name in tree}
    for name, file in files.items():
        values = escape_templates(file.values) | ({"defaults": file.defaults} if file.defaults else {})
        if name == "config":
            values = _merged({"hydra": hydra_defaults}, values)
        header = f"# @package {file.package}\n" if file.package else ""
        path = folder / f"{name}.yaml"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(header + yaml.dump(values, Dumper=_QuotingDumper, sort_keys=False), encoding="utf-8")
        except OSError as error:
            raise write_failure(error, path) from None
