"""Reads one of our run folders into a `Run`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from evalrepro.contract.contract import Contract, Scoring
from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.stored import read_stored
from evalrepro.files.text import find_line
from evalrepro.runs.kit import mixed_models
from evalrepro.runs.run import Defect, Items, Run, Spool, TaskRun
from evalrepro.runs.store.contract_view import average_claims, task_claims, task_setup
from evalrepro.runs.store.judged import JudgeEvidence
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import GENERATION, SCORES, SCORING, ScoringRecord
from evalrepro.runs.store.scores import fill_item_scores, fill_scores, plot_defects, read_scores
from evalrepro.scoring.items import Item
from evalrepro.scoring.metrics.stored import StoredMean, mean_of
from evalrepro.scoring.rounding import close

TOOL = "evalrepro"


def not_pulled(paths: list[Path]) -> str:
    shown = " ".join(shown_path(path) for path in paths)
    return f"the raw outputs are not here; get them with `dvc pull {shown}`"


def read_run(folder: Path, trusted: Sequence[Path] = ()) -> Run:
    """`trusted` are the folders from which the project's own parsers and metrics may be run."""
    outputs = StoredOutputs.open(folder)
    if shard := outputs.record.shard:
        message = f"this is only shard {shard.index} of {shard.count}"
        raise InputError(message, at(folder), "join all the shards with `evalrepro merge`")
    for name in (SCORING, SCORES):
        if not (folder / name).is_file():
            fix = "run `dvc repro`, or the same `evalrepro run` again; no model is needed"
            raise InputError(f"the run is not scored: it has no {name}", at(folder), fix)
    record = read_stored(folder / SCORING, ScoringRecord)
    run, judgments_digest = read_evidence(outputs, record.scoring, record.columns, trusted)
    run.files += [folder / SCORING, folder / SCORES]
    run.defects += _scoring_defects(folder / SCORING, record, outputs, judgments_digest)
    if all(task.absent for task in run.tasks):
        _add_absent_slices(run, folder)
    run.defects += fill_scores(folder, run.claims)
    run.defects += fill_item_scores(folder, run, record.item_scores_digest)
    _settle_own_scorers(run)
    run.copy_defects += plot_defects(folder, run.claims)
    return run


def read_evidence(
    outputs: StoredOutputs,
    scoring: Scoring,
    columns: dict[str, dict[str, dict[str, Any]]],
    trusted: Sequence[Path] = (),
) -> tuple[Run, str | None]:
    """The run that `scoring` defines over `outputs`, with no claimed values yet; and the judgments' digest."""
    record = outputs.record
    contract = Contract(record.generation, scoring)
    judged = JudgeEvidence(outputs.folder, contract, scoring.judge, record.outputs_digest) if scoring.judge else None
    parts = [outputs, *([judged.baseline, judged.replies] if judged else [])]
    missing = [part.path for part in parts if not part.path.is_file()]
    spool = Spool()
    items = {name: Items(spool=spool) for name in contract.generation.tasks}
    if missing:
        defects = outputs.record_defects()
    else:
        if judged:
            judged.load()
        for name, item in _items(outputs, contract, judged):
            if cells := columns.get(name, {}).get(item.id):
                item.row = (item.row or {}) | cells
            items[name].append(item)
        defects = outputs.defects
    source, config = at(outputs.path), at(outputs.folder / GENERATION)
    tasks = [
        TaskRun(
            name=name,
            setup=task_setup(contract, name, record.context_window),
            items=items[name],
            declared=record.items.get(name),
            available=record.available.get(name),
            source=source,
            config=config,
            absent=not_pulled(missing) if missing else None,
        )
        for name in items
    ]
    scored = [(task, scoring.tasks[task.name]) for task in tasks if task.name in scoring.tasks]
    slices = [(part, spec) for task, spec in scored for part in _slices(task, spec.slices, spool)]
    claims = [claim for task, spec in scored + slices for claim in task_claims(task.name, spec, task.split, trusted)]
    run = Run(
        name=shown_path(outputs.folder),
        path=outputs.folder,
        tool=TOOL,
        tool_version=record.runtime.get("evalrepro"),
        tasks=tasks + [part for part, _ in slices],
        claims=claims + list(average_claims(scoring)),
        files=[path for part in parts for path in (part.path, part.folder / GENERATION) if path.is_file()],
        contract=contract,
        runtime=record.runtime,
        defects=[*defects, *(judged.defects() if judged else ()), *_mixed_models(parts)],
        has_digests=not missing,
        notes=record.notes,
    )
    return run, judged.replies.record.outputs_digest if judged else None


