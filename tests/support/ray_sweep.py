"""Runs a sweep on a local Ray and kills the worker that makes the fifth request. For a loopback-only namespace."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.server import answer_sums, mock_api, served_model

assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
killed = []


def script(body):
    if not killed and sum(len(call["messages"]) == 1 for call in server.calls) == 5 and len(body["messages"]) == 1:
        port = server.current.client_address[1]
        ours = {process.pid: process for process in psutil.Process().children(recursive=True)}
        killed.extend(
            ours[link.pid] for link in psutil.net_connections() if link.laddr.port == port and link.pid in ours
        )
        killed[0].kill()
    return answer_sums(body)


with mock_api(script) as server:
    Path("conf/model/served.yaml").write_text(served_model(server.url, concurrency=1))
    sweep = ["model=served", "task=adding", "shots=0,1", "parser=strict,flexible", "hydra.sweep.dir=sweep"]
    status = subprocess.run(
        ["evalrepro", "run", "-m", *sweep, "hydra/launcher=ray_cluster"], stdout=sys.stderr
    ).returncode
print(json.dumps({"status": status, "killed": len(killed), "calls": len(server.calls)}))
