"""An `evalrepro` command that forks from a process which has done its imports, for scripts that call it often."""

import importlib
import json
import os
import socket
import subprocess
import sys
import traceback
from contextlib import contextmanager

_CLIENT = """#!{python} -IS
import json, os, socket, sys
server = socket.socket(socket.AF_UNIX)
server.connect({address!r})
socket.send_fds(server, [json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode()], [0, 1, 2])
sys.exit(server.recv(1)[0])
"""
_IMPORTS = ("openai.resources", "pyarrow.parquet", "evalrepro.engine.sweep", "evalrepro.checks.audit")


@contextmanager
def forking_command(folder):
    address, command = str(folder / "socket"), folder / "evalrepro"
    command.write_text(_CLIENT.format(python=sys.executable, address=address))
    command.chmod(0o755)
    with subprocess.Popen([sys.executable, "-P", __file__, address], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            yield folder
        finally:
            server.kill()


def _run(connection):
    from evalrepro.cli.main import main

    message, streams, _, _ = socket.recv_fds(connection, 2**20, 3)
    arguments, folder, environment = json.loads(message)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        status = main(arguments)
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
        status = 70
    sys.stdout.flush()
    sys.stderr.flush()
    connection.send(bytes([status]))


if __name__ == "__main__":
    for name in _IMPORTS:
        importlib.import_module(name)
    listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
    print("ready", flush=True)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                _run(connection)
                os._exit(0)
