"""Each folder with a `check.sh` is a small input, run as a user would run it. The script states the right result."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.forkserver import forking_command
from tests.support.project import ENVIRONMENT

HERE = Path(__file__).parent
CASES = sorted(path.parent for path in HERE.glob("*/*/check.sh"))


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    with forking_command(tmp_path_factory.mktemp("bin")) as folder:
        yield os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case, commands, tmp_path):
    folder = shutil.copytree(case, tmp_path / "case")
    for name in ("mock.py", "serve.sh") if (folder / "answer.py").exists() else ():
        shutil.copy(HERE / name, folder)
    environment = os.environ | ENVIRONMENT | {"PATH": commands}
    done = subprocess.run(["sh", "check.sh"], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
