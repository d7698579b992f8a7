"""Nothing that the manual shows goes away. `promised.txt` lists those names."""

import inspect
import json
import re
from pathlib import Path

import evalrepro
from evalrepro.cli.main import build_parser
from evalrepro.files.stored import SCHEMA_FOLDER
from evalrepro.findings.rule import all_rules
from evalrepro.packaged import PACKAGED_ROOT
from evalrepro.scoring.reducer import REDUCERS
from tests.support.project import REPOSITORY

PROMISED = Path(__file__).with_name("promised.txt")


def offered():
    """For each thing, the names that it has."""
    yield "python", evalrepro.__all__
    for name in evalrepro.__all__:
        if inspect.isfunction(function := getattr(evalrepro, name)):
            yield f"arguments of {name}", inspect.signature(function).parameters
    for name, command in build_parser()[1].items():
        yield f"flags of {name}", [flag for action in command._actions for flag in action.option_strings]
    yield "rules", all_rules()
    for catalog in (evalrepro.PARSERS, evalrepro.METRICS, REDUCERS):
        yield f"{catalog.kind}s", catalog.builtin()
    conf = PACKAGED_ROOT / "conf"
    yield "configs", [path.relative_to(conf).with_suffix("").as_posix() for path in conf.rglob("*.yaml")]
    for path in sorted(SCHEMA_FOLDER.glob("*report.schema.json")):
        for name, definition in json.loads(path.read_text())["$defs"].items():
            yield f"keys of {name}", definition.get("properties") or definition["enum"]


def promised():
    lines = [line.split(": ") for line in PROMISED.read_text().splitlines()]
    return [(thing, name) for thing, names in lines for name in names.split()]


def test_everything_promised_is_still_there():
    now = {thing: set(names) for thing, names in offered()}
    assert len(promised()) > 300
    assert [(thing, name) for thing, name in promised() if name not in now.get(thing, ())] == []


def test_only_what_the_manual_shows_is_promised():
    pages = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *REPOSITORY.glob("docs/*.md")]
    code = re.findall(r"```.*?```|`[^`\n]+`", "\n".join(page.read_text() for page in pages), re.DOTALL)
    shown = set(re.findall(r"[\w-]+", " ".join(code)))
    # The manual names `__all__` as a whole, and stored runs name their scorers.
    names = [name for thing, name in promised() if thing not in ("python", "parsers", "metrics", "reducers")]
    assert [name for name in names if name.rpartition("/")[2] not in shown] == []
