"""The scores of groups, as averages of their tasks' claims."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from evalrepro.harnesses.lm_eval.results import ReportedScore, Results, whole_number
from evalrepro.runs.kit import COPY_AGAIN, as_list, mapping
from evalrepro.runs.run import Claim, Defect
from evalrepro.scoring.averages import Average, Member, ScoreKey, Weighting

_MAX_EXTRA_MEMBERS = 20_000
"""Beyond the file's entries, members are doubled or missing. Groups that nest each other twice can make billions."""


_SHIPPED = re.compile(r"(?:[a-z]?mmlu|bbh|leaderboard|(?:minerva|hendrycks)_math|agieval|ceval|blimp|xnli)(?![a-z])")
"""Groups that come with lm-eval, all of which take a mean."""


def _children(results: Results) -> dict[str, list[str]]:
    if "group_subtasks" in results.document:
        logged = results.section("group_subtasks").items()
        return {name: list(map(str, members)) for name, members in logged if isinstance(members, list)}
    return _children_by_indent(results) or _children_by_config(results)


def _children_by_indent(results: Results) -> dict[str, list[str]]:
    """Before 0.4.2, only the indentation of the aliases shows what is nested in what."""
    children: dict[str, list[str]] = {}
    above: list[tuple[int, str]] = []
    for name, entry in results.section("results").items():
        alias = str(entry.get("alias", ""))
        depth = len(alias) - len(alias.lstrip(" ")) if alias.lstrip(" ").startswith("- ") else 0
        above = [(level, parent) for level, parent in above if level < depth]
        if above:
            children.setdefault(above[-1][1], []).append(name)
        above.append((depth, name))
    return children


def _children_by_config(results: Results) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    for task in results.task_names:
        groups = mapping(results.section("configs").get(task)).get("group") or []
        for group in as_list(groups):
            children.setdefault(str(group), []).append(task)
    return children


def _leaves(name: str, children: Mapping[str, list[str]], above: frozenset[str] = frozenset()) -> Iterator[str]:
    for child in children.get(name, ()):
        if not children.get(child):
            yield child
        elif child not in above:
            yield from _leaves(child, children, above | {name, child})


def _is_close(a: float | None, b: float | None) -> bool:
    return a is not None and b is not None and math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-12)


def _stderrs(members: Sequence[Claim], sizes: Sequence[int]) -> tuple[float | None, float | None]:
    """lm-eval's pooled standard error, and the one that 0.4.13 gives an unweighted group."""
    variances = [member.stderr * member.stderr for member in members if member.stderr is not None]
    if len(variances) < len(members) or not all(sizes) or sum(sizes) <= len(sizes):
        return None, None
    pooled = sum((size - 1) * size * variance for size, variance in zip(sizes, variances, strict=True))
    return math.sqrt(max(pooled, 0) / (sum(sizes) - len(sizes)) / sum(sizes)), math.sqrt(sum(variances)) / len(sizes)


def _known_weighting(results: Results, group: ReportedScore, members: Sequence[Claim]) -> Weighting | None:
    """From the error bar, where its formula tells, so that the score does not vouch for itself."""
    sizes = [member.n or 0 for member in members]
    pooled, unweighted = _stderrs(members, sizes)
    if not _is_close(pooled, unweighted):
        if _is_close(group.stderr, unweighted):
            return "equal"
        if _is_close(group.stderr, pooled) and results.release >= (0, 4, 13) and "dev" not in str(results.version):
            return "size"
    return "size" if results.release == (0, 4, 2) or len(set(sizes)) == 1 else None


def _means(members: Sequence[Claim], sizes: Sequence[int]) -> tuple[float, float]:
    """Of the members' claims: the plain mean, and the one weighted by size."""
    values = [math.nan if member.value is None else member.value for member in members]
    weighted = sum(value * size for value, size in zip(values, sizes, strict=True))
    return sum(values) / len(values), weighted / (sum(sizes) or math.nan)


def _check_copy(claim: Claim, copy: ReportedScore, members: Sequence[Claim]) -> None:
    """`groups` repeats each group's score. Where `results` has the right one, an edited copy is what is checked."""
    if claim.average and not _is_close(copy.value, claim.value):
        plain, by_size = _means(members, [member.n or 0 for member in members])
        if _is_close(claim.value, plain if claim.average.weighting == "equal" else by_size):
            claim.value, claim.location = math.nan if copy.value is None else copy.value, copy.location
    if claim.stderr is not None and _is_close(claim.stderr, claim.recomputed_stderr) and copy.stderr is not None:
        claim.stderr = copy.stderr


