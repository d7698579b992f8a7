"""What is wrong with a task's rows, as findings."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.errors import at
from evalrepro.runs.readers.lm_eval.digests import task_hash
from evalrepro.runs.readers.lm_eval.results import COPY_AGAIN
from evalrepro.runs.readers.lm_eval.samples import Samples
from evalrepro.runs.run import Defect

_FAULTS = {
    "doc": ("checksum-mismatch", "the document does not give its `doc_hash`"),
    "prompt": ("checksum-mismatch", "the prompt does not give its `prompt_hash`"),
    "target": ("checksum-mismatch", "the target does not give its `target_hash`"),
    "disagreeing": ("checksum-mismatch", "the rows of two filters hold different documents, prompts or outputs"),
    "underived": ("score-mismatch", "the target is not what `doc_to_target` gives for the document"),
    "likelihoods": ("score-mismatch", "the log-likelihoods in `resps` are not those in `filtered_resps`"),
    "filtered": ("score-mismatch", "the raw output does not give the answer in `filtered_resps`"),
    "duplicated": ("items-duplicated", "the same document has a second row under one filter"),
}


def hash_matches(samples: Samples, recorded: str) -> bool:
    """With the rows in the file's order or, since sorting them does no harm, in lm-eval's usual one."""
    hashes, ids = samples.item_hashes, samples.items.ids
    if task_hash(hashes[position] for position in samples.row_order) == recorded:
        return True
    usual = sorted(range(len(ids)), key=lambda position: (len(ids[position]), ids[position]))
    return task_hash(hashes[position] for _ in samples.stored for position in usual) == recorded


def find_defects(samples: Samples, declared: int | None, recorded_hash: str | None) -> Iterator[Defect]:
    config, count = samples.builder.config, len(samples.items)
    task = config.name

    def defect(rule: str, message: str, lines: dict[str, int | None], fix: str = COPY_AGAIN) -> Defect:
        place = at(samples.path, next(iter(lines.values()), None))
        return Defect(rule=rule, message=f"{task}: {message}", fix=fix, location=place, task=task, items=tuple(lines))

    for fault, lines in samples.faults.items():
        if fault == "doc" and (config.changes_docs or (config.may_change_docs and len(lines) == count)):
            continue  # the task's own code changed the documents after they were hashed
        if fault == "underived" and len(lines) == count:
            continue  # this release, or fork, renders the template another way
        rule, problem = _FAULTS[fault]
        yield defect(rule, f"in {len(lines):,} of {count:,} items, {problem}", lines)
    if count < (declared or 0):
        return  # that is a finding of its own, and it explains the rest
    short = {name: stored for name, stored in samples.stored.items() if len(stored.answers) < count}
    if config.is_class:
        short = {name: stored for name, stored in short.items() if stored.answers}
    for name, stored in short.items():
        lacking = [item for position, item in enumerate(samples.items.ids) if position not in stored.answers]
        problem = f"the filter `{name}` has rows for only {len(stored.answers):,} of {count:,} items"
        yield defect("items-missing", problem, dict.fromkeys(lacking), "get the complete file")
    if recorded_hash and not short and any(samples.item_hashes) and not hash_matches(samples, recorded_hash):
        problem = "the rows' hashes do not give the task hash in the results file, so these are not the scored rows"
        yield defect("checksum-mismatch", problem, {}, "put the results file beside its own, unedited samples")
