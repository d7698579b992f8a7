"""Tells lm-eval's files by their content, and pairs each results file with its own samples."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.errors import InputError
from evalrepro.runs.discovery import read_head
from evalrepro.runs.readers.lm_eval.results import Results

_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T _]\d\d[-:_]\d\d[-:_]\d\d(?:\.\d+)?")
_SCORES = re.compile(rb'"results"\s*:\s*\{\s*"[^"]*"\s*:\s*\{')
_FILTERED_SCORE = re.compile(rb'"[^"\s,:]+,[^"\n]{1,200}"\s*:\s*[-\dNI]|"versions"\s*:\s*\{|"alias"\s*:')
_CONFIGS = re.compile(rb'"configs"\s*:\s*\{\s*"[^"]*"\s*:\s*\{')
_ROW = re.compile(rb'\s*(\{\s*"[^"]*"\s*:\s*)?(\[\s*)?\{\s*"')
_TASK_KEY = re.compile(rb'\s*\{\s*"[^"]*"\s*:\s*\[\s*\{\s*"(?:doc_id|arguments)"')
_ROW_KEYS = re.compile(rb'"filtered_resps"\s*:|"doc_id"\s*:\s*\d+,\s*"doc"\s*:\s*\{')


def is_results(head: bytes) -> bool:
    if not head.lstrip().startswith(b"{") or b'"config_general"' in head or is_samples(head[:200]):
        return False
    if _SCORES.search(head):
        return bool(_FILTERED_SCORE.search(head))
    return bool(_CONFIGS.search(head)) and b'"doc_to_text"' in head  # with sorted keys, `results` comes late


def is_samples(head: bytes) -> bool:
    return bool(_ROW.match(head) and _ROW_KEYS.search(head))


def holds_many_tasks(path: Path) -> bool:
    """Whether it is one object with a list of rows for each task, as the Python interface returns them."""
    return bool(_TASK_KEY.match(_head(path)))


def _head(path: Path) -> bytes:
    try:
        return read_head(path)
    except InputError:
        return b""


def _stamp(path: Path) -> str | None:
    stamps = _STAMP.findall(path.name)
    return re.sub(r"\D", "", stamps[-1]) if stamps else None


def _siblings(path: Path) -> list[Path]:
    files = (file for file in path.parent.iterdir() if ".json" in file.name.lower() and file.name[0] != ".")
    return sorted(file for file in files if file != path)


def bare_name(path: Path) -> str:
    """A samples file's name without its prefix, time and ending: as lm-eval writes it, the task."""
    return _STAMP.split(re.sub(r"(?i)\.jsonl?(\.\w+)?$", "", path.name))[0].rstrip("_- ").removeprefix("samples_")


def _task_named(path: Path, tasks: Collection[str]) -> str | None:
    """Up to 0.4.2 the name starts with the model's arguments. A name that says nothing fits a run of one task."""
    name = bare_name(path)
    if name in tasks:
        return name
    if fitting := [task for task in tasks if name.endswith(f"_{task}") or name == f"{task}_samples"]:
        return max(fitting, key=len)
    return next(iter(tasks)) if len(tasks) == 1 and name == "samples" else None


def _has_old_name(samples: Path, results: Results) -> bool:
    arguments = results.section("config").get("model_args")
    return isinstance(arguments, str) and samples.name.startswith(re.sub("[/=]", "__", arguments) + "_")


def results_of(samples: Path) -> Path | None:
    """The results file of the same time; failing that the only one that has the task and no other time."""
    if times := _STAMP.findall(samples.name):
        usual = samples.with_name(f"results_{times[-1]}.json")
        if usual.is_file():
            return usual
    stamp = _stamp(samples)
    files = [file for file in _siblings(samples) if file.suffix.lower() == ".json" and file.is_file()]
    files = [file for file in files if (not stamp or _stamp(file) in (stamp, None)) and is_results(_head(file))]
    if same_time := [file for file in files if stamp and _stamp(file)]:
        return same_time[0]
    fitting = []
    for file in files:
        try:
            results = Results.read(file)
        except InputError:
            continue
        if _task_named(samples, results.task_names) or holds_many_tasks(samples):
            fitting.append(results)
    if len(fitting) > 1:
        fitting = [results for results in fitting if _has_old_name(samples, results)]
    return fitting[0].path if len(fitting) == 1 else None


@dataclass
class SampleFiles:
    by_task: dict[str, list[Path]] = field(default_factory=dict)
    of_many_tasks: list[Path] = field(default_factory=list)
    of_other_runs: dict[str, Path] = field(default_factory=dict)
    """For each task, a file that has its name but cannot be this run's."""


def samples_of(results: Results) -> SampleFiles:
    found, stamp, tasks = SampleFiles(), _stamp(results.path), set(results.task_names)
    siblings = _siblings(results.path)
    own = [file for file in siblings if stamp and _stamp(file) == stamp]
    for file in own:
        _take(found, file, tasks)
    if found.of_many_tasks:
        return found
    wanted = tasks - set(found.by_task)
    for file in sorted(set(siblings) - set(own)) if wanted else ():
        task = _task_named(file, tasks)
        if task and task not in wanted:
            continue
        may_be_ours = not (stamp and _stamp(file)) and file.is_file() and is_samples(_head(file))
        if may_be_ours and results_of(file) == results.path:
            _take(found, file, tasks)
        elif task and is_samples(_head(file)):
            found.of_other_runs[task] = file
    return found


def _take(found: SampleFiles, file: Path, tasks: Collection[str]) -> None:
    if not file.is_file() or is_results(_head(file)):
        return
    if holds_many_tasks(file):
        found.of_many_tasks.append(file)
    elif task := _task_named(file, tasks):
        found.by_task.setdefault(task, []).append(file)
