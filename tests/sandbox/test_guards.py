"""The sandbox, tried with programs, files and a server of the tests' own."""

import socket

import pytest

from evalrepro.sandbox.bubblewrap import run_program
from evalrepro.sandbox.verdicts import execute


@pytest.mark.parametrize(
    ("program", "error"),
    [
        ("assert 1 + 1 == 2", None),
        ("import numpy; assert numpy.arange(4).sum() == 6", None),
        ("open('a', 'w').write('b'); assert open('a').read() == 'b'", None),
        ("for _ in range(200): print('x' * 10**6)", None),
        ("assert 1 + 1 == 3", "AssertionError"),
        ("import sys; sys.exit(0)\nassert False", "SystemExit"),
        ("import os; os._exit(0)\nassert False", "exit"),
        ("hog = bytearray(2**31)", "MemoryError"),
        ("import os\nfor _ in range(50): os.fork() or os._exit(0)", "BlockingIOError"),
        ("for n in range(40): open(str(n), 'wb', 0).write(bytes(2**20))", "OSError"),
        ("open('/made', 'w')", "OSError"),
        ("import evalrepro", "ModuleNotFoundError"),
    ],
)
def test_how_a_program_ends(program, error):
    assert run_program(program).error == error


@pytest.mark.parametrize("program", ["while True: pass", "import time; time.sleep(60)"])
def test_an_endless_program_is_stopped(program):
    assert run_program(program, seconds=1).error == "timeout"


def test_the_users_files_and_environment_are_out_of_sight(tmp_path, monkeypatch):
    monkeypatch.setenv("EXAMPLE_SETTING", "private")
    (own := tmp_path / "own.txt").write_text("private")
    assert run_program(f"open({str(own)!r})").error == "FileNotFoundError"
    assert run_program("import os; os.environ['EXAMPLE_SETTING']").error == "KeyError"
    writing = f"import os; os.makedirs({str(tmp_path)!r}); open({str(own)!r}, 'w').write('changed')"
    run_program(writing)
    assert own.read_text() == "private"


def test_nothing_is_left_for_the_next_program():
    assert [run_program(text).error for text in ("open('a', 'w')", "open('a')")] == [None, "FileNotFoundError"]


def test_a_loopback_server_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert run_program(f"import socket; socket.create_connection({server.getsockname()}, 1)").error
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_only_what_may_be_this_machines_doing_is_in_doubt():
    by_order = "assert list(set('ab')) == ['a', 'b']"
    results = execute(["assert False", "x = (", "assert True", "import some_package", by_order])
    assert [bool(result.doubt) for result in results] == [False, False, False, True, True]
    assert [result.passed for result in results[:4]] == [False, False, True, False]
