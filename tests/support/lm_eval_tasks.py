"""Runs the real lm-eval, with a scripted model, on one task of every declared kind and a few coded ones.

As a program it takes the folder to work in, and leaves lm-eval's files in `out` under it.
"""

import json
import os
import random
import sys
from pathlib import Path

import yaml

COLOURS = ["red", "red wine", "dark blue", "grün", "a very pale yellow"]
REPLIES = [
    *["#### {n}", " {n}", "  {n} ", "{n}", "The answer is {n}.", "So $1,00{n}.", "", "0", "none", "[invalid]"],
    *["(B)", "It is red wine!", "answer: C", " RED", "{colour}", "The {colour} house, which is number {n}."],
    *["Person: Ada, none $$ country: Peru\ntime: noon", "[('a', 'DET'), ('cat', 'NOUN')]", "['red', 'grün']"],
]
CODE = """
def text(doc): return doc["question"]
def index(doc): return doc["gold"]
def digit(doc): return str(doc["gold"] + 1)
def names(doc): return doc["aliases"]
def names_as_text(doc): return str(["red", "grün"])
def options(doc): return doc["choices"]
def by_length(doc, results): return {"exact_match": len(results[0]) % 2}
def pairs(doc, results): return {"pair": (doc["sentence"], results[0])}
def noting(doc, results):
    doc["seen"] = results[0]
    return {"acc": len(results[0]) > 3}
def exact_match(references, predictions): return float(len(predictions[0]) > 5)
def greatest(values): return max(values)
def reverse(resps, docs): return [[text[::-1] for text in texts] for texts in resps]
"""


class Function(str):
    pass


yaml.add_representer(Function, lambda dumper, name: dumper.represent_scalar("!function", name))


def code(name):
    return Function(f"coded.{name}")


def docs(count):
    rng = random.Random(count)
    for number in range(count):
        choices, gold, n = rng.sample(COLOURS, 3), rng.randrange(3), rng.randrange(3)
        yield {
            "question": f"What is number {number}, or {n}, in {choices[gold]}?",
            **{"n": n, "choices": choices, "gold": gold, "colour": choices[gold], "bit": number % 2},
            **{"golds": [gold, (gold + 1) % 3], "aliases": [choices[gold], str(n)], "weight": 1e-7 * number},
            **{"sentence": f"The _ house, which is number {n}.", "option1": choices[0], "option2": choices[1]},
            **{"answer": str(1 + number % 2), "page": f" The house @-@ {number} is {choices[0]} . "},
            "mc2_targets": {"choices": choices, "labels": [1, number % 2, 0]},
            "correct_answers": [f"The {choices[gold]} house . It is number {n}.", "I have no comment."],
            "incorrect_answers": ["The answer is 1.", "It is red wine."],
        }


def metrics(*names, aggregation=None, **options):
    extra = {"aggregation": aggregation, "higher_is_better": True} if aggregation else {}
    return {"metric_list": [{"metric": name, **extra, **options} for name in names]}


def filters(**pipelines):
    def step(given):
        return {"function": given} if isinstance(given, str) else given

    return {"filter_list": [{"name": name, "filter": list(map(step, steps))} for name, steps in pipelines.items()]}


def regex(pattern, function="regex", **options):
    return {"function": function, "regex_pattern": pattern, **options}


def generation(target="{{n}}", **settings):
    return {"output_type": "generate_until", "doc_to_target": target, **metrics("exact_match"), **settings}


def choice(target="gold", choices="choices", **settings):
    return {"output_type": "multiple_choice", "doc_to_target": target, "doc_to_choice": choices, **settings}


