"""Stores a synthetic run in which strict scores one half and flexible four fifths. Usage: FOLDER ITEMS."""

import sys
from collections.abc import Iterator
from pathlib import Path

from evalrepro.contract.contract import Contract, Generation, Scoring
from evalrepro.contract.model import Model, Weights
from evalrepro.contract.spec import ID_RECIPE, PinnedFile
from evalrepro.contract.task import DataSource, Measure, Prompt, Shots, TaskGeneration, TaskScoring
from evalrepro.engine.experiment import score_folder
from evalrepro.files.stored import FORMAT
from evalrepro.project.layout import Project
from evalrepro.runs.store.lines import OutputLine
from evalrepro.runs.store.outputs import write_outputs
from evalrepro.runs.store.records import GenerationRecord
from evalrepro.scoring.components import ComponentSpec
from evalrepro.scoring.parser import PARSERS

QUESTION = "A crate holds {} pears, and 7 more are added. How many pears does it hold now?"
SHOTS = "".join(f"Question: {QUESTION.format(-n)}\nAnswer: #### {7 - n}\n\n" for n in range(1, 6))


def lines(items: int) -> Iterator[bytes]:
    for n in range(items):
        row = {"question": QUESTION.format(n), "answer": f"#### {n + 7}"}
        ending = f"\n#### {n + 7}" if n % 10 < 5 else "" if n % 10 < 8 else "\n#### 1"
        yield OutputLine(
            task="pears",
            id=str(n),
            prompt=f"{SHOTS}Question: {row['question']}\nAnswer:",
            output=f" Adding 7 to {n} gives {n + 7}{ending}",
            finish_reason="stop",
            prompt_tokens=180,
            output_tokens=16,
            targets=(row["answer"],),
            question=f"Question: {row['question']}\nAnswer:",
            shots=tuple(f"shots/{shot}" for shot in range(5)),
            row=row,
        ).sealed()


def store_run(
    folder: Path, name: str, task: TaskGeneration, made: Iterator[bytes], items: int, parsers: list[str]
) -> None:
    generation = Generation(Model("synthetic", weights=Weights("synthetic", "0" * 40)), {name: task})
    record = {"format": FORMAT, "generation_id": generation.id, "id_recipe": ID_RECIPE, "context_window": 2**20}
    write_outputs(
        folder,
        made,
        lambda digest: GenerationRecord(outputs_digest=digest, items={name: items}, generation=generation, **record),
    )
    specs = {each: PARSERS.create(PARSERS.current(each)).spec() for each in parsers}
    scoring = Scoring({name: TaskScoring({"exact_match": Measure(ComponentSpec("exact_match@1"))}, specs)})
    score_folder(folder, Contract(generation, scoring), Project(folder))


def store(folder: Path, items: int) -> None:
    test, train = (DataSource(PinnedFile(f"{name}.jsonl", name)) for name in ("test", "train"))
    prompt = Prompt("Question: {{ question }}\nAnswer:", "answer")
    task = TaskGeneration("generate_until", test, prompt, Shots(5, "first_n", pool=train))
    store_run(folder, "pears", task, lines(items), items, ["strict", "flexible"])


if __name__ == "__main__":
    store(Path(sys.argv[1]), int(sys.argv[2]))
