"""Our own run folders."""

from __future__ import annotations

import re
from pathlib import Path

from evalrepro.runs.reader import Candidate, Reader, ReadOptions, read_head, register_reader
from evalrepro.runs.run import Run
from evalrepro.runs.store.records import GENERATION, ITEM_SCORES, OUTPUTS, SCORES, SCORING, SOURCE_RECORD

_NAMES = {OUTPUTS, GENERATION, SCORING, SCORES, ITEM_SCORES, SOURCE_RECORD}
_RECORD = re.compile(rb'\A\s*\{\s*"format":\s*\d+,\s*"(generation_id|scoring_id|tool)"|"outputs_digest":')
_FIRST_LINE = re.compile(rb'\{"task":.*"checksum":"[0-9a-f]{16}"\}')


def _holds_record(folder: Path) -> bool:
    records = (folder / name for name in (GENERATION, SCORING, SOURCE_RECORD))
    return any(path.is_file() and _RECORD.search(read_head(path)) for path in records)


@register_reader
class OwnReader(Reader):
    tool = "evalrepro"
    owns_folder = True

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        folder = candidate.path.parent
        if candidate.path.name not in _NAMES:
            return None
        unfinished = candidate.path.name == OUTPUTS and _FIRST_LINE.match(candidate.head)
        return folder if unfinished or _holds_record(folder) else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        from evalrepro.runs.store.imported import read_derived
        from evalrepro.runs.store.read import read_run

        trusted = [*path.resolve().parents, Path.cwd()] if options.trust_code else []
        return read_derived(path) if (path / SOURCE_RECORD).is_file() else read_run(path, trusted)