def _settle_own_scorers(run: Run) -> None:
    """Code that was not run may total its items in any way, so only a mean that comes out right is evidence."""
    for claim in (each for each in run.claims if isinstance(each.combiner, StoredMean)):
        values = [value for value in claim.stored or () if value is not None]
        numbers = [value for value in values if isinstance(value, int | float)]
        is_mean = numbers and numbers == values and close(claim.value, fmean(numbers))
        claim.combiner, claim.stored = (mean_of(numbers), claim.stored) if is_mean else (None, None)


def _mixed_models(parts: list[StoredOutputs]) -> Iterator[Defect]:
    for part in parts:
        if len(names := part.record.served_models) > 1:
            yield mixed_models(names, at(part.folder / GENERATION))


def _items(outputs: StoredOutputs, contract: Contract, judged: JudgeEvidence | None) -> Iterator[tuple[str, Item]]:
    """Joins the consecutive lines of each item's repeats. A repeat that comes again starts a second item."""
    tasks = contract.generation.tasks
    task, item, last_repeat = "", None, -1
    for number, line in outputs.lines():
        if line.task not in tasks:
            continue  # only an edit puts it there, and the digest reports that
        if item is None or line.id != item.id or line.task != task or line.repeat <= last_repeat:
            if item:
                yield task, item
            task, item = line.task, line.item(number)
        stops = tasks[task].decoding.stops
        reply, last_repeat = line.reply(stops, number), line.repeat
        if judged:
            judged.join(line, reply, stops)
        item.replies.append(reply)
    if item:
        yield task, item


def _slices(task: TaskRun, columns: tuple[str, ...], spool: Spool) -> list[TaskRun]:
    groups: dict[str, Items] = {}
    for item in task.items if columns else ():
        for column in columns:
            value = (item.row or {}).get(column)
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            groups.setdefault(f"{column}={text}", Items(spool=spool)).append(item)
    return [_slice(task, split, groups[split]) for split in sorted(groups)]


def _slice(task: TaskRun, split: str, items: Items) -> TaskRun:
    return replace(task, split=split, items=items, declared=len(items) or None, is_slice=True)


def _add_absent_slices(run: Run, folder: Path) -> None:
    """Which slices there are follows from the items, so without them it is taken from `scores.json`."""
    assert run.contract
    labels = list(dict.fromkeys(label for (label, _, _), _, _ in read_scores(folder / SCORES) if "[" in label))
    for task in list(run.tasks):
        scoring = run.contract.scoring.tasks.get(task.name)
        for label in labels if scoring and scoring.slices else ():
            if scoring and label.startswith(f"{task.name}["):
                run.tasks.append(_slice(task, label[len(task.name) + 1 : -1], Items()))
                run.claims += task_claims(task.name, scoring, run.tasks[-1].split)


def _scoring_defects(
    path: Path, record: ScoringRecord, outputs: StoredOutputs, judgments_digest: str | None
) -> Iterator[Defect]:
    if record.scoring_id != record.scoring.id:
        yield Defect(
            rule="checksum-mismatch",
            message="the stored scoring contract does not give its id: the file was edited",
            fix="restore the file; to score another way, edit conf/ and run `dvc repro`",
            location=at(path, find_line(path, '"scoring_id"')),
        )
    scored = (record.generation_id, record.outputs_digest, record.judgments_digest)
    if scored != (outputs.record.generation_id, outputs.record.outputs_digest, judgments_digest):
        yield Defect(
            rule="stale-lock",
            message="the scores were made from other outputs than those stored beside them",
            fix="run `dvc repro`, or the same `evalrepro run` again",
            location=at(path, find_line(path, '"outputs_digest"')),
        )
