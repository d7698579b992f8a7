"""`replay`: asks the recorded model again for a sample of a run's items."""

from __future__ import annotations

import random
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from msgspec import structs

from evalrepro.checks.checker import Checker
from evalrepro.config.weights import HUB_NAME
from evalrepro.contract.contract import Runtime
from evalrepro.contract.model import Model, Weights
from evalrepro.contract.spec import pinned_files
from evalrepro.contract.task import Decoding
from evalrepro.engine.replayed import Replayed, Tolerance
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Report, Status
from evalrepro.findings.rule import Seen, Skipped, Thresholds, record
from evalrepro.findings.wording import counted
from evalrepro.models import backend as backends
from evalrepro.models.requests import Request, Tokenizing
from evalrepro.project.layout import Project
from evalrepro.rules.project import REPLAY_MISMATCH
from evalrepro.runs.run import Run, TaskRun
from evalrepro.runs.store.lines import OutputLine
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


class ReplayReport(Report, kw_only=True):
    replayed: int = 0
    """How many items the model was asked for again."""
    tolerance: float | None = None
    """The widest that was applied."""
    largest_difference: float | None = None
    """Among log-likelihoods."""
    near_ties: int = 0
    """How many texts the model gave only once a tie, which rounding decides, was broken as in the stored text."""

    def all_checked(self, allow: Collection[str]) -> bool:
        skipped = any(each.rule == REPLAY_MISMATCH.name for each in self.not_checked)
        return self.replayed > 0 and not skipped and super().all_checked([*allow, Status.CONSISTENT])


def _sample(run: Run, count: int, seed: int) -> list[tuple[TaskRun, list[Item]]]:
    tasks = [task for task in run.tasks if not task.is_slice]
    total = sum(len(task.items) for task in tasks)
    chosen, start, sample = set(random.Random(seed).sample(range(total), min(count, total))), 0, []
    for task in tasks:
        if not chosen.isdisjoint(range(start, start + len(task.items))):
            sample.append((task, [item for index, item in enumerate(task.items, start) if index in chosen]))
        start += len(task.items)
    return sample


def _ask(backend: backends.Backend, task: TaskRun, items: list[Item], requests: list[Request]) -> Iterator[Replayed]:
    by_id = {item.id: item for item in items}
    asked = [r for r in requests if r.item.id in by_id and r.repeat < len(by_id[r.item.id].replies)]
    for response in backends.responses(backend, asked):
        request, item = response.request, by_id[response.request.item.id]
        if response.reply.error is not None:
            raise InputError(
                f"the model could not be asked for item {item.id}: {response.reply.error}", fix="try again"
            )
        if item.replies[request.repeat].error is None:
            again = OutputLine.of(response).reply(task.setup.decoding.stops or (), 0)
            yield Replayed(item, item.replies[request.repeat], again, request, response.rounding)


def _tolerance(given: float | None, limits: Thresholds, dtype: str) -> Tolerance:
    """One that the user sets holds as it is."""
    name = "half_precision_tolerance" if (is_half := "16" in dtype) else "tolerance"
    is_default = given is None and limits[name] == REPLAY_MISMATCH.thresholds[name]
    return Tolerance(limits[name] if given is None else given, is_half, is_half and is_default)


def _replay_task(
    report: ReplayReport, task: TaskRun, items: list[Item], pairs: list[Replayed], tolerance: Tolerance
) -> Iterator[Seen]:
    report.replayed += len({pair.item.id for pair in pairs})
    if distances := [distance for pair in pairs for distance in pair.distances]:
        report.largest_difference = max(*distances, report.largest_difference or 0.0)
    allowed = [each for pair in pairs for each in pair.allowed(tolerance)]
    report.tolerance = max(tolerance.least, report.tolerance or 0.0, *allowed)
    problems = {pair.item.id: (pair, text) for pair in pairs if (text := pair.problem(tolerance))}
    if problems:
        first = min((pair for pair, _ in problems.values()), key=lambda pair: pair.item.line or 0)
        yield Seen(
            f"{task.name}: {len(problems)} of {counted(len(items), 'replayed item')} differ from what is stored",
            "generate the run again; if only a few differ, first replay with the device and libraries that it recorded",
            task.locate(first.item.line),
            task.name,
            list(problems),
            [f"item {item_id}: {text}" for item_id, (_, text) in list(problems.items())[:3]],
        )


