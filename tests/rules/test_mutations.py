"""Healthy runs on disk raise no error, and each kind of damage to them is caught by the rule that is meant for it."""

import json
import random
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from evalrepro.checks.verify import verify
from evalrepro.cli.main import main
from evalrepro.findings.report import Severity
from tests.support.lm_eval_logs import STAMP, hashed
from tests.support.project import ScriptedModel, Workspace

SEEDS = range(3)


def write_own(folder):
    Workspace(folder).fill()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evalrepro.models.backend.open_backend", ScriptedModel().open)
        patch.chdir(folder)
        assert main(["run", "model=tiny", "task=adding", "shots=5", "name=healthy"]) == 0
    return folder / "results" / "healthy"


def lm_eval_row(n):
    shots = "".join(f"Question: Double {k}.\nAnswer: #### {2 * k}\n\n" for k in range(500, 505))
    answer = str(2 * n if n % 2 else 999)
    row = {
        "doc_id": n,
        "doc": {"question": f"Double {n}.", "answer": f"#### {2 * n}"},
        "target": f"#### {2 * n}",
        "arguments": {"gen_args_0": {"arg_0": f"{shots}Question: Double {n}.\nAnswer:", "arg_1": {}}},
        "resps": [[f" #### {answer}"]],
        "filtered_resps": [answer],
        "filter": "strict",
        "metrics": ["exact_match"],
        "exact_match": float(n % 2),
    }
    return hashed(row)


def write_lm_eval(folder):
    steps = [{"function": "regex", "regex_pattern": r"#### (\d+)"}, {"function": "take_first"}]
    config = {
        "task": "double",
        "output_type": "generate_until",
        "doc_to_text": "Question: {{question}}\nAnswer:",
        "doc_to_target": "{{answer}}",
        "target_delimiter": " ",
        "fewshot_delimiter": "\n\n",
        "num_fewshot": 5,
        "filter_list": [{"name": "strict", "filter": steps}],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "regexes_to_ignore": ["#### "]}],
    }
    results = {
        "results": {"double": {"alias": "double", "exact_match,strict": 0.5}},
        "configs": {"double": config},
        "versions": {"double": 1},
        "n-shot": {"double": 5},
        "n-samples": {"double": {"original": 40, "effective": 40}},
        "config": {"model": "hf", "model_args": "pretrained=org/model"},
    }
    (folder / f"results_{STAMP}.json").write_text(json.dumps(results, indent=2))
    (folder / f"samples_double_{STAMP}.jsonl").write_text("".join(json.dumps(lm_eval_row(n)) + "\n" for n in range(40)))
    return folder


@dataclass
class Copy:
    """A run's folder, to be damaged at seeded places."""

    folder: Path
    rng: random.Random

    def file(self, pattern):
        return next(self.folder.rglob(pattern))

    def edit_lines(self, pattern, change):
        lines = self.file(pattern).read_text(encoding="utf-8").splitlines()
        position = self.rng.randrange(len(lines))
        lines[position : position + 1] = change(lines[position])
        self.file(pattern).write_text("".join(line + "\n" for line in lines), encoding="utf-8")

    def edit_row(self, pattern, change):
        self.edit_lines(pattern, lambda line: [json.dumps(change(json.loads(line)))])

    def substitute(self, pattern, old, new):
        text, count = re.subn(old, new, self.file(pattern).read_text(encoding="utf-8"))
        assert count, f"{old} is not in {pattern}"
        self.file(pattern).write_text(text, encoding="utf-8")


def with_prompt(row, change):
    request = row["arguments"]["gen_args_0"]
    request["arg_0"] = change(request["arg_0"])
    return row


def leaking(row):
    def leak(prompt):
        examples = prompt.split("\n\n")
        return "\n\n".join([f"{examples[-1]} {row['target']}", *examples[1:]])

    return hashed(with_prompt(row, leak))


