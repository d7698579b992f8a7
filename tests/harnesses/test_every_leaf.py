"""No value of a log is ignored: a change shows in `verify` or in `diff`, or its key is harmless, with a reason."""

import fnmatch
import random
import re
import shutil

import pytest

import evalrepro
from evalrepro.harnesses.helm import reader as helm
from evalrepro.harnesses.inspect import settings as inspect
from evalrepro.harnesses.lighteval import reader as lighteval
from evalrepro.harnesses.lm_eval import settings as lm_eval
from evalrepro.runs.settings import SettingKeys
from tests.support.harmless import HARMLESS
from tests.support.samples import SAMPLES, file_at, load, save

SETTINGS = {"lm-eval": lm_eval.KEYS, "inspect": inspect.KEYS, "helm": helm.KEYS, "lighteval": lighteval.KEYS}


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*path, key))
    elif value is not None:
        yield path, value


def changed(value, rng):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + rng.randint(3, 9)
    if isinstance(value, float) or re.fullmatch(r"\d+\.\d+", value):
        return type(value)(float(value) / 2 + rng.uniform(0.11, 0.19))
    return str(int(value) + 7) if value.isdecimal() else f"other {rng.randint(100, 999)}"


def outcome(sample, a, b):
    paths = [file_at(each, sample.item) if sample.options(each).claims else each for each in (a, b)]
    checked, compared = evalrepro.verify(paths[1], options=sample.options(b)), evalrepro.diff(*paths)
    scores = [
        (each.task, each.metric, each.parser, each.status, each.scorer, each.n, each.total) for each in checked.scores
    ]
    findings = [(each.rule, each.severity) for each in (*checked.findings, *compared.findings)]
    return checked.exit_code, scores, findings, compared.comparable, [each.field for each in compared.differences]


def is_harmless(name, key):
    setting = re.sub(r"^(configs|config_tasks)\.[^.]+", "task", key).removeprefix("config_general.")
    listed = " ".join(HARMLESS.get(name, {}).values()).split()
    return SETTINGS.get(name, SettingKeys()).reason(setting) or any(fnmatch.fnmatchcase(key, each) for each in listed)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_change_is_noticed_or_harmless(name, tmp_path):
    sample, rng, a, ignored = SAMPLES[name], random.Random(0), tmp_path / "a", []
    a.mkdir()
    sample.write(a)
    b = shutil.copytree(a, tmp_path / "b")
    healthy = outcome(sample, a, b)
    for file in sorted(path for path in b.rglob("*") if path.suffix in (".json", ".jsonl", ".parquet", ".csv")):
        original, document, by_key = file.read_bytes(), load(file), {}
        for path, value in leaves(document):
            by_key.setdefault(".".join(part for part in path if isinstance(part, str)), (path, value))
        for key, (path, value) in by_key.items():
            if is_harmless(name, key) or is_harmless(name, f"{file.name}:{key}"):
                continue
            parent = document
            for part in path[:-1]:
                parent = parent[part]
            parent[path[-1]] = changed(value, rng)
            save(file, document)
            parent[path[-1]] = value
            ignored += [f"{file.name}:{key}"] * (outcome(sample, a, b) == healthy)
        file.write_bytes(original)
    assert not ignored, " ".join(ignored)
