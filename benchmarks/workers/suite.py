"""Makes a project with a synthetic suite, and outputs for it from a stand-in that copies its input.

Usage: TASKS CATEGORIES ITEMS.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

from evalrepro.cli.main import main
from evalrepro.models.requests import Request, Response
from evalrepro.scoring.items import Reply

WORDS = [start + vowel + end for start in "bklmrstv" for vowel in "aeio" for end in ("nd", "cking")]


class Copier:
    context_window = None

    def excess_tokens(self, request: Request) -> int:
        return 0

    def begin_task(self, task: str, requests: Sequence[Request]) -> dict[str, Any]:
        return {}

    def respond(self, requests: Sequence[Request]) -> Iterator[Response]:
        for request in requests:
            text = " ".join((request.item.row or {})["input"].split()[:6])
            yield Response(request=request, reply=Reply(text, finish_reason="stop", output_tokens=6))

    def environment(self) -> dict[str, Any]:
        return {}


def write_tasks(folder: Path, tasks: int, categories: int, items: int) -> None:
    """Each reference shares its first three words with the stand-in's six, so every ROUGE-L is one half."""
    random = Random(0)
    folder.mkdir(parents=True)
    for task in range(tasks):
        inputs = [random.sample(WORDS, 30) for _ in range(items)]
        document = {
            "Definition": [" ".join(random.choices(WORDS, k=40))],
            "Categories": [f"category {task % categories}"],
            "Positive Examples": [],
            "Instances": [{"input": " ".join(words), "output": [" ".join(words[:3] + words[-3:])]} for words in inputs],
        }
        (folder / f"task{task}.json").write_text(json.dumps(document))


if __name__ == "__main__":
    write_tasks(Path("data/superni"), *map(int, sys.argv[1:]))
    Path("registry/experiments").mkdir(parents=True)
    Path("registry/experiments/suite.yaml").write_text("version: 1\noverrides: [model=distilgpt2, task=opt_iml]\n")
    with patch("evalrepro.models.backend.open_backend", return_value=Copier()):
        sys.exit(main(["lock"]) or main(["generate", "suite"]))