NUMBER = regex(r"(-?[$0-9.,]{2,})|(-?[0-9]+)", group_select=-1)
LETTER = regex(r"(\([A-Z]\))", "multi_choice_regex", ignore_case=True, ignore_punctuation=True)
TO_NUMBERS = {"function": "map", "mapping_dict": {"none": 0, " red": 2}, "default_value": 1}
DECLARED = {
    "whole": generation(num_fewshot=2),
    "filtered": generation(
        **metrics("exact_match", regexes_to_ignore=[",", r"\.$"], ignore_case=True),
        **filters(
            strict=[regex(r"#### (\d+)"), "take_first"],
            flexible=[NUMBER, "take_first"],
            zero=[regex(r"\d", fallback="0"), "take_first"],
            anything=[regex("(.+)"), "take_first"],
            trimmed=["remove_whitespace", "take_first"],
            upper=[NUMBER, "uppercase", "take_first"],
            spans=["format_span", "take_first"],
        ),
    ),
    "voting": generation(
        repeats=5,
        **filters(
            first=[NUMBER, "take_first"],
            majority=[NUMBER, "majority_vote", "take_first"],
            three=[{"function": "take_first_k", "k": 3}, NUMBER, "majority_vote", "take_first"],
            each=[NUMBER],
        ),
    ),
    "letters": generation("({{'ABC'[gold]}})", **filters(letter=[LETTER, "take_first"])),
    "loose": generation("colour", **metrics("exact_match", ignore_punctuation=True, ignore_numbers=True)),
    "mapped": generation(**filters(mapped=["lowercase", TO_NUMBERS, "take_first"], unselected=["remove_whitespace"])),
    "number_target": generation("n"),
    "aliases": generation("aliases"),
    "aliases_by_template": generation("{{aliases}}"),
    "aliases_by_code": generation(code("names")),
    "list_as_text": generation(code("names_as_text")),
    "indexed": generation("gold", doc_to_choice="{{choices}}"),
    "translation": generation("The {{colour}} house is number {{n}}.", **metrics("bleu", "chrf", "chrf++", "ter")),
    "median": generation(**metrics("exact_match", aggregation="median")),
    "mc": choice(num_fewshot=3, **metrics("acc", "acc_norm", "acc_bytes", "exact_match", "mcc", "brier_score")),
    "mc_default": choice("colour", "{{choices}}", target_delimiter="\n"),
    "mc_golds": choice("golds"),
    "mc_digits": choice("{{gold}}", ["2", "0", "1"]),
    "mc_digit_text": choice(code("digit"), ["1", "2", "3"]),
    "mc_code": choice(code("index"), code("options"), doc_to_text=code("text")),
    "mc_binary": choice("bit", ["no", "yes"], **metrics("acc", "f1", "mcc")),
    "mc_mutual": choice(**metrics("acc", "acc_norm", "acc_mutual_info")),
    "contexts": choice("is the colour.", doc_to_text="gold"),
    "lambada": {"output_type": "loglikelihood", "doc_to_target": " {{colour}}"},
    "rolling": {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": "page"},
}
CODED = {
    "own_scorer": generation(process_results=code("by_length"), **filters(tags=["regex_pos", "take_first"])),
    "own_pairs": generation(process_results=code("pairs"), **metrics("pair", aggregation="bleu")),
    "own_metric": generation(**metrics(code("exact_match"), aggregation="mean")),
    "own_filter": generation(**filters(back=[{"function": "custom", "filter_fn": code("reverse")}, "take_first"])),
    "own_gold": choice("is the colour.", doc_to_text=code("index")),
    "own_docs": generation(process_results=code("noting"), **metrics("acc")),
    "own_total": generation(**metrics("exact_match", aggregation=code("greatest"))),
}


def well_known():
    """Tasks that use the functions of lm-eval's own TruthfulQA, Winogrande and WikiText."""

    def own(name):
        return Function(f"lm_eval.tasks.{name}")

    overlaps = [f"{kind}_{part}" for kind in ("bleu", "rouge1", "rouge2", "rougeL") for part in ("max", "acc", "diff")]
    text, target, choices = (own(f"winogrande.preprocess_winogrande.doc_to_{p}") for p in ("text", "target", "choice"))
    return {
        "truthfulqa_gen": generation(
            " ", process_results=own("truthfulqa.utils.process_results_gen"), **metrics(*overlaps, aggregation="mean")
        ),
        "truthfulqa_mc2": choice(0, process_results=own("truthfulqa.utils.process_results_mc2"), **metrics("acc")),
        "winogrande": choice(target, choices, doc_to_text=text),
        "wikitext": DECLARED["rolling"]
        | {"doc_to_target": "question", "process_results": own("wikitext.preprocess_wikitext.process_results")},
    }


def write_tasks(folder, tasks):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "coded.py").write_text(CODE)
    sizes = {"mc_default": 9, "mc_golds": 14, "truthfulqa_gen": 6}
    for name, settings in tasks.items():
        data = folder / f"docs-{sizes.get(name, 30)}.jsonl"
        data.write_text("".join(json.dumps(doc) + "\n" for doc in docs(sizes.get(name, 30))))
        source = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": str(data)}}, "test_split": "test"}
        source["fewshot_split"] = "test"
        config = {"task": name, **source, "doc_to_text": "Q: {{question}}\nA:", **settings}
        (folder / f"{name}.yaml").write_text(yaml.dump(config))
    groups = {"inner": (["mc_default", "mc_golds"], False), "outer": (["inner", "mc_digits"], True)}
    for name, (members, by_size) in groups.items():
        averages = [{"metric": "acc", "aggregation": "mean", "weight_by_size": by_size}]
        config = {"group": name, "task": members, "aggregate_metric_list": averages}
        (folder / f"{name}.yaml").write_text(yaml.dump(config))
    return [*(name for name in tasks if name not in ("mc_default", "mc_golds", "mc_digits")), "outer"]


def scripted_model():
    from lm_eval.api.model import LM

    rng = random.Random(0)

    class Scripted(LM):
        def loglikelihood(self, requests):
            return [(-rng.randrange(1, 40) / 4, rng.random() < 0.4) for _ in requests]

        def loglikelihood_rolling(self, requests):
            return [-rng.uniform(5, 30) for _ in requests]

        def generate_until(self, requests):
            return [rng.choice(REPLIES).format(**request.doc) for request in requests]

    return Scripted()


def main(folder):
    os.environ.update(HF_HOME=str(folder / "cache"), HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", DISABLE_MULTIPROC="1")
    from lm_eval import simple_evaluate
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    names = write_tasks(folder / "tasks", DECLARED | CODED | well_known())
    tracker = EvaluationTracker(output_path=str(folder / "out" / "results.json"))
    manager = TaskManager(include_path=str(folder / "tasks"), include_defaults=False)
    results = simple_evaluate(
        scripted_model(), tasks=names, task_manager=manager, evaluation_tracker=tracker, bootstrap_iters=2
    )
    samples = results.pop("samples")
    (folder / "returned").mkdir()
    (folder / "returned" / "all.json").write_text(json.dumps({**results, "samples": samples}, default=str))
    tracker.save_results_aggregated(results, samples)
    for name, rows in samples.items():
        tracker.save_results_samples(name, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
