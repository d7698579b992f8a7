"""`dvc repro` on a registered sweep, at two sizes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import EVALREPRO, Bench, Measured, Result, require_agreement, row
from tests.support.project import Workspace
from tests.support.server import mock_api, served_model

_ITEMS = 4


def _repro(bench: Bench, members: int) -> tuple[Measured, Measured]:
    """The first run, and an idle one."""
    project = Workspace(bench.scratch / str(members)).fill(_ITEMS)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "DVC_NO_ANALYTICS": "1"}
    command = (sys.executable, "-m", "dvc", "--cd", project.root, "repro")
    with mock_api() as server:
        project.write("conf/model/served.yaml", served_model(server.url))
        project.declare("grid", "model=served", "task=adding", "shots=2", f'"shots.seed=range(0,{members})"')
        bench.run(*EVALREPRO, "init", project.root)
        first, idle = bench.run(*command, env=path), bench.run(*command, env=path, repeat=3)
        require_agreement(len(server.calls) == members * _ITEMS, "the number of requests")
    require_agreement(f"({members} reproduced)" in idle.stdout, "the scores")
    return first, idle


@row("pipeline")
def pipeline(bench: Bench) -> Iterator[Result]:
    """A sweep of 200 members against one of 20, from a mock server."""
    small, large = (2, 4) if bench.quick else (20, 200)
    (_, idle_small), (first, idle) = _repro(bench, small), _repro(bench, large)
    yield Result(f"the first dvc repro, {large} members", first, max_seconds=300)
    yield Result(f"an idle dvc repro, {large} members", idle, idle_small, f"{small} members", min_ratio=0.25)
