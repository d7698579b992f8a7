"""Rules about what an average takes in."""

from __future__ import annotations

from collections.abc import Iterator

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import listed
from evalrepro.rules.figures import Figure, family_means, figure_of, scale_conflicts
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.averages import Member

MIXED_FIX = "report one average for each family, or waive the rule with the reason for which the protocol mixes them"
SCALE_FIX = "bring the members to one scale and direction, or average them apart"


def _averages(scored: ScoredRun) -> Iterator[Result]:
    return (result for result in scored.results if result.claim.average)


def _members(result: Result) -> Iterator[tuple[Member, Result | None]]:
    assert result.claim.average
    return zip(result.claim.average.members, result.members, strict=True)


def _figures(result: Result) -> list[Figure]:
    return [figure_of(leaf) for leaf in result.leaves()]


def _unknown_metrics(result: Result) -> Iterator[Skipped]:
    """Scores that all bear one name are of one kind, even if it is not known which."""
    leaves = list(result.leaves())
    if len({leaf.claim.key.metric for leaf in leaves}) > 1:
        unknown = {leaf.claim.key.metric for leaf in leaves if figure_of(leaf).traits.family is None}
        if unknown:
            yield Skipped(f"it is not known what {listed(sorted(unknown))} measures")


@rule("mixed-metric-average", Severity.ERROR)
def mixed_metric_average(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """One mean spans metric families.

    The families are share correct (`acc`, `acc_norm`, exact or prefix match), text overlap (ROUGE, BLEU, F1),
    likelihood and preference. A point of ROUGE is not a point of accuracy, so such a mean measures nothing, and it
    moves with the mix of tasks. Averages of averages are followed down to the tasks, and the finding gives the plain
    mean for each family. A metric that is custom code is placed by its name, if that is a well-known one.
    """
    for result in _averages(scored):
        claim = result.claim
        if means := family_means(_figures(result)):
            message = f"{claim.key}: the average spans {len(means)} metric families"
            yield Seen(message, MIXED_FIX, claim.location, claim.key.task, evidence=means, waiver=claim.waiver)
        else:
            yield from _unknown_metrics(result)


@rule("scale-mismatch", Severity.ERROR)
def scale_mismatch(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """Fractions meet percentages, or lower-is-better meets higher-is-better.

    In the mean of an accuracy of 0.6 and a ROUGE of 30, the accuracy all but vanishes. A share that custom code gave
    counts as a percentage if it is above 1; below 1 its scale is unknown.
    """
    for result in _averages(scored):
        claim = result.claim
        conflicts = scale_conflicts(_figures(result))
        for conflict, evidence in conflicts:
            message = f"{claim.key}: the average mixes {conflict}"
            yield Seen(message, SCALE_FIX, claim.location, claim.key.task, evidence=evidence)
        if not conflicts:
            yield from _unknown_metrics(result)


@rule("benchmark-missing", Severity.ERROR)
def benchmark_missing(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """An average lacks a member that its definition names.

    A mean over the members that are left is another figure under the same name, and leaving out a hard benchmark
    raises it.
    """
    for result in _averages(scored):
        claim = result.claim
        if missing := [str(member.key) for member, found in _members(result) if found is None]:
            yield Seen(
                f"{claim.key}: the run has no score for {len(missing):,} of the {len(result.members):,} members",
                "run the missing benchmarks, or define an average without them under another name",
                claim.location,
                claim.key.task,
                evidence=[f"missing: {listed(missing)}"],
            )


def _open_shot_counts(result: Result) -> set[int]:
    """The shot counts behind a score, less those that an average's definition gives."""
    if result.claim.average is None:
        count = result.task.setup.shots.count if result.task else None
        return set() if count is None else {count}
    members = (found for member, found in _members(result) if found and member.shots is None)
    return set().union(*map(_open_shot_counts, members))


@rule("shot-count-drift", Severity.ERROR)
def shot_count_drift(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """Shot counts differ: between two runs, between a cell and its caption, or among an average's members.

    An average is exempt where its definition gives each member's count, as the Eval Gauntlet's does. Between two
    runs, demonstrations that were dropped to fit count too.
    """
    for result in _averages(scored):
        by_count: dict[int, list[str]] = {}
        off_definition = []
        for member, found in _members(result):
            counts = _open_shot_counts(found) if found else set()
            if found and not found.claim.average and not counts:
                yield Skipped("the shot count of a member of an average is not recorded")
            if len(counts) != 1:  # an inner average that is mixed has a finding of its own
                continue
            [count] = counts
            if member.shots is None:
                by_count.setdefault(count, []).append(str(member.key))
            elif count != member.shots:
                off_definition.append(f"{member.key}: {count}-shot, but defined as {member.shots}-shot")
        claim = result.claim
        if off_definition:
            message = f"{claim.key}: members were run with other shot counts than the average's definition gives"
            yield Seen(message, "run them as defined", claim.location, claim.key.task, evidence=off_definition[:5])
        if len(by_count) > 1:
            yield Seen(
                f"{claim.key}: the average mixes members run with {' and '.join(map(str, sorted(by_count)))} shots",
                "run every member with one shot count, or give each member's count in the average's definition",
                claim.location,
                claim.key.task,
                evidence=[f"{count}-shot: {listed(names, 3)}" for count, names in sorted(by_count.items())],
            )