def _replay(
    report: ReplayReport,
    run: Run,
    model: Model,
    runtime: Runtime,
    count: int,
    seed: int,
    tolerance_for: Callable[[str], Tolerance],
) -> None:
    root = run.root or Project.find().root
    backend = backends.open_backend(model, runtime, root)
    for task, items in _sample(run, count, seed):
        requests = recorded_requests(run, task, items, backend, root)
        if isinstance(requests, Skipped):
            record(report, REPLAY_MISMATCH, [requests], run.name)
        else:
            backend.begin_task(task.name, requests)
            pairs = list(_ask(backend, task, items, requests))
            # A sample is batched otherwise than its run was, and so rounds otherwise.
            if not model.server and (guided := [pair.guided() for pair in pairs if pair.has_another_text]):
                followed = {pair.key: pair for pair in _ask(backend, task, items, guided) if not pair.has_another_text}
                report.near_ties += len(followed)
                pairs = [followed.get(pair.key, pair) for pair in pairs]
            # What `auto` stands for is known only once the weights are loaded.
            dtype = str(run.runtime.get("dtype") or backend.environment().get("dtype") or model.dtype)
            seen = _replay_task(report, task, items, pairs, tolerance_for(dtype))
            record(report, REPLAY_MISMATCH, list(seen), run.name)


def replay(
    run: str | Path,
    *,
    items: int = 16,
    seed: int = 0,
    tolerance: float | None = None,
    device: str = "auto",
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
) -> ReplayReport:
    """Verify a run, then regenerate a seeded sample of its items with the recorded model and compare them."""
    report = ReplayReport()
    checker = Checker(report, strict=strict, allow=allow, metrics=metrics, settings=settings)
    with checker.noting_unreadable():
        if items < 1:
            raise InputError("there must be at least one item to replay", fix="raise --items")
        opened = checker.open(run)
        loaded = checker.settings_for(opened.root)
        checker.check_run(opened)
        model = recorded_model(opened)
        if isinstance(model, Skipped):
            record(report, REPLAY_MISMATCH, [model], opened.name)
            report.notes.append(f"nothing was replayed: {model.reason}")
        else:
            report.tolerance = tolerance
            tolerance_for = partial(_tolerance, tolerance, loaded.thresholds(REPLAY_MISMATCH))
            # The plain path is the reference. In 16 bits it is no nearer the truth, and most processors emulate it.
            fast = (opened.runtime.get("dtype") or model.dtype) not in ("float32", "float64")
            _replay(report, opened, model, Runtime(device=device, fast=fast), items, seed, tolerance_for)
            report.notes.append(_summary(report, model))
        _mark_mismatches_unchecked(report)
        loaded.waive(report)
    checker.conclude()
    return report


def _mark_mismatches_unchecked(report: ReplayReport) -> None:
    disproved = {finding.task for finding in report.findings if finding.rule == REPLAY_MISMATCH.name}
    for score in report.scores:
        if disproved and (score.task in disproved or score.is_average) and score.status is not Status.DIFFERS:
            score.status, score.reason = Status.UNCHECKED, "the recorded model does not give the stored outputs"


def _summary(report: ReplayReport, model: Model) -> str:
    skipped = [f"; {each.reason}" for each in report.not_checked if each.rule == REPLAY_MISMATCH.name]
    summary = f"replayed {counted(report.replayed, 'item')} with {model.source}"
    if report.largest_difference is not None:
        summary += (
            f"; log-likelihoods differ by at most {report.largest_difference:.2g} (tolerance {report.tolerance:.3g})"
        )
    if report.near_ties:
        summary += f"; in {counted(report.near_ties, 'text')}, rounding decided between tokens that all but tie"
    return summary + "".join(skipped[:1])
