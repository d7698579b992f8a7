"""The scores of groups, as averages of their tasks' claims."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from evalrepro.harnesses.lm_eval.results import ReportedScore, Results
from evalrepro.runs.kit import as_list, mapping
from evalrepro.runs.run import Claim
from evalrepro.scoring.averages import Average, Member, ScoreKey, Weighting

_MAX_EXTRA_MEMBERS = 20_000
"""Beyond the file's entries, members are doubled or missing. Groups that nest each other twice can make billions."""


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


def group_claims(results: Results, task_claims: Sequence[Claim]) -> Iterator[Claim]:
    by_key = {claim.key: claim for claim in task_claims}
    children, tasks, entries = _children(results), set(results.task_names), results.section("results")
    for name in entries:
        if name in tasks:
            continue
        leaves = list(islice(_leaves(name, children), len(entries) + _MAX_EXTRA_MEMBERS))
        copies = {copy.key: copy for copy in results.reported(name, "groups")}
        for group in results.reported(name):
            keys = [ScoreKey(leaf, *group.key[1:]) for leaf in leaves]
            # lm-eval passes over a member that lacks the metric. One that is gone from the file stays, as missing.
            keys = [key for key in keys if key in by_key or (key.task not in entries and key.task not in children)]
            members = [by_key[key] for key in keys if key in by_key]
            claim = _group_claim(results, group, keys, members)
            _check_copy(claim, copies.get(group.key, group), members)
            yield claim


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
