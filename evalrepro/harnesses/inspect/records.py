"""Holds what a log's header says of its samples against the samples."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.findings.wording import listed
from evalrepro.harnesses.inspect.log import Log, Sample
from evalrepro.runs.kit import mapping, record_mismatch
from evalrepro.runs.run import Defect, TaskRun

_PLAIN_SOLVERS = {
    "generate",
    "system_message",
    "user_message",
    "prompt_template",
    "chain_of_thought",
    "multiple_choice",
}
"""They send the log's settings, and store what the model wrote. Any other may vote, or set a temperature."""


def log_records(log: Log, task: TaskRun) -> Iterator[Defect]:
    samples = list(log.samples())
    if not samples:
        return
    for problem in (*_upper_bounds(log, samples), *_totals(log, samples)):
        yield record_mismatch(task, problem)
    ids = set(map(str, mapping(log.spec.get("dataset")).get("sample_ids") or ()))
    if ids == {str(n + 1) for n in range(len(log.items))} and not any(s.item.id.isdecimal() for s in samples):
        ids = set()  # the R package vitals lists positions
    is_plain = all(str(step["solver"]).removeprefix("inspect_ai/") in _PLAIN_SOLVERS for step in log.steps)
    for problem, found in (
        ("are not among the log's `sample_ids`", [s for s in samples if ids and s.item.id not in ids]),
        (
            "store an output that is no turn of their `messages`",
            [s for s in samples if is_plain and s.departs_from_turns],
        ),
    ):
        if found:
            yield record_mismatch(task, f"{len(found):,} of {len(samples):,} samples {problem}", lines=_lines(found))
    yield from _graders(log, task, samples)
    yield from _arguments(log, task, samples, is_plain)


def _lines(samples: list[Sample]) -> dict[str, int | None]:
    return {sample.item.id: sample.item.line for sample in samples}


def _upper_bounds(log: Log, samples: list[Sample]) -> Iterator[str]:
    """Fewer samples than `sample_ids` or `total_samples` have are `items-missing`."""
    config = mapping(log.spec.get("config"))
    limit = config.get("limit")
    taken = limit[1] - limit[0] if isinstance(limit, list) and len(limit) == 2 else limit
    for name, count, stored in (
        ("epochs", config.get("epochs", 1), max(sample.epoch for sample in samples)),
        ("limit", None if config.get("sample_id") else taken, len(log.items)),
        ("dataset.samples", mapping(log.spec.get("dataset")).get("samples"), len(log.items)),
        ("total_samples", log.results.get("total_samples"), len(samples)),
    ):
        if isinstance(count, int) and 0 < count < stored:
            yield f"`{name}` allows for {count:,}, and the samples show {stored:,}"


def _totals(log: Log, samples: list[Sample]) -> Iterator[str]:
    """Releases differ in how they count a sample that failed or has no score, so such a log gives only bounds."""
    if log.results.get("total_samples") != len(samples) or log.header.get("status") != "success":
        return
    completed = log.results.get("completed_samples") or len(samples)
    is_clean = all(sample.scores and not sample.had_error for sample in samples)
    if completed > len(samples) or (is_clean and completed < len(samples)):
        yield f"`completed_samples` is {completed:,}, and {len(samples):,} samples are stored"
    for entry in log.totals():
        counted = [entry.get(name) for name in ("scored_samples", "unscored_samples")]
        if all(isinstance(count, int) for count in counted):
            total, due = sum(map(int, filter(None, counted))), (len(samples), len(log.items))
            if total > len(samples) or (
                is_clean and total not in due and all(entry["name"] in s.scores for s in samples)
            ):
                yield f"`{entry['name']}` counts {total:,} samples, and {len(samples):,} are stored"


def _graders(log: Log, task: TaskRun, samples: list[Sample]) -> Iterator[Defect]:
    named = {total["name"]: mapping(total.get("params")).get("model") for total in log.totals()}
    for name in sorted({name for sample in samples for name in sample.scores}):
        by_grader: dict[str, list[Sample]] = {}
        for sample in samples:
            if grader := sample.scores.get(name, {}).get("grader"):
                by_grader.setdefault(str(grader), []).append(sample)
        declared = named.get(name)
        if len(by_grader) > 1 and not isinstance(declared, list):
            problem = f"`{name}` was graded by several models: {listed(sorted(by_grader))}"
            yield record_mismatch(task, problem, lines=_lines(min(by_grader.values(), key=len)), fix="grade it again")
        elif by_grader and isinstance(declared, str) and not _may_serve(declared, served := next(iter(by_grader))):
            problem = f"`{name}` names the grader {declared}, and the verdicts come from {served}"
            yield record_mismatch(task, problem, fix="report the grader that answered", is_doubtful=True)


def _may_serve(asked: str, served: str) -> bool:
    """A provider answers an alias with a snapshot's name."""
    asked, served = (name.lower().rpartition("/")[2].removesuffix("-latest") for name in (asked, served))
    return asked in served or served in asked


def _arguments(log: Log, task: TaskRun, samples: list[Sample], is_plain: bool) -> Iterator[Defect]:
    declared = mapping(log.spec.get("model_generate_config")) | mapping(mapping(log.header.get("plan")).get("config"))
    for name in ("temperature", "top_p", "top_k", "max_tokens", "seed", "reasoning_effort"):
        wanted = declared.get(name)
        if other := [s for s in samples if wanted is not None and s.sent.get(name) not in (None, wanted)]:
            problem = (
                f"the requests of {len(other):,} of {len(samples):,} samples have `{name}` {other[0].sent[name]}, "
                f"where the log declares {wanted}"
            )
            is_certain = is_plain and not any(name in str(step.get("params")) for step in log.steps)
            fix = "report the setting that the requests had"
            yield record_mismatch(task, problem, lines=_lines(other), fix=fix, is_doubtful=not is_certain)
