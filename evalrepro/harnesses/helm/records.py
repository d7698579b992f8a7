"""Holds what a run's spec and statistics say of its instances against the instances."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.harnesses.helm.items import SENT_AS_DECLARED, Instance
from evalrepro.runs.kit import Json, record_mismatch
from evalrepro.runs.run import Defect, TaskRun

COUNTERS = ("record-mismatch", "HELM's counts of tokens, its timings and each statistic's spread are not checked")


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
