"""What `dvc plots` draws for a sweep: score against training step where it goes over checkpoints, and else bars."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evalrepro.files.atomic import write_atomic
from evalrepro.files.escaping import inert
from evalrepro.files.jsonfile import pretty_json
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock, split_name
from evalrepro.runs.store.records import PLOT, SCORES
from evalrepro.runs.store.scores import read_scores

CURVE = "curve.csv"
TEMPLATE = "registry/curve.json"
_LAST_NUMBER = re.compile(r"(\d{1,15})(?=\D*\Z)")
_TRAINING = re.compile(r"step|checkpoint|ckpt|epoch|iter", re.IGNORECASE)
_MAX_SCORES = 4


def steps(members: Sequence[Lock]) -> tuple[str, dict[str, int]] | None:
    """The swept key that names a checkpoint, and the step of each of its values.

    The values differ in one number, and are folders or say that they count training: `pythia-70m` has no step.
    """
    for key in members[0].swept:
        if key != "step" and key.partition(".")[0] != "model":
            continue
        models = {each.swept.get(key, ""): each.contract.generation.model for each in members if each.contract}
        are_folders = all(model.weights and model.weights.folder for model in models.values())
        for texts in ({value: value for value in models}, {value: model.source for value, model in models.items()}):
            counted = {value: int(found[1]) for value, text in texts.items() if (found := _LAST_NUMBER.search(text))}
            forms = {_LAST_NUMBER.sub("", text) for text in texts.values()}
            names_weights = key in ("model", "model.pretrained") and are_folders
            is_training = names_weights or _TRAINING.search(f"{key} {min(forms, default='')}")
            if is_training and len(forms) == 1 and len(set(counted.values())) == len(models):
                return key, counted
    return None


def _scores(project: Project, lock: Lock) -> Iterator[tuple[str, dict[str, Any]]]:
    """A suite keeps its last scores, which are its top averages."""
    path = project.results / lock.name / SCORES
    stored = [each for each in read_scores(path) if not each[0][0].endswith("]")] if path.is_file() else []
    for (task, parser, metric), entry, _ in stored[-_MAX_SCORES:]:
        yield f"{task} {metric}" + ("" if parser == "none" else f" ({parser})"), entry


def _label(score: str, swept: Mapping[str, str]) -> str:
    rest = [f"{key}={value}" for key, value in swept.items() if key not in ("task", "parser")]
    return str(inert(" ".join([score, *rest])))


def write_sweep_plot(project: Project, members: Sequence[Lock]) -> None:
    folder, stepped = project.results / split_name(members[0].name)[0], steps(members)
    key, step_of = stepped or ("", {})
    rows = []
    for lock in members:
        others = {name: value for name, value in lock.swept.items() if name != key}
        for score, entry in _scores(project, lock):
            figures = [entry.get(name) for name in ("value", "ci_low", "ci_high")]
            if figures[0] is not None:
                rows.append([_label(score, others), *([step_of[lock.swept[key]]] if stepped else []), *figures])
    text = io.StringIO()
    header = ["score", *["step"] * bool(stepped), "value", "ci_low", "ci_high"]
    csv.writer(text, lineterminator="\n").writerows([header, *(sorted(rows, key=lambda r: r[:2]) if stepped else rows)])
    write_atomic(folder / (CURVE if stepped else PLOT), text.getvalue().encode())
    (folder / (PLOT if stepped else CURVE)).unlink(missing_ok=True)


def template() -> bytes:
    """DVC's own templates draw no intervals. It fills in the names in angle brackets."""

    def axis(field: str, title: str) -> dict[str, str]:
        return {"field": field, "type": "quantitative", "title": title}

    band = {"y": axis("ci_low", "score, with its 95% interval"), "y2": {"field": "ci_high"}, "detail": {"field": "rev"}}
    line = {
        "y": {"field": "<DVC_METRIC_Y>", "type": "quantitative"},
        "strokeDash": {"field": "rev", "type": "nominal"},
        "tooltip": [{"field": name} for name in ("score", "step", "value", "ci_low", "ci_high")],
    }
    chart = {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        "data": {"values": "<DVC_METRIC_DATA>"},
        "title": "<DVC_METRIC_TITLE>",
        "width": 480,
        "height": 300,
        "encoding": {"x": axis("<DVC_METRIC_X>", "step"), "color": {"field": "score", "type": "nominal"}},
        "layer": [
            {"mark": {"type": "area", "opacity": 0.15}, "encoding": band},
            {"mark": {"type": "line", "point": True}, "encoding": line},
        ],
    }
    return pretty_json(chart)
