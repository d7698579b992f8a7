"""Points at the data rows that changed since a run was generated."""

from __future__ import annotations

from pathlib import Path

from evalrepro.contract.contract import Generation
from evalrepro.contract.task import DataSource
from evalrepro.files.digests import canonical_json, digest_of_values
from evalrepro.runs.run import Run
from evalrepro.tasks.data import read_rows

_MAX_REMEMBERED_ROWS = 20_000
_DIGITS = 4


def _row_digests(source: DataSource, root: Path) -> list[tuple[int, str]]:
    return [(row.line, digest_of_values([row.values])[-_DIGITS:]) for row in read_rows(source, root)]


def shot_rows(generation: Generation, root: Path) -> dict[str, str]:
    """For each pool of demonstrations, a few hex digits for each of its first rows. Items hold their own rows."""
    pools = {task.shots.pool.file.path: task.shots.pool for task in generation.tasks.values() if task.shots.pool}
    each = _MAX_REMEMBERED_ROWS // max(len(pools), 4)
    return {path: "".join(digest for _, digest in _row_digests(pool, root)[:each]) for path, pool in pools.items()}


def changed_rows(path: str, run: Run, remembered: dict[str, str], root: Path) -> tuple[int | None, list[str]]:
    """The first line of the data file that is not as the run had it, and the ids of the items concerned."""
    tasks = run.contract.generation.tasks if run.contract else {}
    for task in run.tasks:
        spec = tasks.get(task.name)
        if spec is None or task.is_slice:
            continue
        if spec.data.file.path == path and task.items:
            rows = read_rows(spec.data, root)
            now = {canonical_json(row.values) for row in rows}
            stored = {canonical_json(item.row): item.id for item in task.items}
            gone = [item_id for row, item_id in stored.items() if row not in now]
            new = (row.line for row in rows[: spec.limit] if canonical_json(row.values) not in stored)
            return next(new, None), gone
        if spec.shots.pool and spec.shots.pool.file.path == path:
            known = remembered.get(path, "")
            rows_now = enumerate(_row_digests(spec.shots.pool, root)[: len(known) // _DIGITS])
            return next((line for i, (line, digest) in rows_now if not known.startswith(digest, i * _DIGITS)), None), []
    return None, []
