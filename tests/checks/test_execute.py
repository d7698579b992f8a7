"""`--execute`, on lm-eval's logs and on a project's own code task."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from evalrepro.scoring.items import Reply
from tests.support.lm_eval_logs import Log, generation_row, hashed
from tests.support.outside_runs import checked, errors, statuses
from tests.support.scoring import parsed

STUB, RIGHT, WRONG = "def double(x):\n", "    return 2 * x\n", "    return x\n"
TESTS = "def check(f):\n    assert f(3) == 6\n"
# How lm-eval logs its MBPP metric. A function is known by its source.
METRIC = (
    "def pass_at_1(references, predictions):\n    return pass_at_k.compute(\n        references=references,\n"
    '        predictions=[predictions],\n        k=[1],\n    )[0]["pass@1"]\n'
)


def code_log(bodies, stored, metric=METRIC):
    rows = []
    for number, (body, score) in enumerate(zip(bodies, stored, strict=True)):
        row = generation_row(number, STUB + body, STUB + body, "none")
        del row["exact_match"]
        test = f"assert double({number + 1}) == {2 * number + 2}"
        rows.append(hashed(row | {"target": test, "metrics": ["pass_at_1"], "pass_at_1": score}))
    settings = {"metric_list": [{"metric": metric, "aggregation": "mean"}], "doc_to_target": "{{tests[0]}}"}
    return Log().add("mbpp", rows, output_type="generate_until", generation_kwargs={"until": ["\n\n"]}, **settings)


def test_nothing_runs_without_the_flag(tmp_path, cli, monkeypatch):
    folder = code_log([RIGHT, WRONG, RIGHT], [1.0, 0.0, 1.0]).write(tmp_path)
    assert statuses(checked(folder, execute=True)) == ["reproduced"]
    monkeypatch.setattr("evalrepro.sandbox.verdicts.execute", pytest.fail)
    outcome = cli("verify", folder)
    assert outcome.code == 3 and "--execute would run them" in outcome.text


def test_a_failing_program_that_is_stored_as_passing(tmp_path):
    report = checked(code_log([RIGHT, WRONG, WRONG], [1.0, 1.0, 0.0]).write(tmp_path / "known"), execute=True)
    assert (errors(report), report.scores[0].recomputed) == ({"score-mismatch"}, pytest.approx(1 / 3))
    log = code_log([RIGHT, WRONG, WRONG], [1.0, 1.0, 0.0], "def pass_at_1(references, predictions):\n    return 1\n")
    report = checked(log.write(tmp_path / "custom"), execute=True)
    assert (errors(report), statuses(report), report.scores[0].disputed) == (set(), ["consistent"], ["1"])


def test_a_missing_import_accuses_nobody(tmp_path):
    log = code_log([RIGHT, f"    import some_package\n{RIGHT}", WRONG], [1.0, 1.0, 0.0])
    report = checked(log.write(tmp_path), execute=True)
    assert (errors(report), statuses(report)) == (set(), ["consistent"])
    (finding,) = [finding for finding in report.findings if finding.rule == "program-undecided"]
    assert "`some_package` cannot be imported here" in str(finding.evidence)


def test_junk_is_noticed_without_running_it(tmp_path):
    report = checked(code_log([RIGHT, "lorem ipsum dolor", WRONG], [1.0, 1.0, 0.0]).write(tmp_path))
    assert "scores-unrelated" in {finding.rule for finding in report.findings}


def test_without_a_sandbox_it_is_refused(project):
    folder = code_log([RIGHT, WRONG], [1.0, 0.0]).write(project.root / "log")
    command = (shutil.which("evalrepro", path=Path(sys.executable).parent), "verify", folder, "--execute")
    done = project.call(*command, check=False, env={"PATH": str(project.root)})
    assert done.returncode == 2 and "install bubblewrap" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"{RIGHT}```\nThat doubles it.",
        f"Here:\n```python\n{STUB}{RIGHT}```\nUse it so:\n```python\nprint(double(2))\n```",
        f"<think>```python\n{STUB}{WRONG}```</think>\n```python\n{STUB}{RIGHT}```",
    ],
)
def test_the_code_parser_finds_the_function(reply):
    program = parsed("code", reply, row={"prompt": STUB + '    """Twice x."""\n', "entry_point": "double"})
    assert program.startswith(STUB) and program.endswith(RIGHT) and WRONG not in program


@pytest.fixture
def coding(project, scripted):
    """Of each item's four samples, one is right."""
    project.write_rows(
        "data/coding.jsonl", [{"prompt": f"# {n}\n{STUB}", "test": TESTS, "entry_point": "double"} for n in range(2)]
    )
    project.write(
        "conf/task/coding.yaml",
        "data: {test: data/coding.jsonl}\noutput_type: generate_until\ndoc_to_text: prompt\ndoc_to_target: test\n"
        "generation_kwargs: {until: [], do_sample: true, temperature: 1}\nrepeats: 4\nparsers: [code]\n"
        "metrics: [pass_tests, {name: pass@2, metric: pass_tests, reduce: {use: pass_at, k: 2}}]\n",
    )
    scripted.reply = lambda request: Reply(WRONG if len(scripted.answered) % 4 else RIGHT, finish_reason="stop")
    return project


def test_a_projects_own_code_task(coding, cli, scripted):
    arguments = ("run", "model=tiny", "task=coding", "name=mine")
    refused = cli(*arguments)
    assert refused.code == 2 and "--execute" in refused.text
    assert (cli(*arguments, "--execute").code, len(scripted.answered)) == (0, 8)  # the outputs were kept
    assert cli("verify", "results/mine").code == 3
    scores = cli("verify", "results/mine", "--execute", "--format", "json").json["scores"]
    # pass@2 is 1 - C(3, 2) / C(4, 2).
    assert [(score["recomputed"], score["status"]) for score in scores] == [(0.25, "reproduced"), (0.5, "reproduced")]
    assert cli("rescore", "results/mine", "parser=code", "--execute").code == 0


def test_the_pipeline_keeps_the_flag(coding, cli):
    coding.declare("mine", "model=tiny", "task=coding")
    assert [cli("lock", "--execute").code, cli("lock").code] == [0, 0]
    assert "evalrepro evaluate --execute" in coding.read("dvc.yaml")
    assert cli("evaluate", "--execute").code == 0


@pytest.mark.parametrize("name", ["humaneval", "mbpp"])
def test_other_peoples_code_runs(shared, name, tmp_path):
    assert set(statuses(checked(shared / "wild/lm-eval" / name, execute=True))) == {"reproduced"}
    folder = shutil.copytree(shared / "wild/lm-eval" / name, tmp_path / name, copy_function=shutil.copyfile)
    (path,) = folder.glob("samples_*")
    rows = [json.loads(line) | {"resps": [["lorem ipsum dolor"]]} for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert {"scores-unrelated", "score-mismatch"} & {finding.rule for finding in checked(folder).findings}
