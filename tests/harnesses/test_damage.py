"""Damaged runs give a finding or a clean error, never a traceback and never a pass."""

import json
import random

import pytest

from tests.support.outside_runs import (
    annotation,
    assert_sound,
    checked,
    healthy_helm,
    healthy_inspect_log,
    healthy_lighteval,
    healthy_mt_pairs,
    places,
    write_eval,
    write_json,
    write_lines,
)

RUNS = {
    "inspect-json": lambda folder: write_json(folder / "log.json", healthy_inspect_log()),
    "inspect-eval": lambda folder: write_eval(folder / "log.eval", healthy_inspect_log()),
    "helm-requests": lambda folder: healthy_helm(folder) / "scenario_state.json",
    "helm-stats": lambda folder: healthy_helm(folder) / "stats.json",
    "helm-spec": lambda folder: healthy_helm(folder) / "run_spec.json",
    "lighteval": lambda folder: healthy_lighteval(folder)[0],
    "lighteval-details": lambda folder: healthy_lighteval(folder)[1],
    "mt-bench": lambda folder: write_json(folder / "pair.json", healthy_mt_pairs()),
    "alpaca-eval": lambda folder: write_json(folder / "a.json", [annotation(text, 2, "[{}]") for text in "abc"]),
    "predictions": lambda folder: write_json(
        folder / "p.json", [{"id": n, "output": "a", "target": "a"} for n in "12"]
    ),
}
BINARY = ("inspect-eval", "lighteval-details")
ODD_VALUES = [None, True, -1, 10**30, 0.5, float("nan"), float("inf"), "", "x", "\ud800", [], [[]], ["x"], {}, {"x": 1}]


def test_one_unreadable_run_hides_no_other(tmp_path):
    (tmp_path / "broken.eval").write_bytes(b"PK\x03\x04 and no more")
    healthy_helm(tmp_path / "helm")
    write_lines(tmp_path / "pair.jsonl", healthy_mt_pairs())
    report = checked(tmp_path)
    assert (len(report.unreadable), len({score.run for score in report.scores}), report.exit_code) == (1, 2, 2)


def damaged(data, rng, is_binary):
    if is_binary:
        position = rng.randrange(len(data))
        return data[:position] + bytes([rng.randrange(256)]) + data[position + 1 :]
    document = json.loads(data)
    container, key = rng.choice(list(places(document)))
    if rng.random() < 0.15:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    return json.dumps(document).encode()


@pytest.mark.parametrize("rounds", [30, pytest.param(600, marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", RUNS)
def test_fuzz(tmp_path, cli, kind, rounds):
    path, rng = RUNS[kind](tmp_path), random.Random(kind)
    data, healthy, codes = path.read_bytes(), checked(path), set()
    for _ in range(rounds):
        path.write_bytes(damaged(data, rng, kind in BINARY))
        report = checked(path)
        assert_sound(report, healthy)
        assert cli("verify", path).code == report.exit_code
        codes.add(report.exit_code)
    assert codes - {healthy.exit_code}
