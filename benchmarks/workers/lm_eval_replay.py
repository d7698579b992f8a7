"""Has lm-eval score a log's outputs again, through a model that replays them. Prints the scores as JSON."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any


def main(log: Path) -> None:
    os.environ.update(HF_HOME=str(Path.cwd() / "cache"), HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1")
    from lm_eval import simple_evaluate
    from lm_eval.api.model import LM
    from lm_eval.loggers import EvaluationTracker

    (results_path,), (samples_path,) = log.glob("results_*"), log.glob("samples_*")
    ((task, config),) = json.loads(results_path.read_bytes())["configs"].items()
    rows = {row["doc_id"]: row for row in map(json.loads, samples_path.read_bytes().splitlines())}
    Path("docs.jsonl").write_text("".join(json.dumps(row["doc"]) + "\n" for row in rows.values()))
    config["dataset_kwargs"] = {"data_files": {"test": "docs.jsonl", "train": "docs.jsonl"}}
    outputs = {number: iter(row["resps"][0]) for number, row in rows.items()}

    class Replay(LM):
        loglikelihood = loglikelihood_rolling = None

        def generate_until(self, requests: list[Any]) -> list[str]:
            return [next(outputs[request.doc_id]) for request in requests]

    tracker = EvaluationTracker(output_path="replayed")
    results = simple_evaluate(Replay(), tasks=[config], evaluation_tracker=tracker)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples(task, samples[task])
    print(json.dumps(results["results"][task]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
