"""Holds what a results file says of a task against the task's rows, and lists the figures that nothing checks."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from itertools import islice

from evalrepro.findings.wording import listed, quoted
from evalrepro.harnesses.lm_eval.results import Results, as_number, whole_number
from evalrepro.harnesses.lm_eval.samples import Samples
from evalrepro.runs.kit import COPY_AGAIN, mapping, record_mismatch
from evalrepro.runs.run import Claim, Defect, TaskRun
from evalrepro.scoring.items import Item

_ITEMS_READ = 200
_RUN_AGAIN = "run it again without `--cache_requests`, or put the results file beside its own samples"


def task_records(results: Results, task: TaskRun, samples: Samples) -> Iterator[Defect]:
    for problem in _counts(results, task, samples):
        yield record_mismatch(task, problem, results.locate("n-samples", task.name))
    for problem, lines in islice(samples.other_arguments.items(), 3):
        message = f"the requests of {len(lines):,} of {len(task.items):,} items {problem}"
        yield record_mismatch(task, message, lines=lines, fix=_RUN_AGAIN)
    if not samples.builder.config.may_change_docs:
        yield from _wording(task)


def _counts(results: Results, task: TaskRun, samples: Samples) -> Iterator[str]:
    """Fewer rows than the greatest count are `items-missing`."""
    stored, entry = len(task.items), mapping(results.section("results").get(task.name))
    counts = mapping(results.section("n-samples").get(task.name))
    original, effective = (whole_number(counts.get(name)) for name in ("original", "effective"))
    limit = as_number(results.section("config").get("limit"))
    # Up to 0.4.4, a share gives every task the count of the last one.
    is_reliable = not limit or limit >= 1 or results.release >= (0, 4, 5)
    if effective is not None and stored > effective and is_reliable:
        yield f"`n-samples` declares {effective:,} items, and {stored:,} are stored"
    elif limit and limit >= 1 and stored > limit:
        yield f"the limit was {limit:g}, and {stored:,} items are stored"
    elif limit and math.isfinite(limit) and original and effective and is_reliable:
        due = min(original, int(limit) if limit >= 1 else math.ceil(original * limit))
        if abs(effective - due) > (limit < 1):
            yield f"a limit of {limit:g} takes {due:,} of {original:,} items, and `n-samples` declares {effective:,}"
    if original is not None and (last := max(whole_number(id_) or 0 for id_ in task.items.ids)) >= original:
        yield f"`n-samples` declares a data set of {original:,} items, numbered from 0, and one has the id {last:,}"
    scored = {stored, *(len(column) for rows in samples.stored.values() for column in rows.scores.values())}
    for name in ("sample_len", "samples"):  # they count the scores of the task's last metric
        if (count := whole_number(entry.get(name))) is not None and count < stored and count not in scored:
            yield f"`{name}` is {count:,}, and {stored:,} items are stored"
    # A run on several GPUs pads its last requests with more repeats.
    if samples.with_more_repeats > max(stored // 2, 1) and samples.builder.config.settings:
        declared = samples.builder.config.repeats
        yield f"`repeats` is {declared}, and {samples.with_more_repeats:,} items hold more replies than that"


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _sent(item: Item) -> str:
    return _squeezed("".join(message.content for message in item.messages) or item.prompt or "")


def _wording(task: TaskRun) -> Iterator[Defect]:
    """One edited prompt fails its hash. Here the config is another than the one that made them all."""
    items = [each for each in islice(task.items, _ITEMS_READ) if each.messages or (each.prompt or "[")[0] != "["]
    description = task.setup.prompt.description or ""
    parts = {
        "doc_to_text": [item.question or "" for item in items],
        "description": [description if "{" not in description and " " in description else ""] * len(items),
        "system_instruction": [task.setup.chat.system_prompt or ""] * len(items),
    }
    for name, texts in parts.items():
        if items and not any(_squeezed(text) in _sent(item) for text, item in zip(texts, items, strict=True)):
            problem = f"no prompt holds what `{name}` gives, such as {quoted(texts[0].strip())}"
            yield record_mismatch(task, problem, task.config, fix=_RUN_AGAIN, is_doubtful=True)


def digest_defects(results: Results) -> Iterator[Defect]:
    for name in ("chat_template", "system_instruction"):
        text, recorded = results.document.get(name), results.document.get(f"{name}_sha")
        if text and recorded and hashlib.sha256(str(text).encode(errors="replace")).hexdigest() != recorded:
            message = f"`{name}` does not give its `{name}_sha`"
            yield Defect(rule="checksum-mismatch", message=message, fix=COPY_AGAIN, location=results.locate(name, ""))


def unchecked_errors(results: Results, claims: list[Claim]) -> Iterator[tuple[str, str]]:
    """The standard errors that the file holds, and no claim does."""
    checked = {claim.key for claim in claims if claim.stderr is not None}
    reported = (score for name in results.section("results") for score in results.reported(name))
    left = [str(score.key) for score in reported if score.stderr is not None and score.key not in checked]
    if left:
        yield "stderr-mismatch", f"no formula is known for the standard error of {listed(left, 3)}"