SAMPLES, RESULTS, OUTPUTS, SCORES = "samples_*.jsonl", "results_*.json", "outputs.jsonl", "scores.json"
CLAIM = r'("exact_match,\w+": )[\d.]+'
LM_EVAL_DAMAGE = {
    "claim raised": ("score-mismatch", lambda run: run.substitute(RESULTS, CLAIM, r"\g<1>0.75")),
    "claim out of range": ("impossible-score", lambda run: run.substitute(RESULTS, CLAIM, r"\g<1>5.0")),
    "claim NaN": ("impossible-score", lambda run: run.substitute(RESULTS, CLAIM, r"\1NaN")),
    "regex edited": ("score-mismatch", lambda run: run.substitute(RESULTS, r'(_pattern": ")####', r"\1is")),
    "32 shots declared": (
        "shot-count-not-applied",
        lambda run: run.substitute(RESULTS, r'("(?:double|num_fewshot)": )5\b', r"\g<1>32"),
    ),
    "2 shots declared": (
        "shot-count-not-applied",
        lambda run: run.substitute(RESULTS, r'("(?:double|num_fewshot)": )5\b', r"\g<1>2"),
    ),
    "output edited": ("score-mismatch", lambda run: run.edit_row(SAMPLES, lambda r: r | {"resps": [["#### 777"]]})),
    "answer edited": ("score-mismatch", lambda run: run.edit_row(SAMPLES, lambda r: r | {"filtered_resps": ["777"]})),
    "item score flipped": (
        "score-mismatch",
        lambda run: run.edit_row(SAMPLES, lambda r: r | {"exact_match": 1 - r["exact_match"]}),
    ),
    "row dropped": ("items-missing", lambda run: run.edit_lines(SAMPLES, lambda line: [])),
    "row doubled": ("items-duplicated", lambda run: run.edit_lines(SAMPLES, lambda line: [line, line])),
    "reference edited": ("checksum-mismatch", lambda run: run.edit_row(SAMPLES, lambda r: r | {"target": "#### 7"})),
    "prompt edited": ("checksum-mismatch", lambda run: run.edit_row(SAMPLES, lambda r: with_prompt(r, str.lower))),
    "demonstration dropped": (
        "shot-count-not-applied",
        lambda run: run.edit_row(SAMPLES, lambda r: hashed(with_prompt(r, lambda text: text.partition("\n\n")[2]))),
    ),
    "answer leaked": ("fewshot-leak", lambda run: run.edit_row(SAMPLES, leaking)),
}
OWN_DAMAGE = {
    "claim raised": ("score-mismatch", lambda run: run.substitute(SCORES, r"\b0\.5(?!\d)", "0.75")),
    "claim as a percentage": ("impossible-score", lambda run: run.substitute(SCORES, r"\b0\.5(?!\d)", "50.0")),
    "interval narrowed": ("score-mismatch", lambda run: run.substitute(SCORES, r'("ci_low": )[\d.]+', r"\g<1>0.49")),
    "parser swapped": ("checksum-mismatch", lambda run: run.substitute("scoring.json", "strict@1", "flexible@1")),
    "32 shots declared": (
        "shot-count-not-applied",
        lambda run: run.substitute("generation.json", r'("count": )5\b', r"\g<1>32"),
    ),
    "output edited": ("checksum-mismatch", lambda run: run.edit_row(OUTPUTS, lambda r: r | {"output": "#### 777"})),
    "prompt edited": ("checksum-mismatch", lambda run: run.edit_row(OUTPUTS, lambda r: r | {"prompt": "Say 4."})),
    "reference edited": ("checksum-mismatch", lambda run: run.edit_row(OUTPUTS, lambda r: r | {"targets": ["999"]})),
    "row dropped": ("items-missing", lambda run: run.edit_lines(OUTPUTS, lambda line: [])),
    "row torn": ("items-missing", lambda run: run.edit_lines(OUTPUTS, lambda line: [line[:40]])),
    "row doubled": ("items-duplicated", lambda run: run.edit_lines(OUTPUTS, lambda line: [line, line])),
    "demonstration dropped": (
        "shot-count-not-applied",
        lambda run: run.edit_row(OUTPUTS, lambda r: r | {"shots": r["shots"][1:]}),
    ),
    "answer leaked": (
        "fewshot-leak",
        lambda run: run.edit_row(
            OUTPUTS, lambda r: r | {"prompt": f"{r['question']} {r['targets'][0]}\n\n{r['prompt']}"}
        ),
    ),
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_own(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    return write_lm_eval(tmp_path_factory.mktemp("imported"))


def errors(report):
    return {finding.rule for finding in report.findings if finding.severity is Severity.ERROR}


def assert_caught(healthy, rule, damage, scratch):
    for seed in SEEDS:
        folder = shutil.copytree(healthy, scratch / str(seed))
        assert verify(folder).exit_code == 0
        damage(Copy(folder, random.Random(seed)))
        report = verify(folder)
        assert rule in errors(report), (seed, report.unreadable)
        assert report.exit_code == 1


@pytest.mark.parametrize("kind", OWN_DAMAGE)
def test_damage_to_our_own_run_is_caught(own, kind, tmp_path):
    assert_caught(own, *OWN_DAMAGE[kind], tmp_path)


@pytest.mark.parametrize("kind", LM_EVAL_DAMAGE)
def test_damage_to_an_imported_run_is_caught(imported, kind, tmp_path):
    assert_caught(imported, *LM_EVAL_DAMAGE[kind], tmp_path)


@pytest.mark.parametrize("kind", LM_EVAL_DAMAGE)
def test_damage_to_a_run_that_lm_eval_wrote_is_caught(shared, kind, tmp_path):
    assert_caught(shared / "reference" / "scripted-strict5" / "out", *LM_EVAL_DAMAGE[kind], tmp_path)
