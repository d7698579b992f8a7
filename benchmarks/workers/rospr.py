"""Writes the project of the soft-prompt benchmark into the working directory: `rospr DATA [--quick]`."""

import json
import sys
from pathlib import Path
from typing import Any

LIBRARY = "six"
TEMPLATES = {
    "rte": ("RTE", ["can we infer", "GPT-3 style"]),
    "copa": ("COPA", ["best_option", "plausible_alternatives"]),
    "wic": ("WiC", ["question-context-meaning-with-label", "affirmation_true_or_false"]),
}


def sources(data: Path) -> list[dict[str, Any]]:
    def instructed(name: str, stem: str, text: str, target: str = "output") -> dict[str, Any]:
        rows = {"test": str(data / f"superni/tasks/{stem}.json"), "format": "superni"}
        return {"name": name, "data": rows, "doc_to_text": text, "doc_to_target": target}

    def gauntlet(name: str, stem: str, text: str, target: str) -> dict[str, Any]:
        rows = {"test": str(data / f"gauntlet/rows/{stem}.jsonl")}
        return {"name": name, "data": rows, "doc_to_text": text, "doc_to_target": target}

    options = "{{ query }}\nOptions:\n- {{ choices | join('\\n- ') }}"
    choosing = {"output_type": "multiple_choice", "doc_to_choice": "choices"}
    tasks = [
        instructed(
            "scitail",
            "task1529_scitail1.1_classification",
            "{{ input }}\nDoes the premise entail the hypothesis? Yes or no?",
            "{{ 'Yes' if output[0] == 'entails' else 'No' }}",
        ),
        instructed("dstc8", "task879_schema_guided_dstc8_classification", "{{ input }}\nIs that a question?"),
        instructed("winogrande", "task1391_winogrande_easy_answer_generation", "{{ input }}\nWhich fills the blank?"),
        gauntlet("arc_easy", "arc_easy", options, "gold") | choosing,
        gauntlet("openbook_qa", "openbook_qa", options, "gold") | choosing,
        gauntlet("jeopardy", "jeopardy_all", "{{ context }}\nWhat is the answer?", "continuation"),
    ]
    return [{"output_type": "generate_until", "style": "t0"} | task for task in tasks]


def targets(data: Path) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "protocol": "promptsource",
            "templates": str(data / "promptsource/super_glue" / name),
            "data": {"test": str(data / "fewglue" / folder / "train.jsonl")},
            "only": templates,
        }
        for name, (folder, templates) in TEMPLATES.items()
    ]


def main() -> None:
    data, quick = Path(sys.argv[1]), "--quick" in sys.argv
    size = {"instances": 2, "epochs": 1, "keys": 2} if quick else {"instances": 96, "epochs": 2, "keys": 50}
    files = {
        f"registry/libraries/{LIBRARY}.yaml": {
            "model": "flan-t5-small",
            "length": 20,
            "sources": sources(data),
            **size,
        },
        "conf/task/unseen.yaml": {"tasks": targets(data), "averages": [{"name": "mean", "of": list(TEMPLATES)}]},
    }
    for name, values in files.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(json.dumps(values))  # JSON is YAML


if __name__ == "__main__":
    main()