def _may_be_custom(results: Results, group: ReportedScore, members: Sequence[Claim]) -> bool:
    """From 0.4.4 a group may name a function, which is not logged. 0.4.13 takes the mean all the same."""
    values = [member.value for member in members if member.value is not None and math.isfinite(member.value)]
    if len(values) < 2 or group.value is None or not math.isfinite(group.value) or _SHIPPED.match(group.key.task):
        return False
    if any(abs(group.value - mean) <= 1e-4 for mean in _means(members, [member.n or 0 for member in members])):
        return False
    usual = [min(values), max(values), sum(values), statistics.median(values), max(values) - min(values)]
    usual += [statistics.geometric_mean(values), statistics.harmonic_mean(values)] if min(values) > 0 else []
    return (0, 4, 4) <= results.release < (0, 4, 13) or any(_is_close(group.value, value) for value in usual)


def group_claims(results: Results, task_claims: Sequence[Claim]) -> Iterator[Claim]:
    by_key = {claim.key: claim for claim in task_claims}
    children, tasks, entries = _children(results), set(results.task_names), results.section("results")
    for name in entries | results.section("groups"):
        if name in tasks:
            continue
        leaves = list(islice(_leaves(name, children), len(entries) + _MAX_EXTRA_MEMBERS))
        copies = {copy.key: copy for copy in results.reported(name, "groups")}
        for group in (copies | {group.key: group for group in results.reported(name)}).values():
            keys = [ScoreKey(leaf, *group.key[1:]) for leaf in leaves]
            # lm-eval passes over a member that lacks the metric. One that is gone from the file stays, as missing.
            keys = [key for key in keys if key in by_key or (key.task not in entries and key.task not in children)]
            members, copy = [by_key[key] for key in keys if key in by_key], copies.get(group.key, group)
            is_whole = len(members) == len(set(keys)) == len(keys) and copy.value == group.value
            if is_whole and _may_be_custom(results, group, members):
                reason = "it is no mean of its members: a custom aggregation, which lm-eval does not log, or an edit"
                yield Claim(key=group.key, value=group.value, location=group.location, reason=reason)
                continue
            claim = _group_claim(results, group, keys, members)
            _check_copy(claim, copy, members)
            yield claim


def group_counts(results: Results) -> Iterator[Defect]:
    """From 0.4.13, a group counts the items of its leaves, in all and for each score."""
    children, entries = _children(results), results.section("results")
    for section in ("results", "groups"):
        for name, entry in results.section(section).items():
            if not children.get(name) or "sample_count" not in mapping(entry):
                continue
            leaves = [mapping(entries.get(leaf)) for leaf in islice(_leaves(name, children), _MAX_EXTRA_MEMBERS)]
            for label, count in {"sample_len": entry.get("sample_len"), **mapping(entry["sample_count"])}.items():
                total = sum(whole_number(leaf.get("sample_len")) or 0 for leaf in leaves if label in leaf)
                if all(leaves) and whole_number(count) not in (None, total):
                    message = f"{name}: the group counts {count} items for `{label}`, and its members {total:,}"
                    place = results.locate(section, name)
                    yield Defect(rule="record-mismatch", message=message, fix=COPY_AGAIN, location=place, task=name)
                    return


def _skips_items(member: Claim) -> bool:
    return member.method is None and None in (member.stored or ())


def _group_claim(results: Results, group: ReportedScore, keys: list[ScoreKey], members: list[Claim]) -> Claim:
    claim = Claim(key=group.key, value=math.nan if group.value is None else group.value, location=group.location)
    if not members:
        claim.reason = "the file names no member of the group that has this score"
        return claim
    sizes = [member.n or 0 for member in members]
    plain, by_size = _means(members, sizes)
    weighting = _known_weighting(results, group, members)
    if weighting is None and _is_close(group.value, plain) and not _is_close(group.value, by_size):
        weighting = "equal"
        claim.guess = "it is the plain mean of its members, and the log does not show that lm-eval took that mean"
    weighting = weighting or "size"  # lm-eval's default
    if weighting == "size" and any(map(_skips_items, members)) and len(members) > 1:
        claim.reason = "a member does not score all of its items, so the weights that lm-eval used are not known"
        return claim
    claim.average = Average(tuple(Member(*key) for key in keys), weighting)
    pooled, unweighted = _stderrs(members, sizes)
    if pooled is not None and results.release >= (0, 4, 2):  # earlier releases have a formula that lm-eval withdrew
        claim.stderr = group.stderr
        claim.recomputed_stderr = unweighted if weighting == "equal" and not _is_close(group.stderr, pooled) else pooled
    return claim
