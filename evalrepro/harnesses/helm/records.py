"""Holds what a run's spec and statistics say of its instances against the instances."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evalrepro.errors import at
from evalrepro.files.jsonfile import iter_fields, iter_records
from evalrepro.findings.wording import listed
from evalrepro.harnesses.helm.items import SENT_AS_DECLARED, STATE, STATS, Instance
from evalrepro.runs.kit import Json, mapping, record_mismatch
from evalrepro.runs.run import Defect, TaskRun

COUNTERS = ("record-mismatch", "HELM's counts of tokens, its timings and each statistic's spread are not checked")


def file_records(folder: Path, adapter: Json, task: TaskRun) -> Iterator[Defect]:
    """HELM writes the adapter's spec twice, and each statistic's mean beside its sum."""
    fields = iter_fields(folder / STATE, "request_states") if (folder / STATE).is_file() else ()
    for key, line, copy in islice(fields, 1):
        names = [name for name in mapping(copy).keys() & adapter.keys() if copy[name] != adapter[name]]
        if key == "adapter_spec" and names:
            problem = f"{STATE} has another `{listed(sorted(names))}` than the run's spec"
            yield record_mismatch(task, problem, at(folder / STATE, line))
    for line, stat in iter_records(folder / STATS):
        mean, total, count = (stat.get(name) for name in ("mean", "sum", "count"))
        if (
            count
            and all(isinstance(n, int | float) for n in (mean, total))
            and abs(mean * count - total) > 1e-6 * (1 + abs(total))
        ):
            problem = f"`{stat['name']['name']}` has the mean {mean}, but the sum {total} over {count}"
            yield record_mismatch(task, problem, at(folder / STATS, line), is_doubtful=True)
            return


def request_settings(instances: list[Instance]) -> Json:
    """Those that the adapter's spec does not hold. Requests that differ in one give all of its values."""
    names = ("top_p", "presence_penalty", "frequency_penalty")
    values = {name: sorted({each.sent[name] for each in instances if name in each.sent}) for name in names}
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}


def run_records(adapter: Json, tasks: list[TaskRun], instances: list[Instance]) -> Iterator[Defect]:
    whole = [task for task in tasks if not task.is_slice]
    for task in whole:
        if task.declared is not None and len(task.items) > task.declared:
            yield record_mismatch(task, f"`num_instances` is {task.declared:,}, and {len(task.items):,} are stored")
    if not whole:
        return
    originals = {instance.item.id for instance in instances}
    if 0 < (limit := adapter.get("max_eval_instances") or 0) < len(originals):
        yield record_mismatch(
            whole[0], f"`max_eval_instances` is {limit:,}, and {len(originals):,} instances are stored"
        )
    for name in SENT_AS_DECLARED if adapter.get("method") == "generation" else SENT_AS_DECLARED[:1]:
        if other := [
            each for each in instances if name in adapter and each.sent.get(name, adapter[name]) != adapter[name]
        ]:
            problem = (
                f"the requests of {len(other):,} of {len(instances):,} instances have `{name}` "
                f"{other[0].sent[name]!r}, where the run's spec has {adapter[name]!r}"
            )
            lines = {each.item.id: each.item.line for each in other}
            yield record_mismatch(whole[0], problem, lines=lines)
