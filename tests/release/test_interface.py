"""The Python interface, the schemas, and the command line's manners."""

import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalrepro
from evalrepro.cli.schemas import schemas
from evalrepro.errors import InputError
from evalrepro.files.stored import SCHEMA_FOLDER
from evalrepro.runs.store.lines import OutputLine, parse_line
from tests.support.project import REPOSITORY

EXAMPLE = REPOSITORY / "results/sums-5shot"


def python_blocks(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL))


def schema(name):
    return json.loads((SCHEMA_FOLDER / f"{name}.schema.json").read_text())


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evalrepro", *arguments],
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return set(re.findall(r"\| +(\w+)", done.stderr))


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {"torch", "transformers", "dvc", "hydra", "omegaconf", "numpy", "jinja2", "yaml"}


def test_verifying_the_registry_imports_no_model_library_dvc_or_plug_in():
    assert not imported_by("verify") & {"torch", "transformers", "openai", "huggingface_hub", "dvc", "hydra_plugins"}


def test_every_exported_name_resolves():
    assert all(getattr(evalrepro, name) is not None for name in evalrepro.__all__)
    assert sorted(name for names in evalrepro._HOMES.values() for name in names.split()) == sorted(evalrepro.__all__)


@pytest.mark.parametrize(
    "check",
    [
        lambda: evalrepro.verify("nowhere"),
        lambda: evalrepro.rescore("nowhere", "strict"),
        lambda: evalrepro.diff("nowhere", "else"),
        lambda: evalrepro.audit("nowhere"),
        lambda: evalrepro.replay("nowhere"),
        lambda: evalrepro.paradigms("nowhere"),
        lambda: evalrepro.report("nowhere", output="page.html"),
    ],
)
def test_checks_neither_print_nor_raise(check, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (check().exit_code, capsys.readouterr()) == (2, ("", ""))


def test_the_api_pages_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(REPOSITORY)
    exec(python_blocks("docs/api.md"), {})
    assert "parser-drift" in capsys.readouterr().out


def test_contributings_examples_work_as_plug_ins(tmp_path):
    (tmp_path / "plug.py").write_text(python_blocks("CONTRIBUTING.md"))
    (tmp_path / "plug-1.dist-info").mkdir()
    (tmp_path / "plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1\n")
    groups = {"parsers": "LastWord", "rules": "few_items", "readers": "QuizReader"}
    entries = "".join(f"[evalrepro.{group}]\nmine = plug:{name}\n" for group, name in groups.items())
    (tmp_path / "plug-1.dist-info/entry_points.txt").write_text(entries)
    rows = [{"said": "It is Oslo", "right": "Oslo"}, {"said": "Bergen", "right": "Oslo"}]
    (tmp_path / "log.json").write_text(json.dumps({"quiz_score": 0.5, "rows": rows}))

    def report(*arguments):
        command = [sys.executable, "-m", "evalrepro", *arguments, "--format", "json"]
        return json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)

    verified = report("verify", "log.json")
    assert (verified["scores"][0]["status"], "few-items" in {each["rule"] for each in verified["findings"]}) == (
        "reproduced",
        True,
    )
    assert report("rescore", "log.json", "parser=last_word")["scores"][0]["recomputed"] == 0.5


def test_shipped_schemas_are_current():
    shipped = {path.name: path.read_bytes() for path in SCHEMA_FOLDER.iterdir()}
    assert shipped == schemas(), "run `make generated`"


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("registry/locks/*.json", "lock"),
        ("results/*/generation.json", "generation-record"),
        ("results/*/scoring.json", "scoring-record"),
        ("results/*/scores.json", "scores"),
        ("results/*/outputs.jsonl", "output-line"),
        ("results/*/item_scores.jsonl", "item-scores-line"),
    ],
)
def test_the_example_meets_its_schemas(pattern, name):
    validator, paths = jsonschema.Draft202012Validator(schema(name)), list(REPOSITORY.glob(pattern))
    assert paths
    for path in paths:
        for document in path.read_text().splitlines()[:3] if path.suffix == ".jsonl" else [path.read_text()]:
            validator.validate(json.loads(document))


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["verify"], ["report"]),
        (["verify", "nowhere"], ["report"]),
        (["diff", "sums-5shot", "sums-32shot"], ["report", "diff-report"]),
        (["rescore", "results/sums-5shot", "parser=flexible"], ["report", "rescore-report"]),
    ],
)
def test_json_output_meets_its_schema(cli, monkeypatch, arguments, names):
    monkeypatch.chdir(REPOSITORY)
    for name in names:
        jsonschema.validate(cli(*arguments, "--format", "json").json, schema(name))


VALUES = st.sampled_from([None, True, 3, -1, 0.5, "a", [], ["a"], [1], [-1], [0.5], [True], {}, {"a": 1}])


@given(
    st.dictionaries(st.sampled_from([*OutputLine.__struct_fields__, "other"]), VALUES, max_size=2),
    st.sampled_from(["", "id"]),
)
def test_the_typed_check_of_a_line_agrees_with_its_schema(changes, dropped):
    line = {key: value for key, value in ({"task": "t", "id": "0", "prompt": ""} | changes).items() if key != dropped}
    try:
        accepted = bool(parse_line(msgspec.json.encode(line), EXAMPLE, 1))
    except InputError:
        accepted = False
    assert accepted == jsonschema.Draft202012Validator(schema("output-line")).is_valid(line)


def test_version(cli):
    assert cli("--version").out == f"evalrepro {evalrepro.__version__}\n"


def test_completion_offers_commands(cli):
    script = (
        cli("completion", "bash").out
        + "\nCOMP_WORDS=(evalrepro ver); COMP_CWORD=1; _shtab_evalrepro; echo ${COMPREPLY[@]}"
    )
    assert subprocess.run([shutil.which("bash")], input=script, capture_output=True, text=True).stdout == "verify\n"


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color(cli, monkeypatch, no_color, coloured):
    monkeypatch.setattr("evalrepro.cli.output.os.environ", os.environ | {"NO_COLOR": no_color, "TERM": "xterm"})
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
    assert ("\x1b[" in cli("verify", EXAMPLE).out) == coloured


def test_a_models_escapes_do_not_reach_the_terminal(project, scripted, cli):
    scripted.reply = lambda request: evalrepro.Reply("\x1b[2J\x07\u202e 100")
    shown = (
        cli("run", "model=tiny", "task=adding", "name=x").text
        + cli("show", "x", "0").text
        + cli("verify", "x", "-v").text
    )
    assert (r"\x1b[2J" in shown, set("\x1b\x07\u202e") & set(shown)) == (True, set())
