"""Kills, a full disk, Ctrl-C and two processes at once: nothing finished is lost or doubled, nothing partial passes."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import time

import pytest

import evalrepro
from evalrepro.cli.main import main
from tests.support.project import build

STAGES = (["lock"], ["generate", "first"], ["score", "first"])
DISK_CALLS = {"write", "flush", "fsync", "replace", "unlink", "truncate", "open"}
RESULTS = ("outputs.jsonl", "scores.json", "item_scores.jsonl", "scoring.json")


def start(work):
    process = multiprocessing.get_context("fork").Process(target=lambda: os._exit(work()))
    process.start()
    return process


def finish(process):
    process.join(120)
    process.kill()
    return process.exitcode


def at_disk_call(action):
    """Call `action` just before and just after each of evalrepro's calls that touch the disk."""

    def profile(frame, event, function):
        if event in ("c_call", "c_return") and function.__name__ in DISK_CALLS:
            module = frame.f_globals["__name__"]
            if module in (
                "pathlib",
                "evalrepro.files.atomic",
                "evalrepro.engine.cache",
                "evalrepro.runs.store.outputs",
            ):
                mode = frame.f_locals.get("mode", "w")
                if function.__name__ != "open" or "w" in str(mode):
                    action()

    sys.setprofile(profile)


@pytest.fixture
def finished(project, scripted, tmp_path):
    """The ids of the items whose responses the engine has taken, in any process."""
    log, respond = tmp_path / "finished", scripted.respond

    def logged(requests):
        for response in respond(requests):
            yield response
            with log.open("a") as file:
                file.write(f"{response.request.item.id}\n")

    scripted.respond = logged
    project.declare("first", "model=tiny", "task=adding", "shots=2")
    return lambda: log.read_text().split() if log.exists() else []


def results(project):
    return [project.read(f"results/first/{name}") for name in RESULTS]


@pytest.mark.parametrize("moments", [8, pytest.param(50, marks=pytest.mark.full)])
def test_kill_9_at_seeded_moments(project, cli, finished, tmp_path, moments):
    """Each time from an older, finished run of another contract, which must never pass as the new one."""
    project.declare("first", "model=tiny", "task=adding", "shots=1", "parser=flexible")
    build(cli, "first")
    project.declare("first", "model=tiny", "task=adding", "shots=2")
    before = shutil.copytree(project.root, tmp_path / "before")
    calls = []
    at_disk_call(lambda: calls.append(None))
    try:
        build(cli, "first")
    finally:
        sys.setprofile(None)
    expected = results(project)

    def killed_at(moment):
        countdown = iter(range(moment))
        at_disk_call(lambda: next(countdown, None) is None and os.kill(os.getpid(), signal.SIGKILL))
        return max(map(main, STAGES))

    for moment in random.Random(0).sample(range(len(calls) - 8), moments):
        for child in project.root.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
        shutil.copytree(before, project.root, dirs_exist_ok=True)
        (tmp_path / "finished").unlink(missing_ok=True)
        assert finish(start(lambda moment=moment: killed_at(moment))) == -signal.SIGKILL
        assert evalrepro.verify().exit_code != 0 or results(project) == expected, moment
        build(cli, "first")
        assert len(finished()) == len(set(finished())), moment
        assert (results(project), evalrepro.verify().exit_code) == (expected, 0), moment
        assert not list((project.root / "results").rglob("*.tmp")), moment


@pytest.mark.parametrize("limit", [1500, 2500])
def test_a_full_disk(project, cli, finished, tmp_path, limit):
    assert cli("lock").code == 0

    def without_room():
        with (tmp_path / "said").open("w") as sys.stderr:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            return main(["generate", "first"])

    assert finish(start(without_room)) == 2
    assert "free some space" in (tmp_path / "said").read_text()
    assert (0 < len(finished()) < 10, evalrepro.verify().exit_code) == (True, 3)
    build(cli, "first")
    assert (sorted(finished()), evalrepro.verify().exit_code) == (list("0123456789"), 0)


def test_ctrl_c(project, scripted, cli, finished):
    assert cli("lock").code == 0

    def interrupted():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        scripted.before_each = lambda request: len(scripted.answered) == 4 and signal.raise_signal(signal.SIGINT)
        return main(["generate", "first"])

    assert (finish(start(interrupted)), len(finished())) == (130, 4)
    build(cli, "first")
    assert (sorted(finished()), evalrepro.verify().exit_code) == (list("0123456789"), 0)


@pytest.mark.parametrize("names", [("a", "a"), ("a", "b")])
def test_two_processes_on_one_run(project, scripted, finished, names):
    scripted.before_each = lambda request: time.sleep(0.03)
    both = [start(lambda name=name: main(["run", "model=tiny", "task=adding", f"name={name}"])) for name in names]
    assert list(map(finish, both)) == [0, 0]
    assert (sorted(finished()), evalrepro.verify(*(f"results/{name}" for name in names)).exit_code) == (
        list("0123456789"),
        0,
    )
