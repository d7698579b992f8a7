"""Recognises Inspect's logs, and puts one together as a `Run`."""

from __future__ import annotations

import re
from pathlib import Path

from evalrepro.errors import at, shown_path
from evalrepro.files.packed import ZIP_MARK
from evalrepro.harnesses.inspect.claims import LogClaims
from evalrepro.harnesses.inspect.items import task_of
from evalrepro.harnesses.inspect.log import Log, read_log
from evalrepro.harnesses.inspect.records import log_records
from evalrepro.runs.kit import mixed_models, repeat_defects
from evalrepro.runs.printed import allow_for_printing
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.run import Defect, Run

_FIELDS = b"version|status|eval|plan|results|stats|error|invalidated|config_updates|tags|metadata|samples|reductions"
_JSON_START = re.compile(rb'\s*\{\s*"(?:%b)"\s*:' % _FIELDS)
"""Unlike a log, an eval set's listing of its logs starts with a file name."""
_MEMBERS = (b"_journal/start.json", b"header.json")


@register_reader
class InspectReader(Reader):
    tool = "inspect"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        head = candidate.head
        if candidate.path.suffix == ".eval" and (not head or head.startswith(ZIP_MARK)):
            return candidate.path
        is_archive = head.startswith(ZIP_MARK) and head[30:].startswith(_MEMBERS)
        is_json = _JSON_START.match(head) and candidate.has_keys("eval", "task", "dataset")
        return candidate.path if is_archive or is_json else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        log = read_log(path)
        task = task_of(log)
        claims = LogClaims(log, task)
        allow_for_printing(claims.claims)
        packages = log.spec.get("packages") or {}
        return Run(
            name=shown_path(path),
            path=path,
            tool=self.tool,
            tool_version=log.version,
            tasks=[task, *claims.slices.values()],
            claims=claims.claims,
            files=[path],
            runtime={str(name): str(version) for name, version in packages.items()},
            defects=[
                *_unfinished(log),
                *_mixed_models(log),
                *repeat_defects(task),
                *log_records(log, task),
                *claims.defects,
            ],
            unchecked=claims.unchecked,
        )


def _mixed_models(log: Log) -> list[Defect]:
    """A sample whose solver never generated names the model as it was asked for."""
    names = {sample.served_model for sample in log.samples() if sample.served_model and sample.reply.output_tokens}
    return [mixed_models(names, at(log.path))] if len(names - {str(log.spec["model"])}) > 1 else []


def _unfinished(log: Log) -> list[Defect]:
    status = log.header.get("status", "started")
    if status == "success" and not log.header.get("invalidated"):
        return []
    problem = "some samples are marked as invalid" if status == "success" else f"the log's status is `{status}`"
    return [
        Defect(
            rule="items-missing",
            message=f"{log.spec['task']}: the run did not finish: {problem}",
            fix="finish it with `inspect eval-retry`",
            location=at(log.path),
        )
    ]
