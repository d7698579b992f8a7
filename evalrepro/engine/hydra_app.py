"""Starts Hydra from inside another program, and leaves that program's state as it was."""

from __future__ import annotations

import argparse
import importlib.util
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from evalrepro.config.compose import escape_templates
from evalrepro.config.tree import ConfigTree
from evalrepro.errors import InputError, missing_extra, shown_path
from evalrepro.files.atomic import write_failure
from evalrepro.files.yamlfile import dump_yaml

_LAUNCHER = re.compile(r"hydra/launcher=(joblib|submitit|ray)")


@contextmanager
def _isolated_hydra_state(arguments: Sequence[str]) -> Iterator[None]:
    """`hydra.main` takes its arguments from `sys.argv`, exits on errors unless told not to, and takes over logging."""
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(sys, "argv", ["evalrepro run", *arguments]))
        stack.enter_context(mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"))
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if sys.version_info >= (3, 14):  # whose argparse refuses Hydra 1.3's lazy help text
            stack.enter_context(mock.patch.object(argparse.ArgumentParser, "_check_help", lambda *_: None))
        try:
            yield
        finally:
            root.handlers[:] = handlers
            root.setLevel(level)


def _is_installed(plugin: str) -> bool:
    return bool(importlib.util.find_spec("hydra_plugins") and importlib.util.find_spec(f"hydra_plugins.{plugin}"))


def launch(job: Callable[[DictConfig], object], conf: Path, arguments: Sequence[str]) -> str | None:
    """Run the app. Returns what went wrong if a job or its launcher crashed."""
    for found in filter(None, map(_LAUNCHER.match, arguments)):
        if not _is_installed(f"hydra_{found[1]}_launcher"):
            raise missing_extra(f"the launcher {found[1]}", f"hydra-{found[1]}-launcher", found[1])

    def task(config: DictConfig) -> object:
        return job(config)

    with _isolated_hydra_state(arguments):
        try:
            hydra.main(config_path=str(conf), config_name="config", version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            reason = " ".join(str(error).partition("Config search path")[0].split())
            raise InputError(f"Hydra refused the config: {reason}", fix="correct the override") from None
        except Exception as error:
            if os.environ.get("EVALREPRO_TRACEBACK"):
                raise
            return f"{type(error).__name__}: {error}".strip().splitlines()[0] + " (EVALREPRO_TRACEBACK=1 shows where)"
    return None


def hydra_settings(root: Path, stamp: str) -> dict[str, Any]:
    """Those that hold unless the project sets them. `stamp` names this command's folder."""
    return {
        "run": {"dir": shown_path(root / "outputs" / stamp)},
        "sweep": {"dir": shown_path(root / "multirun" / stamp)},
        "job": {"name": "evalrepro"},
        "job_logging": {"root": {"level": "WARNING"}},
    }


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
            path.write_text(header + dump_yaml(values), encoding="utf-8")
        except OSError as error:
            raise write_failure(error, path) from None
