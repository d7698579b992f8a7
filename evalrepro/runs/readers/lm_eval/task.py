"""Reads one task of a run: its items, its claims and its defects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from evalrepro.errors import InputError, at
from evalrepro.runs.readers.lm_eval.claims import ClaimBuilder
from evalrepro.runs.readers.lm_eval.config import TaskConfig
from evalrepro.runs.readers.lm_eval.counts import declared_count
from evalrepro.runs.readers.lm_eval.defects import find_defects
from evalrepro.runs.readers.lm_eval.items import ItemBuilder
from evalrepro.runs.readers.lm_eval.results import COPY_AGAIN, Reported, Results, whole_number
from evalrepro.runs.readers.lm_eval.samples import Samples
from evalrepro.runs.readers.lm_eval.setups import task_setup
from evalrepro.runs.run import Claim, Defect, Run, TaskRun
from evalrepro.runs.spool import Spool
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.scorer import score_items


@dataclass(frozen=True)
class Source:
    path: Path
    records: Callable[[], Iterable[tuple[int | None, Any]]]
    """Gives each row with its line, as often as it is called."""


def add_task(run: Run, results: Results, name: str, source: Source | str, spool: Spool) -> None:
    """`source` is where the task's rows are, or why there are none."""
    config = TaskConfig(name, results.section("configs").get(name))
    task = TaskRun(
        name=name,
        setup=task_setup(results, config),
        declared=results.declared(name),
        config=results.locate("configs", name),
    )
    try:
        if isinstance(source, str):
            task.absent = source
            claims = _claims(results, config, None)
        else:
            samples, claims = _best_reading(results, config, task, source, spool)
            _add_samples(run, results, task, samples)
            if samples.builder.appends_unconditional and results.release < (0, 4, 9) and _misfits(samples, claims):
                run.defects.append(_misread_likelihoods(task))
    except InputError as error:
        raise error.placed(task.config) from None
    for claim in claims:
        claim.n = task.declared or len(task.items) or None
    run.tasks.append(task)
    run.defects += _two_shot_counts(results, config, task)
    run.claims += claims


def _two_shot_counts(results: Results, config: TaskConfig, task: TaskRun) -> Iterator[Defect]:
    """lm-eval copies `n-shot` from the config, unless that asks for no shots."""
    shown = whole_number(results.section("n-shot").get(task.name))
    used = whole_number(config.settings.get("num_fewshot"))
    if used and shown not in (None, used):
        yield Defect(
            rule="shot-count-not-applied",
            message=f"{task.name}: `n-shot` declares {shown} shots, but the task's config has {used}",
            fix=COPY_AGAIN,
            location=results.locate("n-shot", task.name),
            task=task.name,
        )


def _misread_likelihoods(task: TaskRun) -> Defect:
    return Defect(
        rule="score-mismatch",
        message=f"{task.name}: with `acc_mutual_info`, lm-eval up to 0.4.8 scores the wrong log-likelihoods",
        fix="use the recomputed scores, or run it again with lm-eval 0.4.9 or later",
        location=task.config,
        task=task.name,
    )


def _claims(results: Results, config: TaskConfig, samples: Samples | None) -> list[Claim]:
    reported = list(results.reported(config.name))
    if samples and not results.document:
        keys = [
            ScoreKey(config.name, m, name) for name, stored in samples.stored.items() for m in sorted(stored.scores)
        ]
        reported = [Reported(key, None, None, at(samples.path)) for key in keys]
    builder = ClaimBuilder(config, results.release, samples)
    claims = list(map(builder.build, reported))
    builder.check_remaining_answers()
    if not results.document:
        for claim in claims:
            claim.reason = "no results file of this run lies beside the samples, so nothing is claimed"
    return claims


def _best_reading(
    results: Results, config: TaskConfig, task: TaskRun, source: Source, spool: Spool
) -> tuple[Samples, list[Claim]]:
    """Where the log has lost the targets' type, the reading that gives more of the stored item scores."""
    metrics = {reported.key.metric for reported in results.reported(config.name)}

    def read(targets_as_text: bool) -> tuple[Samples, list[Claim]]:
        builder = ItemBuilder(config, task.setup.chat.used, targets_as_text)
        samples = Samples(source.path, builder, spool, metrics).read(source.records())
        return samples, _claims(results, config, samples)

    usual = read(targets_as_text=False)
    if usual[0].builder.ambiguous and (misfits := _misfits(*usual)):
        other = read(targets_as_text=True)
        return other if _misfits(*other) < misfits else usual
    return usual


def _misfits(samples: Samples, claims: list[Claim]) -> int:
    checks = [(claim.method, claim.stored) for claim in claims if claim.method and claim.stored]
    tallies = score_items(samples.items, [method for method, _ in checks])
    count = sum(
        old != new
        for (_, stored), tally in zip(checks, tallies, strict=True)
        for old, new in zip(stored, tally.values, strict=True)
    )
    return count + bool(samples.builder.unknown_targets)


def _add_samples(run: Run, results: Results, task: TaskRun, samples: Samples) -> None:
    task.items, task.source = samples.items, at(samples.path)
    if not samples.items:
        task.absent = f"{samples.path.name} holds no rows: copy the file again"
        return
    task.setup = msgspec.structs.replace(task.setup, output_type=samples.builder.output_type)
    recorded = results.section("task_hashes").get(task.name)
    task.declared = declared_count(results, task.declared, samples, recorded)
    run.defects += find_defects(samples, task.declared, recorded)
    run.has_digests |= any(samples.item_hashes)
