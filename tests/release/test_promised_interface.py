"""Nothing that a program can be written against goes away. `promised.txt` lists it, and only ever grows."""

import inspect
import json
from pathlib import Path

import evalrepro
from evalrepro.cli.main import build_parser
from evalrepro.files.stored import SCHEMA_FOLDER
from evalrepro.findings.rule import all_rules
from evalrepro.packaged import PACKAGED_ROOT
from evalrepro.scoring.reducer import REDUCERS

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


def test_everything_promised_is_still_there():
    now = {thing: set(names) for thing, names in offered()}
    promised = [line.split(": ") for line in PROMISED.read_text().splitlines()]
    assert len(promised) > 50
    assert [(thing, name) for thing, names in promised for name in names.split() if name not in now[thing]] == []
