"""Small logs in lm-eval's layout, for tests that edit or rearrange them."""

import hashlib
import json
import math
import statistics

from evalrepro.checks.verify import verify
from evalrepro.runs.reader import read_one_run

STAMP = "2025-01-02T03-04-05.678901"
OUTPUTS = ["#### 0", "It is 1.", "#### 7", "#### 3", "no idea", "#### 5"]
ANSWERS = {
    "strict": ["0", "[invalid]", "7", "3", "[invalid]", "5"],
    "flexible": ["0", "1", "7", "3", "[invalid]", "5"],
}
PATTERNS = {"strict": r"#### (\d+)", "flexible": r"(\d+)"}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def hashed(row):
    return row | {
        "doc_hash": sha256(json.dumps(row["doc"], indent=2, ensure_ascii=False)),
        "prompt_hash": sha256(row["arguments"]["gen_args_0"]["arg_0"]),
        "target_hash": sha256(row["target"]),
    }


def generation_row(number, output, answer, pipeline):
    row = {
        "doc_id": number,
        "doc": {"question": f"What is {number} × 1?", "answer": str(number)},
        "target": str(number),
        "arguments": {"gen_args_0": {"arg_0": f"Q: What is {number} × 1?\nA:", "arg_1": {"until": ["\n\n"]}}},
        "resps": [[output]],
        "filtered_resps": [answer],
        "filter": pipeline,
        "metrics": ["exact_match"],
    }
    return hashed(row) | {"exact_match": float(answer == str(number))}


def choice_row(number, logprobs, choices=("no", "yes"), delimiter=" "):
    gold, pairs = number % 2, [[str(logprob), "False"] for logprob in logprobs]
    by_length = [logprob / len(choice) for logprob, choice in zip(logprobs, choices, strict=True)]
    requests = [{"arg_0": f"Q: Is {number} odd?\nA:", "arg_1": delimiter + choice} for choice in choices]
    row = {
        "doc_id": number,
        "doc": {"question": f"Is {number} odd?", "answer": gold, "choices": list(choices)},
        "target": str(gold),
        "arguments": {f"gen_args_{index}": request for index, request in enumerate(requests)},
        "resps": [[list(pair)] for pair in pairs],
        "filtered_resps": pairs,
        "filter": "none",
        "metrics": ["acc", "acc_norm"],
    }
    right = {"acc": logprobs.index(max(logprobs)) == gold, "acc_norm": by_length.index(max(by_length)) == gold}
    return hashed(row) | {name: float(value) for name, value in right.items()}


class Log:
    """A run whose parts a test may change before it is written."""

    def __init__(self):
        sections = ("results", "group_subtasks", "configs", "versions", "n-shot", "n-samples", "task_hashes")
        self.results = {name: {} for name in sections} | {
            "config": {"model": "hf", "model_args": "pretrained=org/model", "model_sha": "a" * 40, "batch_size": "8"},
            "lm_eval_version": "0.4.13",
            "chat_template": None,
        }
        self.rows = {}

    def add(self, task, rows, **config):
        self.rows[task] = rows
        prompt = {"doc_to_text": "Q: {{question}}\nA:", "doc_to_target": "{{answer}}", "target_delimiter": " "}
        self.results["configs"][task] = {"task": task, **prompt, "num_fewshot": 0, "repeats": 1, **config}
        self.results["versions"][task], self.results["n-shot"][task] = 1.0, 0
        count = len({row["doc_id"] for row in rows})
        self.results["n-samples"][task] = {"original": count, "effective": count}
        hashes = [row["doc_hash"] + row["prompt_hash"] + row["target_hash"] for row in rows]
        self.results["task_hashes"][task] = sha256("".join(hashes))
        scores = self.results["results"][task] = {"alias": task}
        for name, pipeline in dict.fromkeys((name, row["filter"]) for row in rows for name in row["metrics"]):
            values = [row[name] for row in rows if row["filter"] == pipeline]
            scores[f"{name},{pipeline}"] = statistics.mean(values)
            scores[f"{name}_stderr,{pipeline}"] = statistics.stdev(values) / math.sqrt(count)
        return self

    def add_generation(self, task="sums", *, inverted=False, **config):
        """It scores 3 of 6 under `strict` and 4 of 6 under `flexible`. No scorer of ours gives the `inverted` marks."""
        rows = [generation_row(n, OUTPUTS[n], ANSWERS[name][n], name) for name in ANSWERS for n in range(6)]
        if inverted:
            rows = [row | {"exact_match": 1 - row["exact_match"]} for row in rows]
        pipelines = [
            {"name": name, "filter": [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}]}
            for name, pattern in PATTERNS.items()
        ]
        settings = {"filter_list": pipelines, "metric_list": [{"metric": "exact_match", "aggregation": "mean"}]}
        generation = {"output_type": "generate_until", "generation_kwargs": {"until": ["\n\n"], "do_sample": False}}
        return self.add(task, rows, **generation | settings | config)

    def add_choice(self, task="odd", count=4, right=3, **config):
        """The first `right` items are right."""
        rows = [choice_row(n, [-1.0, -9.0] if (n % 2 == 0) == (n < right) else [-9.0, -1.0]) for n in range(count)]
        return self.add(task, rows, **{"output_type": "multiple_choice", "doc_to_choice": "choices"} | config)

    def write(self, folder, stamp=STAMP):
        folder.mkdir(parents=True, exist_ok=True)
        for task, rows in self.rows.items():
            lines = "".join(json.dumps(row) + "\n" for row in rows)
            (folder / f"samples_{task}_{stamp}.jsonl").write_text(lines)
        (folder / f"results_{stamp}.json").write_text(json.dumps(self.results, indent=2))
        return folder

    def read(self, folder):
        return read_one_run(self.write(folder))

    def verify(self, folder):
        return verify(self.write(folder))


def errors(report):
    return {finding.rule for finding in report.findings if finding.severity == "error"}


def statuses(report):
    return [str(score.status) for score in report.scores]
