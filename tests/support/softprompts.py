"""A project with a tiny random T5, three source tasks and some targets. Each source has an alphabet of its own."""

import random
from pathlib import Path

from evalrepro.config.compose import compose
from evalrepro.contract.contract import Runtime
from evalrepro.models.backend import open_backend
from evalrepro.project.layout import Project
from evalrepro.project.resolve import Resolver
from evalrepro.tasks.requests import build_requests
from tests.support.models import save_tiny_model

DECLARATION = "registry/libraries/lib.yaml"
LIBRARY = """\
model: tiny
sources: [digits, letters, signs]
length: 4
instances: 8
epochs: 3
batch_size: 4
learning_rate: 0.1
keys: 6
"""
PROMPTED = ("model=tiny", "model.soft_prompts.library=lib", "model.soft_prompts.queries=3")
_CHOOSING = "output_type: multiple_choice\ndoc_to_choice: {}\ndoc_to_target: gold\nmetrics: [acc]\n"
_WRITING = "output_type: generate_until\ndoc_to_target: word\ngeneration_kwargs: {max_gen_toks: 3}\n"
_TASKS = {
    "digits": ("0123", _CHOOSING.format("['yes', 'no']")),
    "letters": ("wxyz", _CHOOSING.format("[A, B]")),
    "signs": ("+-*/", _WRITING),
    "target": ("0123wxyz+-*/", _CHOOSING.format("['no', 'yes']")),
    "varying": ("wxyz", _CHOOSING.format("options")),
    "writing": ("+-*/", _WRITING + "metrics: [normalized_match]\n"),
}


def _rows(name, alphabet):
    draw = random.Random(name)
    texts = ["".join(draw.choices(draw.sample(alphabet, 4), k=draw.randint(12, 20))) for _ in range(10)]
    return [{"text": text, "gold": 0, "word": text[:3], "options": [text[:3], text[-4:]]} for text in texts]


def fill(workspace):
    (workspace.root / "registry/experiments").mkdir(parents=True)
    save_tiny_model(workspace.root / "weights", "t5")
    workspace.write("conf/model/tiny.yaml", "pretrained: weights\n")
    for name, (alphabet, keys) in _TASKS.items():
        workspace.write_rows(f"data/{name}.jsonl", _rows(name, alphabet))
        common = f"data: {{test: data/{name}.jsonl}}\nstyle: t0\ndoc_to_text: '{{{{ text }}}}?'\n"
        workspace.write(f"conf/task/{name}.yaml", common + keys)
    workspace.write(DECLARATION, LIBRARY)


def contract_for(*overrides):
    """As a check composes it, so a leak is not refused."""
    resolver = Resolver(Project(Path.cwd()))
    return resolver.contract(compose(resolver.tree, overrides))


def opened(*overrides, **runtime):
    """The back end, and each task's requests."""
    generation = contract_for(*overrides).generation
    backend = open_backend(generation.model, Runtime(**runtime), Path.cwd())
    tasks = generation.tasks.items()
    return backend, {name: build_requests(name, task, None, Path.cwd(), backend) for name, task in tasks}


def run_ok(cli, *arguments):
    outcome = cli(*arguments)
    assert outcome.code == 0, outcome.text
    return outcome
