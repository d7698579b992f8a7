"""Puts a results file and its samples together as a `Run`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.jsonfile import iter_records, read_json
from evalrepro.runs.discovery import read_head
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.readers.lm_eval import layout
from evalrepro.runs.readers.lm_eval.groups import group_claims
from evalrepro.runs.readers.lm_eval.results import COPY_AGAIN, Results, mapping
from evalrepro.runs.readers.lm_eval.setups import runtime
from evalrepro.runs.readers.lm_eval.task import Source, add_task
from evalrepro.runs.run import Run
from evalrepro.runs.spool import Spool


@register_reader
class LmEvalReader(Reader):
    tool = "lm-eval"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        if layout.is_results(candidate.head):
            return candidate.path
        if layout.is_samples(candidate.head):
            return layout.results_of(candidate.path) or candidate.path
        return None

    def read(self, path: Path, options: ReadOptions) -> Run:
        head = read_head(path)
        if layout.is_results(head) or not layout.is_samples(head):
            results = Results.read(path)
            sources = _sources(results)
        else:  # samples alone: they claim nothing, but can be scored anew
            results = Results(path, {})
            many = layout.holds_many_tasks(path)
            sources = dict(_by_task(path, read_json(path)) if many else {layout.bare_name(path): _file(path)})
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
    found = layout.samples_of(results)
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
        else:
            sources[task] = "no samples file lies beside the results: run lm-eval with `--log_samples`"
    return sources
