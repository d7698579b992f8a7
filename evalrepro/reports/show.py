"""One run, or one item, as a JSON document and as terminal lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from evalrepro.contract.contract import short_id
from evalrepro.contract.spec import plain
from evalrepro.errors import InputError, at, suggest
from evalrepro.findings.report import Score
from evalrepro.findings.wording import counted, listed, number, quoted
from evalrepro.models.library import retrievals
from evalrepro.project.layout import Project
from evalrepro.project.registry import SourceRun, entry_paths, read_entry, read_lock, split_name
from evalrepro.project.seeds import spread_lines
from evalrepro.reports.style import Style, columns, visible
from evalrepro.reports.terminal import most_telling
from evalrepro.rules.softprompts import other_formats
from evalrepro.runs.recompute import recompute
from evalrepro.runs.run import Run, TaskRun
from evalrepro.runs.store.records import SCORES
from evalrepro.runs.store.scores import read_scores
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.scorer import score_items

_MAX_SCORES = 3


def describe_registry(project: Project) -> list[dict[str, Any]]:
    from evalrepro.project.members import members_of  # it brings Hydra in

    described: list[dict[str, Any]] = []
    tree = project.config_tree()
    for member in (each for path in entry_paths(project).values() for each in members_of(read_entry(path), tree)):
        name, experiment = member.name, member.experiment
        lock, scores = read_lock(project, name), project.results / name / SCORES
        generation = lock.contract.generation if lock and lock.contract else None
        stored = list(read_scores(scores)) if scores.is_file() else []
        failed = {task: entry["errored"] for (task, _, _), entry, _ in stored if entry.get("errored")}
        described.append(
            {
                "name": name,
                "version": experiment.version,
                "why": experiment.why,
                "imported": experiment.imported,
                "source": experiment.source,
                "swept": member.swept,
                "model": generation.model.name if generation else None,
                "tasks": list(generation.tasks) if generation else [],
                "shots": sorted({task.shots.count for task in generation.tasks.values()}) if generation else [],
                "generation_id": lock.generation_id if lock else None,
                "scoring_id": lock.scoring_id if lock else None,
                "scores": [
                    # An average counts no failures of its own.
                    {"task": task, "parser": parser, "metric": metric}
                    | {"value": None if entry.get("errored", bool(failed)) else entry.get("value")}
                    for (task, parser, metric), entry, _ in stored
                ],
                "errored": sum(count for task, count in failed.items() if not task.endswith("]")),
            }
        )
        if lock and lock.runs:
            entry = described.pop()
            described += [entry | _of_source(name, run) for name, run in lock.runs.items()]
    return described


def _of_source(name: str, run: SourceRun) -> dict[str, Any]:
    shots = {text for key, text in run.setup.items() if key.endswith("shots.count")}
    scores = [{"task": "", "parser": "none", "metric": key, "value": value} for key, value in run.scores.items()]
    return {
        "name": name,
        "model": run.model or "?",
        "tasks": list(run.tasks),
        "shots": sorted(map(int, shots)),
        "scores": scores,
    }


def _scores(experiment: dict[str, Any]) -> str:
    scores = experiment["scores"]
    several_tasks = len({score["task"] for score in scores}) > 1
    shown = [
        " ".join(part for part in (several_tasks and score["task"], score["metric"], number(score["value"])) if part)
        + ("" if score["parser"] == "none" else f" ({score['parser']})")
        for score in scores[-_MAX_SCORES:]
    ]
    shown += [f"requests failed for {counted(experiment['errored'], 'item')}"] if experiment["errored"] else []
    return ", ".join(["..."] * (len(scores) > _MAX_SCORES) + shown) or "no results"


def listing_lines(experiments: list[dict[str, Any]]) -> list[str]:
    if not experiments:
        return ["no experiment is registered; declare one in registry/experiments/"]
    rows = [
        [
            each["name"],
            str(each["version"]),
            "(imported)" if each["imported"] else each["model"] or "(not locked)",
            listed(each["tasks"], 2),
            ",".join(map(str, each["shots"])),
            short_id(each["generation_id"] or ""),
            _scores(each),
        ]
        for each in experiments
    ]
    members = [
        (
            {"experiment": split_name(each["name"])[0], **each["swept"]},
            {ScoreKey(score["task"], score["metric"], score["parser"]): score["value"] for score in each["scores"]},
        )
        for each in experiments
    ]
    header = ["name", "version", "model", "tasks", "shots", "generation", "stored scores"]
    return [*columns([header, *rows]), *(visible(line.removeprefix("experiment=")) for line in spread_lines(members))]


_MAX_TASKS = 12


def retrieval_lines(notes: Mapping[str, Any]) -> Iterator[str]:
    found = retrievals(notes)
    for task, retrieval in list(found.items())[:_MAX_TASKS]:
        mixed = len(retrieval.chosen) > 1
        prompt = " + ".join(f"{one.weight:.2f} {one.source}" if mixed else one.source for one in retrieval.chosen)
        yield f"{task}: soft prompt {prompt}, from the queries {listed(retrieval.queries)}"
        if retrieval.fallback:
            yield f"  ranked by frequency, as {retrieval.fallback}"
        if differing := other_formats([retrieval]):
            yield f"  {differing}"
    if len(found) > _MAX_TASKS:
        yield f"and {len(found) - _MAX_TASKS:,} more tasks; `evalrepro show RUN --format json` has them all"


def _counts(score: Score) -> str:
    if score.n is None:
        return score.reason or ""
    outcomes = {"unparsed": score.unparsed, "errored": score.errored}
    return ", ".join([f"n={score.n}", *(f"{count} {name}" for name, count in outcomes.items() if count)])


def summary_lines(heading: str, scores: Sequence[Score], style: Style) -> list[str]:
    shown = list(scores) if style.verbose else most_telling(scores)
    rows = [
        [
            score.task + (f" [{score.split}]" if score.split else ""),
            score.metric + (f" ({score.label})" if score.label else ""),
            number(score.recomputed),
            "" if score.ci_low is None else f"({number(score.ci_low)} to {number(score.ci_high)})",
            _counts(score),
            score.signature or "",
        ]
        for score in shown
    ]
    more = [f"and {len(scores) - len(shown):,} more scores"] if len(shown) < len(scores) else []
    return [style.paint(heading, "bold"), *(f"  {line}" for line in [*columns(rows, right={2}), *more])]


Shown = tuple[dict[str, Any], list[str]]

_MAX_SETUPS = 3


def _tasks(run: Run, name: str | None) -> list[TaskRun]:
    tasks = [task for task in run.tasks if not task.is_slice and name in (None, task.name)]
    if name and not tasks:
        raise InputError(f"the run has no task `{name}`", at(run.path), suggest(name, {t.name for t in run.tasks}))
    return tasks


def _known(task: TaskRun) -> dict[str, Any]:
    return {name: value for name, value in task.setup.fields().items() if value is not None}


def show_run(run: Run, task_name: str | None, style: Style) -> Shown:
    tasks = _tasks(run, task_name)
    scored = recompute(replace(run, claims=[c for c in run.claims if task_name in (None, c.key.task)]))
    scores = [scored.score(result) for result in scored.results]
    ids = {"generation_id": run.contract.generation.id, "scoring_id": run.contract.scoring.id} if run.contract else {}
    about: dict[str, str | None] = {"run": run.name, "tool": run.tool, "tool_version": run.tool_version, **ids}
    document = about | {
        "contract": plain(run.contract),
        "runtime": run.runtime,
        "notes": run.notes,
        "tasks": [{"name": t.name, "split": t.split, "items": len(t.items), "setup": _known(t)} for t in tasks],
        "scores": scores,
    }
    lines = columns([[name, str(value)] for name, value in (about | run.runtime).items() if value is not None])
    for task in tasks[:_MAX_SETUPS]:
        rows = [[name, quoted(v, 100) if isinstance(v, str) else str(v)] for name, v in _known(task).items()]
        heading = f"{task.name}: {task.absent or counted(len(task.items), 'item')}"
        lines += ["", style.paint(heading, "bold"), *(f"  {line}" for line in columns(rows))]
        lines += [f"  {visible(line)}" for line in retrieval_lines({task.name: run.notes.get(task.name, {})})]
    if len(tasks) > _MAX_SETUPS:
        lines += ["", f"and {len(tasks) - _MAX_SETUPS:,} more tasks; --task NAME shows one"]
    return _builtins(document), [*lines, "", *summary_lines("recomputed scores", scores, style)]


def _builtins(document: dict[str, Any]) -> dict[str, Any]:
    converted: dict[str, Any] = msgspec.to_builtins(document)
    return converted


def _find_item(run: Run, task_name: str | None, item_id: str) -> tuple[TaskRun, Item]:
    tasks = _tasks(run, task_name)
    holding = [task for task in tasks if item_id in task.items.ids]
    if len({task.name for task in holding}) > 1:
        fix = f"choose one with --task: {listed([task.name for task in holding])}"
        raise InputError(f"several tasks have an item `{item_id}`", at(run.path), fix)
    if not holding:
        ids = [each for task in tasks[:1] for each in task.items.ids]
        hint = f"use an id such as {listed(ids)}" if ids else next((t.absent for t in tasks if t.absent), None)
        raise InputError(f"the run has no item `{item_id}`", at(run.path), hint)
    return holding[0], holding[0].items[holding[0].items.ids.index(item_id)]


def _block(title: str, text: str | None, style: Style) -> list[str]:
    return [] if text is None else [style.paint(title, "bold"), *(f"  | {visible(line)}" for line in text.split("\n"))]


def _reply_lines(item: Item, reply: Reply, title: str, style: Style) -> list[str]:
    ending = f" (finish reason: {reply.finish_reason})" if reply.finish_reason else ""
    lines = _block(title + ending, reply.uncut or reply.text, style) + _block("error", reply.error, style)
    if reply.logprobs:
        options = item.choices or item.continuations
        rows = [
            ["*" if index in item.gold else "", number(logprob), quoted(options[index]) if index < len(options) else ""]
            for index, logprob in enumerate(reply.logprobs)
        ]
        lines += [style.paint("log-likelihoods (* is right)", "bold"), *(f"  {row}" for row in columns(rows, {1}))]
    lines += _block("baseline", reply.baseline, style)
    for judgment in reply.judgments:
        order = {True: ", this answer first", False: ", this answer second", None: ""}[judgment.target_first]
        lines += _block(f"judge{order}", str(judgment.logprobs) if judgment.text is None else judgment.text, style)
    return lines


def show_item(run: Run, task_name: str | None, item_id: str, style: Style) -> Shown:
    task, item = _find_item(run, task_name, item_id)
    claims = [claim for claim in run.claims if (claim.key.task, claim.key.split) == (task.name, task.split)]
    methods = {claim.key: claim.method for claim in claims if claim.method}
    scores = [
        {"parser": key.parser, "metric": key.metric, "answers": tally.answers[0], "value": tally.values[0]}
        for key, tally in zip(methods, score_items([item], list(methods.values())), strict=True)
    ]
    lines = [style.paint(f"{task.name} item {item.id} ({task.locate(item.line)})", "bold")]
    lines += [visible(f"demonstrations: {', '.join(item.shots)}")] if item.shots else []
    if item.dropped_shots or item.truncated_tokens:
        lines.append(f"to fit: {item.dropped_shots} demonstrations dropped, {item.truncated_tokens} tokens cut")
    lines += _block("prompt", item.prompt, style)
    for repeat, reply in enumerate(item.replies):
        lines += _reply_lines(item, reply, f"output {repeat}" if len(item.replies) > 1 else "output", style)
    lines += [line for target in item.targets for line in _block("target", target, style)]
    rows = [[f"{s['metric']} ({s['parser']})", str(s["value"]), _answers(s["answers"], item)] for s in scores]
    lines += [style.paint("scores", "bold"), *(f"  {row}" for row in columns(rows))] if rows else []
    return _builtins({"run": run.name, "task": task.name, "item": item, "scores": scores}), lines


def _answers(answers: Any, item: Item) -> str:
    if all(reply.text is None for reply in item.replies):
        return ""
    return ", ".join("no answer" if answer is None else quoted(answer, 60) for answer in answers)
