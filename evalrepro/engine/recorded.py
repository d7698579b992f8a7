"""The model and the requests that a run records, for asking again."""

from __future__ import annotations

from pathlib import Path

from msgspec import structs

from evalrepro.checks.rule import Skipped
from evalrepro.contract.model import HUB_NAME, Model, Weights
from evalrepro.contract.requests import Request, Tokenizing
from evalrepro.contract.spec import pinned_files
from evalrepro.contract.task import Decoding
from evalrepro.errors import InputError, at
from evalrepro.project.layout import Project
from evalrepro.runs.run import Run, TaskRun
from evalrepro.scoring.items import Item
from evalrepro.tasks.requests import build_requests

_REPLAYABLE = ("generate_until", "multiple_choice", "loglikelihood")


def recorded_model(run: Run) -> Model | Skipped:
    if not any(task.items for task in run.tasks):
        return Skipped(next((task.absent for task in run.tasks if task.absent), "no items are stored"))
    if run.contract:
        model = run.contract.generation.model
        if model.server and run.root != Project.find().root:
            # A stranger's run could otherwise name any address, and any variable to send to it.
            message = "replaying would send an API key to the server that this run names"
            raise InputError(message, at(run.path), "if you trust it, copy the run into your project first")
        return model
    setup = run.tasks[0].setup.model
    if setup.backend != "hf" or not HUB_NAME.fullmatch(setup.name or "") or setup.adapter:
        return Skipped("the run does not record a hub model, without an adapter, that transformers ran")
    return Model(
        name=str(setup.name),
        weights=Weights(setup.name, setup.revision or "main"),
        dtype=(setup.dtype or "auto").removeprefix("torch."),
        max_length=setup.context_window,
    )


def recorded_requests(
    run: Run, task: TaskRun, items: list[Item], tokenizing: Tokenizing, root: Path
) -> list[Request] | Skipped:
    """Built from the contract where its data is at hand, which checks the prompts too; or else from `items`."""
    if run.contract:
        model, spec = run.contract.generation.model, run.contract.generation.tasks[task.name]
        if all((root / path).exists() for path in pinned_files(spec)):
            return build_requests(task.name, spec, model.chat, root, tokenizing)
        if task.setup.prompt.layout or model.soft_prompts or model.server:
            return Skipped("this run can only be replayed in its project, with its data")
    setup = task.setup.decoding
    if task.setup.output_type not in _REPLAYABLE or any(item.prompt is None for item in items):
        return Skipped("the requests that the model got are not stored")
    decoding = None
    if task.setup.output_type == "generate_until":
        if setup.temperature != 0 or setup.max_tokens is None:
            return Skipped("the outputs were sampled, or the decoding settings are not stored")
        decoding = Decoding(setup.max_tokens, setup.stops or ())
    return [
        Request(task=task.name, item=structs.replace(item, replies=[]), decoding=decoding, truncate="left")
        for item in items
    ]
