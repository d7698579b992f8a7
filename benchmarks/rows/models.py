"""`evalrepro run` beside lm-eval, on the same rows and model, on the CPU in float32."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import ROOT, Bench, Measured, Result, require_agreement, row

WORKER = (sys.executable, "-m", "benchmarks.workers.model_time")
MODELS = ("distilgpt2", "smollm2")
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Case:
    model: str
    shots: int
    rows: int = 100
    reference: str = "arc-5shot-distilgpt2"
    fixed_shots: bool = True
    batch_sizes: tuple[int, ...] = (1, 4, 16)
    """lm-eval's candidates. evalrepro runs at its default."""
    trial_rows: int | None = 4
    """How many rows the candidates are tried on. With None, each does all the work, and the best run counts."""


@dataclass(frozen=True)
class Race:
    ours: Measured
    peer: Measured
    note: str

    def in_model_time(self, work: str, min_ratio: float) -> Result:
        ours, peer = (Measured(_model_seconds(side)["model"]) for side in (self.ours, self.peer))
        return Result(f"{work}, model time", ours, peer, "lm-eval", min_ratio=min_ratio, note=self.note)

    def in_whole(self, work: str, min_ratio: float) -> Result:
        return Result(f"{work}, whole process", self.ours, self.peer, "lm-eval", min_ratio, max_mb=self.peer.peak_mb)


@row("model-5shot")
def fixed_demonstrations(bench: Bench) -> Iterator[Result]:
    """5-shot multiple choice with the same demonstrations for every item."""
    for model in MODELS:
        result = race(bench, Case(model, shots=5))
        yield result.in_model_time(model, min_ratio=12)
        yield result.in_whole(model, min_ratio=7)


@row("model-per-item")
def own_demonstrations(bench: Bench) -> Iterator[Result]:
    """5-shot multiple choice with other demonstrations for each item."""
    for model in MODELS:
        yield race(bench, Case(model, shots=5, rows=50, fixed_shots=False)).in_model_time(model, min_ratio=3)


@row("model-0shot")
def no_demonstrations(bench: Bench) -> Iterator[Result]:
    """0-shot multiple choice."""
    for model in MODELS:
        case = Case(model, shots=0, batch_sizes=(4, 16, 64), trial_rows=16)
        yield race(bench, case).in_model_time(model, min_ratio=2)


@row("model-gsm8k")
def generation(bench: Bench) -> Iterator[Result]:
    """5-shot greedy generation on GSM8K, up to 96 tokens."""
    case = Case("smollm2", shots=5, rows=24, reference="gsm8k-5shot-smollm2", batch_sizes=(8, 24), trial_rows=None)
    yield race(bench, case).in_model_time(case.model, min_ratio=3)


def race(bench: Bench, case: Case) -> Race:
    if bench.quick:
        case = replace(case, rows=2, batch_sizes=case.batch_sizes[:1], trial_rows=case.trial_rows and 1)
    bench = replace(bench, scratch=bench.scratch / case.model)
    task = _write_tasks(bench, case)
    overrides = [f"model={case.model}", "task=bench", f"limit={case.rows}", "device=cpu", "name=bench"]
    ours = bench.run(*WORKER, "evalrepro", "run", *overrides)
    sizes = case.batch_sizes
    if case.trial_rows:
        trial = _model_seconds(_lm_eval(bench, case, case.trial_rows, "lm-eval-sizes", ",".join(map(str, sizes))))
        sizes = (int(min(trial, key=trial.__getitem__)),)
    runs = {size: _lm_eval(bench, case, case.rows, "lm-eval", batch_size=size) for size in sizes}
    best = min(runs, key=lambda size: _model_seconds(runs[size])["model"])
    agreement = _compare(bench.scratch, bench.scratch / f"logs-{best}-{case.rows}", task)
    tried = ", ".join(map(str, case.batch_sizes)) + (f" on {case.trial_rows} rows" if case.trial_rows else "")
    return Race(ours, runs[best], f"{case.rows} rows; lm-eval at batch size {best}, the best of {tried}; {agreement}")


def _write_tasks(bench: Bench, case: Case) -> dict[str, Any]:
    """One task in each tool's spelling, from the reference run's task file."""
    reference = bench.data(f"reference/{case.reference}")
    task: dict[str, Any] = yaml.safe_load(next(reference.glob("tasks/*.yaml")).read_text())
    task |= {"task": "bench", "num_fewshot": case.shots}
    task["fewshot_config"] = {"sampler": "first_n" if case.fixed_shots else "default"}
    files = task["dataset_kwargs"]["data_files"]
    same = ("output_type", "doc_to_text", "doc_to_target", "doc_to_choice", "generation_kwargs", "fewshot_config")
    ours = {key: task[key] for key in (*same, "num_fewshot") if key in task}
    ours["data"] = {"test": files["test"], "shots": files["train"]}
    ours["metrics"] = [metric["metric"] for metric in task["metric_list"]]
    for path, values in {"tasks/bench.yaml": task, "conf/task/bench.yaml": ours}.items():
        (bench.scratch / path).parent.mkdir(parents=True)
        (bench.scratch / path).write_text(yaml.safe_dump(values))
    for name in files.values():
        shutil.copyfile(reference / name, bench.scratch / name)
    return task


def _lm_eval(bench: Bench, case: Case, rows: int, *mode: str, batch_size: int = 1) -> Measured:
    model = yaml.safe_load((ROOT / "conf" / "model" / f"{case.model}.yaml").read_text())
    options = {
        "model_args": ",".join(f"{key}={model[key]}" for key in ("pretrained", "revision", "dtype")),
        "include_path": "tasks",
        "tasks": "bench",
        "limit": rows,
        "device": "cpu",
        "batch_size": batch_size,
        "output_path": f"logs-{batch_size}-{rows}",
    }
    # Our run has fetched the model, so lm-eval loses no time to the network.
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(bench.scratch / "datasets")}
    return bench.run(*WORKER, *mode, "--log_samples", *(f"--{k}={v}" for k, v in options.items()), env=offline)


def _model_seconds(run: Measured) -> dict[str, float]:
    return dict(json.loads(run.stdout.splitlines()[-1]))


def _compare(project: Path, logs: Path, task: dict[str, Any]) -> str:
    """Says how closely the answers agree, or raises if they do not."""
    ours = _json_lines(project / "results" / "bench" / "outputs.jsonl")
    theirs = list({sample["doc_id"]: sample for sample in _json_lines(next(logs.rglob("samples_*")))}.values())
    require_agreement(len(ours) == len(theirs), f"{len(ours)} items against {len(theirs)}")
    pairs = list(zip(ours, theirs, strict=True))
    require_agreement(all(a["prompt"] == b["arguments"]["gen_args_0"]["arg_0"] for a, b in pairs), "the prompts")
    if task["output_type"] == "generate_until":
        from evalrepro.scoring.items import cut_at_stops

        stops = tuple(task["generation_kwargs"]["until"])
        require_agreement(all(cut_at_stops(a["output"], stops) == b["resps"][0][0] for a, b in pairs), "the outputs")
        return "identical outputs"
    largest = max(
        abs(logprob - float(logged[0]))
        for a, b in pairs
        for logprob, logged in zip(a["logprobs"], b["filtered_resps"], strict=True)
    )
    require_agreement(largest <= TOLERANCE, f"a log-likelihood by {largest:.2g}")
    return f"log-likelihoods within {largest:.1e}"


def _json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]
