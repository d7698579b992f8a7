"""Tells lm-eval's files by their content, and pairs each results file with its own samples."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from evalrepro.errors import InputError
from evalrepro.files.jsonfile import iter_records
from evalrepro.harnesses.lm_eval.config import TaskConfig
from evalrepro.harnesses.lm_eval.results import Results
from evalrepro.harnesses.lm_eval.rows import read_row, recorded_hashes, task_hash
from evalrepro.runs.kit import mapping
from evalrepro.runs.reader import read_head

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
    files = (file for file in path.parent.iterdir() if file != path and file.name[0] != "." and file.is_file())
    return sorted(f for f in files if ".json" in f.name.lower() or is_results(head := _head(f)) or is_samples(head))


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


@lru_cache(maxsize=1024)
def _hash_of_rows(path: Path, modified: int) -> str | None:
    try:
        return task_hash(recorded_hashes(mapping(row)) for _, row in iter_records(path))
    except InputError:
        return None


def _task_of(samples: Path, results: Results) -> str | None:
    """By the file's name. Under a name that says nothing, by the task hash, or failing that by the prompt."""
    tasks = results.task_names
    if (named := _task_named(samples, tasks)) or not is_samples(_head(samples)):
        return named
    if recorded := results.section("task_hashes"):
        digest = _hash_of_rows(samples.resolve(), samples.stat().st_mtime_ns)
        fitting = [task for task in tasks if digest and recorded.get(task) == digest]
        return fitting[0] if len(fitting) == 1 else None
    names_another_task = samples.name.startswith("samples_") or "__" in samples.name
    is_alone = not names_another_task and not any(is_samples(_head(file)) for file in _siblings(samples))
    return tasks[0] if len(tasks) == 1 and is_alone and _follows_template(samples, results, tasks[0]) else None


def _follows_template(samples: Path, results: Results, task: str) -> bool:
    """Whether the first prompt holds what the task's `doc_to_text` gives for its document."""
    try:
        line, record = next(iter_records(samples), (None, None))
        row = read_row(record, samples, line)
    except InputError:
        return False
    question = TaskConfig(task, results.section("configs").get(task)).text(row.doc or {})
    return isinstance(question, str) and question.strip() in (row.context or "")


def _has_old_name(samples: Path, results: Results) -> bool:
    arguments = results.section("config").get("model_args")
    return isinstance(arguments, str) and samples.name.startswith(re.sub("[/=]", "__", arguments) + "_")


def results_of(samples: Path) -> Path | None:
    """The results file as lm-eval names it, or else one that was renamed, or one in the folder above."""
    names = [f"results_{time}.json" for time in _STAMP.findall(samples.name)[-1:]]
    beside = next(filter(Path.is_file, (samples.with_name(name) for name in names)), None)
    above = filter(Path.is_file, (samples.parent.parent / name for name in names))
    return beside or _renamed_results(samples) or next(above, None)


def _renamed_results(samples: Path) -> Path | None:
    """The one of the same time; failing that the only one that has the task and no other time."""
    stamp = _stamp(samples)
    files = [file for file in _siblings(samples) if file.suffix.lower() != ".jsonl"]
    files = [file for file in files if (not stamp or _stamp(file) in (stamp, None)) and is_results(_head(file))]
    files = [file for file in files if file.suffix.lower() == ".json"] or files  # rather than a backup
    if same_time := [file for file in files if stamp and _stamp(file)]:
        return same_time[0]
    fitting = []
    for file in files:
        try:
            results = Results.read(file)
        except InputError:
            continue
        if holds_many_tasks(samples) or _task_of(samples, results):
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
    unpaired: list[Path] = field(default_factory=list)
    """Samples that could be this run's, and are known to belong to no results file."""


def samples_of(results: Results) -> SampleFiles:
    found, stamp, tasks = SampleFiles(), _stamp(results.path), set(results.task_names)
    siblings = _siblings(results.path)
    own = [file for file in siblings if stamp and _stamp(file) == stamp]
    for file in own:
        _assign(found, file, results)
    if found.of_many_tasks:
        return found
    wanted = tasks - set(found.by_task)
    for file in [*sorted(set(siblings) - set(own)), *_in_subfolders(results.path)] if wanted else ():
        task = _task_named(file, tasks)
        if task and task not in wanted:
            continue
        may_be_ours = (not stamp or _stamp(file) in (stamp, None)) and is_samples(_head(file))
        owner = results_of(file) if may_be_ours else None
        if owner == results.path:
            _assign(found, file, results)
        elif task and is_samples(_head(file)):
            found.of_other_runs[task] = file
        elif may_be_ours and owner is None:
            found.unpaired.append(file)
    return found


def _in_subfolders(results: Path) -> list[Path]:
    times = _STAMP.findall(results.name)
    return sorted(results.parent.glob(f"*/samples_*_{times[-1]}.jsonl")) if times else []


def _assign(found: SampleFiles, file: Path, results: Results) -> None:
    if is_results(_head(file)):
        return
    if holds_many_tasks(file):
        found.of_many_tasks.append(file)
    elif task := _task_of(file, results):
        found.by_task.setdefault(task, []).append(file)
