"""The rule that holds a run's items against those of the other runs that are checked with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nsmallest

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Rule, Seen, declare
from evalrepro.findings.wording import counted, listed
from evalrepro.runs.summary import RunSummary, TaskSummary

_PROBES = 30
_SHARED = 0.8

FEWER_ITEMS = declare(
    Rule(
        "fewer-items",
        Severity.WARNING,
        """A run has fewer items than the other runs of the same items.

It is for files that do not say how many items there should be. A script that skips failed requests, or a run that was
stopped early, then scores only what is left. Runs are of the same items if they share their questions, or their ids
and references. It fires where most such runs have more.""",
        "runs",
    )
)


def short_runs(summaries: Sequence[RunSummary]) -> Iterator[tuple[RunSummary, Seen]]:
    tasks = [(run, task) for run in summaries for task in run.tasks if task.item_digests]

    @cache  # runs of the same items have the same probes
    def holding(*probes: int) -> list[tuple[RunSummary, TaskSummary]]:
        return [pair for pair in tasks if len(pair[1].item_digests.intersection(probes)) >= _SHARED * len(probes)]

    for run, task in tasks:
        siblings = [pair for pair in holding(*nsmallest(_PROBES, task.item_digests)) if pair[0] is not run]
        sizes = Counter(len(theirs.ids) for _, theirs in siblings)
        usual = max(sizes, key=lambda size: (sizes[size], size), default=0)
        if usual > len(task.ids) and sizes[usual] > sizes[len(task.ids)]:
            yield run, _shortfall(task, [pair for pair in siblings if len(pair[1].ids) == usual])


def _shortfall(task: TaskSummary, fuller: Sequence[tuple[RunSummary, TaskSummary]]) -> Seen:
    theirs, own = fuller[0][1].ids, set(task.ids)
    return Seen(
        f"{task.name}: it has {counted(len(task.ids), 'item')}, where {counted(len(fuller), 'other run')} "
        f"of the same items {'has' if len(fuller) == 1 else 'have'} {len(theirs):,}",
        "finish the run, or say beside its score how many items it covers",
        task.config,
        task.name,
        [each for each in theirs if each not in own],
        [f"with {len(theirs):,}: {listed([run.name for run, _ in fuller], 3)}"],
    )
