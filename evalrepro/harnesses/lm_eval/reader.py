"""Puts a results file and its samples together as a `Run`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.jsonfile import iter_records, read_json
from evalrepro.findings.wording import listed
from evalrepro.harnesses.lm_eval import files
from evalrepro.harnesses.lm_eval.claims import ClaimBuilder
from evalrepro.harnesses.lm_eval.config import TaskConfig
from evalrepro.harnesses.lm_eval.groups import group_claims, group_counts
from evalrepro.harnesses.lm_eval.integrity import (
    declared_count,
    find_defects,
    hashes_docs_another_way,
    loss_would_not_show,
)
from evalrepro.harnesses.lm_eval.items import ItemBuilder
from evalrepro.harnesses.lm_eval.methods import measure_of
from evalrepro.harnesses.lm_eval.records import digest_defects, task_records, unchecked_errors
from evalrepro.harnesses.lm_eval.results import ReportedScore, Results, whole_number
from evalrepro.harnesses.lm_eval.samples import Samples
from evalrepro.harnesses.lm_eval.setup import runtime, task_setup
from evalrepro.runs.kit import COPY_AGAIN, mapping
from evalrepro.runs.printed import allow_for_printing
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, read_head, register_reader
from evalrepro.runs.run import Claim, Defect, Run, Spool, TaskRun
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
        available=results.available(name),
        labelled_shots=whole_number(results.section("n-shot").get(name)),
        config=results.locate("configs", name),
    )
    try:
        if isinstance(source, str):
            task.absent = source
            claims = _claims(results, config, None)
        else:
            samples, claims = _read_samples(results, config, task, source, spool)
            _add_samples(run, results, task, samples)
            if samples.builder.appends_unconditional and results.release < (0, 4, 9) and _mismatches(samples, claims):
                run.defects.append(_mutual_info_bug(task))
    except InputError as error:
        raise error.placed(task.config) from None
    for claim in claims:
        claim.n = task.declared or len(task.items) or None
    run.tasks.append(task)
    run.defects += _conflicting_shots(results, config, task)
    run.claims += claims


def _conflicting_shots(results: Results, config: TaskConfig, task: TaskRun) -> Iterator[Defect]:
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


def _mutual_info_bug(task: TaskRun) -> Defect:
    return Defect(
        rule="score-mismatch",
        message=f"{task.name}: with `acc_mutual_info`, lm-eval up to 0.4.8 scores the wrong log-likelihoods",
        fix="use the recomputed scores, or run it again with lm-eval 0.4.9 or later",
        location=task.config,
        task=task.name,
    )


def _claims(results: Results, config: TaskConfig, samples: Samples | None) -> list[Claim]:
    reported = list(results.reported(config.name))
    # Beside real scores, what is totalled by `bypass` is a side column with a placeholder for a figure.
    reported = [each for each in reported if measure_of(config, each.key.metric).aggregation != "bypass"] or reported
    if samples and not results.document:
        keys = [
            ScoreKey(config.name, m, name) for name, stored in samples.stored.items() for m in sorted(stored.scores)
        ]
        reported = [ReportedScore(key, None, None, at(samples.path)) for key in keys]
    builder = ClaimBuilder(config, results.release, samples)
    claims = list(map(builder.build, reported))
    builder.check_remaining_answers()
    if not results.document:
        for claim in claims:
            claim.reason = "no results file of this run lies beside the samples, so nothing is claimed"
    return claims


def _read_samples(
    results: Results, config: TaskConfig, task: TaskRun, source: Source, spool: Spool
) -> tuple[Samples, list[Claim]]:
    """Where the log has lost the targets' type, the reading that gives more of the stored item scores."""
    metrics = {reported.key.metric for reported in results.reported(config.name)}

    def read(targets_as_text: bool) -> tuple[Samples, list[Claim]]:
        builder = ItemBuilder(config, task.setup.chat.used, targets_as_text)
        samples = Samples(source.path, builder, spool, metrics).read(source.records())
        return samples, _claims(results, config, samples)

    usual = read(targets_as_text=False)
    if usual[0].builder.ambiguous and (mismatches := _mismatches(*usual)):
        other = read(targets_as_text=True)
        return other if _mismatches(*other) < mismatches else usual
    return usual


def _mismatches(samples: Samples, claims: list[Claim]) -> int:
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
    if task.declared is None and not recorded:
        task.doubt = loss_would_not_show(results, samples)
    run.defects += find_defects(samples, task.declared, recorded)
    run.defects += task_records(results, task, samples)
    run.has_digests |= any(samples.item_hashes)
    task.has_other_inputs = samples.has_media
    if hashes_docs_another_way(samples):
        run.unchecked.append(("checksum-mismatch", "the documents were hashed by another recipe than lm-eval's"))


@register_reader
class LmEvalReader(Reader):
    tool = "lm-eval"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        if files.is_results(candidate.head):
            return candidate.path
        if files.is_samples(candidate.head):
            return files.results_of(candidate.path) or candidate.path
        return None

    def read(self, path: Path, options: ReadOptions) -> Run:
        head = read_head(path)
        if files.is_results(head) or not files.is_samples(head):
            results = Results.read(path)
            sources = _sources(results)
        else:  # samples alone: they claim nothing, but can be scored anew
            results = Results(path, {})
            many = files.holds_many_tasks(path)
            sources = dict(_by_task(path, read_json(path)) if many else {files.bare_name(path): _file(path)})
        run = Run(
            name=shown_path(path),
            path=path,
            tool=self.tool,
            tool_version=results.version,
            tasks=[],
            claims=[],
            files=list(dict.fromkeys([path, *(s.path for s in sources.values() if isinstance(s, Source))])),
            runtime=runtime(results),
        )
        spool = Spool()
        for name, source in sources.items():
            add_task(run, results, name, source, spool)
        run.claims += group_claims(results, run.claims)
        run.defects += [*group_counts(results), *digest_defects(results)]
        run.unchecked += unchecked_errors(results, run.claims)
        allow_for_printing(run.claims)
        return run


def _file(path: Path) -> Source:
    return Source(path, partial(iter_records, path))


def _by_task(path: Path, document: Any) -> dict[str, Source]:
    """From one object that has a list of rows for each task."""
    if not all(isinstance(rows, list) for rows in mapping(document).values()):
        raise InputError("the samples do not hold a list of rows for each task", at(path), COPY_AGAIN)
    return {
        task: Source(path, partial(list, [(None, row) for row in rows])) for task, rows in mapping(document).items()
    }


def _sources(results: Results) -> dict[str, Source | str]:
    """For each task, where its rows are or why there are none."""
    found = files.samples_of(results)
    gathered = _by_task(results.path, results.document.get("samples"))
    for path in found.of_many_tasks:
        gathered |= _by_task(path, read_json(path))
    sources: dict[str, Source | str] = {}
    for task in results.task_names:
        paths = found.by_task.get(task, [])
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths[:3])
            sources[task] = f"{len(paths)} files could hold its samples ({names}): keep only this run's beside it"
        elif paths or task in gathered:
            sources[task] = _file(paths[0]) if paths else gathered[task]
        elif other := found.of_other_runs.get(task):
            sources[task] = f"it has no samples file; {other.name} does not bear this run's time or model"
        elif found.unpaired:
            names = listed([path.name for path in found.unpaired], 3)
            sources[task] = f"nothing shows which samples are its own ({names}): give that file the results' time stamp"
        else:
            sources[task] = "no samples file lies beside the results: run lm-eval with `--log_samples`"
    return sources
