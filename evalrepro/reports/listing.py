"""The registry at a glance, from locks and stored scores alone."""

from __future__ import annotations

from typing import Any

from evalrepro.checks.wording import listed, number
from evalrepro.contract.contract import short_id
from evalrepro.project.layout import Project
from evalrepro.project.registry import entry_paths, read_entry, read_lock
from evalrepro.reports.style import columns
from evalrepro.runs.store.claims import read_scores
from evalrepro.runs.store.records import SCORES

_MAX_SCORES = 3


def describe_registry(project: Project) -> list[dict[str, Any]]:
    described = []
    for name, path in entry_paths(project).items():
        experiment, lock, scores = (
            read_entry(path).experiment,
            read_lock(project, name),
            project.results / name / SCORES,
        )
        generation = lock.contract.generation if lock and lock.contract else None
        described.append(
            {
                "name": name,
                "version": experiment.version,
                "why": experiment.why,
                "imported": experiment.imported,
                "model": generation.model.name if generation else None,
                "tasks": list(generation.tasks) if generation else [],
                "shots": sorted({task.shots.count for task in generation.tasks.values()}) if generation else [],
                "generation_id": lock.generation_id if lock else None,
                "scoring_id": lock.scoring_id if lock else None,
                "scores": [
                    {"task": task, "parser": parser, "metric": metric, "value": entry.get("value")}
                    for (task, parser, metric), entry, _ in (read_scores(scores) if scores.is_file() else ())
                ],
            }
        )
    return described


def _scores(experiment: dict[str, Any]) -> str:
    scores = experiment["scores"]
    several_tasks = len({score["task"] for score in scores}) > 1
    shown = [
        " ".join(part for part in (several_tasks and score["task"], score["metric"], number(score["value"])) if part)
        + ("" if score["parser"] == "none" else f" ({score['parser']})")
        for score in scores[-_MAX_SCORES:]
    ]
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
    return columns([["name", "version", "model", "tasks", "shots", "generation", "stored scores"], *rows])
