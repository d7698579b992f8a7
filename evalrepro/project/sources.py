"""Experiments that are another tool's logs, registered where they lie."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalrepro.contract.spec import Difference, identity
from evalrepro.errors import InputError
from evalrepro.files.digests import canonical_json, digest_of_text_file, digest_of_values
from evalrepro.files.stored import FORMAT
from evalrepro.findings.wording import listed
from evalrepro.project.git import repository_root
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, Lock, SourceRun, member_names
from evalrepro.runs.reader import find_runs, unknown_format
from evalrepro.runs.run import Run, RunRef
from evalrepro.runs.store.scores import finite

_MAX_SETTING = 200


def source_of(project: Project, entry: Entry) -> RunRef:
    """Only what lies in the repository can be compared with a base."""
    text = (entry.experiment.source or "").replace("\\", "/")
    place, _, selector = (text, "", "") if (project.root / text).exists() else text.partition("#")
    path = Path(os.path.normpath(project.root / place))
    if not path.is_relative_to(repository_root(project.root) or project.root):
        fix = "move the logs into it, or copy them in with `evalrepro import`"
        raise InputError(f"`{text}` lies outside the repository", entry.locate("source"), fix)
    return RunRef(path, selector or None)


def _runs(source: RunRef) -> Iterator[Run]:
    found = find_runs(source.path)
    if not found:
        raise unknown_format(source.path)
    for each in found:
        if isinstance(each, InputError):
            raise each
        each = replace(each, selector=source.selector)
        yield from each.read_all()


def _relative(path: Path, project: Project) -> str:
    return Path(os.path.relpath(path, project.root)).as_posix()


def _setup(run: Run) -> dict[str, str]:
    """By `TASK.FIELD`; a field that all tasks share stands once. Long values are kept as digests."""
    values: dict[str, dict[str, str]] = {}
    tasks = [task for task in run.tasks if not task.is_slice]
    for task in tasks:
        for field, value in (task.setup.fields() | {"data.items": task.declared or len(task.items)}).items():
            if value is not None:
                text = value if isinstance(value, str) else canonical_json(value).decode()
                label = task.name + (f"[{task.split}]" if task.split else "")
                brief = text if len(text) <= _MAX_SETTING else digest_of_values([text])[:23]
                values.setdefault(field, {})[label] = brief
    setup: dict[str, str] = {}
    for field, by_task in sorted(values.items()):
        is_shared = len(by_task) == len(tasks) and len(set(by_task.values())) == 1
        setup |= {field if is_shared else f"{task}: {field}": text for task, text in by_task.items()}
    return setup


def _described(run: Run, project: Project) -> SourceRun:
    names = (task.setup.model.name for task in run.tasks)
    return SourceRun(
        path=_relative(run.path, project),
        selector=run.selector,
        model=next(filter(None, names), None) or run.selector,
        tasks=tuple(sorted({task.name for task in run.tasks})),
        files={_relative(file, project): digest_of_text_file(file) for file in sorted(run.files or [run.path])},
        setup=_setup(run),
        scores={str(claim.key): value for claim in run.claims if (value := finite(claim.value)) is not None},
    )


def _newest(runs: list[SourceRun]) -> dict[tuple[object, ...], SourceRun]:
    """A tool that is run again writes beside its earlier logs, under a name that starts or ends with the time."""
    ordered = sorted(runs, key=lambda run: ("".join(filter(str.isdigit, Path(run.path).name)), run.path))
    return {(run.model or run.path, run.selector, run.tasks): run for run in ordered}


def lock_source(project: Project, entry: Entry, old: Lock | None, absent: set[str]) -> Lock:
    """The lock of the logs as they are now. Where they are not pulled, the old one stands."""
    source, version = source_of(project, entry), entry.experiment.version
    if not source.path.exists():
        was = old.runs if old and old.source == entry.experiment.source else {}
        if not (old and was):
            fix = "give a path from the project's root, or run `dvc pull` if DVC holds it"
            raise InputError(f"`{entry.experiment.source}` does not exist", entry.locate("source"), fix)
        absent.add(_relative(source.path, project))
        runs, superseded = was, old.superseded
    else:
        found = [_described(run, project) for run in _runs(source)]
        kept = sorted(_newest(found).values(), key=lambda run: (run.model or "", run.tasks, run.path))
        runs = dict(zip(_names(entry.name, kept), kept, strict=True))
        superseded = tuple(run.path for run in found if run not in kept)
    files_id = identity([[run.selector, sorted(run.files.values())] for run in runs.values()])
    return Lock(
        format=FORMAT,
        name=entry.name,
        version=version,
        generation_id=files_id,
        scoring_id=files_id,
        source=entry.experiment.source,
        runs=runs,
        superseded=superseded,
    )


def _names(name: str, runs: list[SourceRun]) -> list[str]:
    if len(runs) == 1:
        return [name]
    fields = [{"model": run.model or "", "task": listed(run.tasks, 2), "run": run.selector or run.path} for run in runs]
    keys = [key for key in ("model", "task") if len({each[key] for each in fields}) > 1]
    if len({tuple(each[key] for key in keys) for each in fields}) < len(runs):
        keys.append("run")
    return [f"{name}/{member}" for member in member_names([{key: each[key] for key in keys} for each in fields])]


def source_differences(old: SourceRun, new: SourceRun) -> list[Difference]:
    """A field that only one of the two locks holds may be one that an earlier evalrepro did not read."""
    changed = [
        Difference(key, text, new.setup[key]) for key, text in old.setup.items() if new.setup.get(key, text) != text
    ]
    return changed + ([Difference("tasks", list(old.tasks), list(new.tasks))] if old.tasks != new.tasks else [])
