"""What is wrong with a task's rows, as findings."""

from __future__ import annotations

import math
from collections.abc import Iterator

from evalrepro.errors import at
from evalrepro.harnesses.lm_eval.results import ReportedScore, Results, as_number, whole_number
from evalrepro.harnesses.lm_eval.rows import task_hash
from evalrepro.harnesses.lm_eval.samples import FilterRows, Samples
from evalrepro.runs.kit import COPY_AGAIN
from evalrepro.runs.run import Defect

_FAULTS = {
    "doc": ("checksum-mismatch", "the document does not give its `doc_hash`"),
    "prompt": ("checksum-mismatch", "the prompt does not give its `prompt_hash`"),
    "target": ("checksum-mismatch", "the target does not give its `target_hash`"),
    "disagreeing": ("checksum-mismatch", "the rows of two filters hold different documents, prompts or outputs"),
    "underived": ("score-mismatch", "the target is not what `doc_to_target` gives for the document"),
    "likelihoods": ("score-mismatch", "the log-likelihoods in `resps` are not those in `filtered_resps`"),
    "filtered": ("score-mismatch", "the raw output does not give the answer in `filtered_resps`"),
    "programs": ("scores-unrelated", "the raw output does not give the program in `filtered_resps`, as the others do"),
    "duplicated": ("items-duplicated", "the same document has a second row under one filter"),
}


def hash_matches(samples: Samples, recorded: str) -> bool:
    """With the rows in the file's order or, since sorting them does no harm, in lm-eval's usual one."""
    hashes, ids = samples.item_hashes, samples.items.ids
    if task_hash(hashes[position] for position in samples.row_order) == recorded:
        return True
    usual = sorted(range(len(ids)), key=lambda position: (len(ids[position]), ids[position]))
    return task_hash(hashes[position] for _ in samples.stored for position in usual) == recorded


def hashes_docs_another_way(samples: Samples) -> bool:
    """No document gives its hash, while the prompts and targets do: the work of a fork, or of the task's own code."""
    every_doc = len(samples.faults.get("doc", ())) == len(samples.items)
    others_hold = len(samples.items) > 1 and samples.faults.keys().isdisjoint({"prompt", "target", "underived"})
    return every_doc and (others_hold or samples.builder.config.may_change_docs)


def find_defects(samples: Samples, declared: int | None, recorded_hash: str | None) -> Iterator[Defect]:
    config, count = samples.builder.config, len(samples.items)
    task = config.name

    def defect(rule: str, message: str, lines: dict[str, int | None], fix: str = COPY_AGAIN) -> Defect:
        place = at(samples.path, next(iter(lines.values()), None))
        return Defect(rule=rule, message=f"{task}: {message}", fix=fix, location=place, task=task, items=tuple(lines))

    is_recipe = hashes_docs_another_way(samples)
    for fault, lines in samples.faults.items():
        if fault == "doc" and (config.changes_docs or is_recipe):
            continue
        if fault == "underived" and not is_recipe and lines.keys() <= samples.faults.get("doc", {}).keys():
            continue  # the edited document is a finding of its own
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


_LEAST_STDERR = 1e-6


def _count_from_stderr(score: ReportedScore, stored: FilterRows) -> int:
    """For right and wrong answers whose rows do not give the standard error: the count that does. Otherwise 0."""
    marks = list(map(as_number, stored.scores.get(score.key.metric, {}).values()))
    share, stderr = score.value or 0, score.stderr or 0
    if not (marks and set(marks) <= {0, 1} and 0 < share < 1 and _LEAST_STDERR < stderr < 1):
        return 0
    own_share = marks.count(1) / len(marks)
    if len(marks) > 1 and math.isclose(own_share * (1 - own_share) / (len(marks) - 1), stderr**2):
        return 0
    count = share * (1 - share) / stderr**2 + 1
    return round(count) if all(abs(n - round(n)) < 1e-7 for n in (count, count * share)) else 0


def declared_count(results: Results, logged: int | None, samples: Samples, recorded_hash: str | None) -> int | None:
    count = len(samples.items)
    by_ids = max((whole_number(item) or 0 for item in samples.items.ids), default=0) + 1
    if logged is None:  # documents are numbered from 0, so a gap shows lost rows; an error bar shows a lost end
        scores = results.reported(samples.builder.config.name)
        by_errors = [
            _count_from_stderr(score, samples.stored.get(str(score.key.parser), FilterRows())) for score in scores
        ]
        implied = max([by_ids, *by_errors])
        return implied if implied > count and results.document else None
    # With `--samples`, releases before 0.4.12 log the size of the whole data set. The task hash shows what was run.
    was_chosen = count < min(by_ids, logged) and results.release < (0, 4, 12)
    return count if was_chosen and recorded_hash and hash_matches(samples, recorded_hash) else logged


def loss_would_not_show(results: Results, samples: Samples) -> str | None:
    """For a log that counts no items. Lost rows move a mean, unless every item has the same score."""
    count, limit = len(samples.items), as_number(results.section("config").get("limit"))
    columns = (scores.values() for stored in samples.stored.values() for scores in stored.scores.values())
    if count == limit or not results.document or any(len(set(map(str, column))) > 1 for column in columns):
        return None
    held = f"the limit was {limit:g} and {count:,} are stored" if limit and limit >= 1 else f"{count:,} are stored"
    return f"the log does not count its items ({held}), and as all have one score, a loss would not show"
