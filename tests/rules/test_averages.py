import pytest

from evalrepro.errors import Location
from evalrepro.scoring.metric import Family
from evalrepro.scoring.traits import traits_by_name
from tests.support.runs import average, bare_claim, build_run, check, claim, findings, is_clean, item, skip_reason, task

MIXED, SCALE, SHOTS = "mixed-metric-average", "scale-mismatch", "shot-count-drift"


def half_right(name, **setup):
    return task([item(1, "a cat", "a cat"), item(2, "dog", "a cat")], name, **setup)


def named_run(*scores, **fields):
    claims = [bare_claim(f"t{n}", metric, value) for n, (metric, value) in enumerate(scores)]
    return build_run(claims=[*claims, average("all", claims, **fields)])


@pytest.mark.parametrize(
    ("names", "family", "higher_is_better"),
    [
        ("acc acc_norm Accuracy exact_match quasi_exact_match EM pass@1 bleu_acc", Family.SHARE_CORRECT, True),
        ("prompt_level_strict_acc prefix_exact_match", Family.SHARE_CORRECT, True),
        ("ROUGE-L rougeL rouge1 rougeLsum bleu bleu_4 chrf++ f1 f1_score rouge2_max", Family.TEXT_OVERLAP, True),
        ("ter wer", Family.TEXT_OVERLAP, False),
        ("perplexity word_perplexity bits_per_byte", Family.LIKELIHOOD, False),
        ("win_rate length_controlled_winrate", Family.PREFERENCE, True),
        ("rouge1_diff bleu_diff mcc score average access filter acc_stderr", None, None),
    ],
)
def test_metric_names(names, family, higher_is_better):
    for name in names.split():
        traits = traits_by_name(name)
        assert (name, traits.family, traits.higher_is_better) == (name, family, higher_is_better)


def test_a_nested_average_gives_the_mean_of_each_family():
    tasks = [half_right(name) for name in "abc"]
    a, b, c = claim(tasks[0]), claim(tasks[1], "normalized_match"), claim(tasks[2], "rouge_l")
    inner = average("inner", [a, b])
    [finding] = findings(build_run(*tasks, claims=[a, b, c, inner, average("outer", [inner, c])]), MIXED)
    assert (finding.task, finding.location) == ("outer", Location("scores.json", 9))
    assert finding.evidence == [
        "share correct: mean 0.5000 over 2 scores (a exact_match, b normalized_match)",
        "text overlap: mean 0.5000 over 1 score (c rouge_l)",
    ]


def test_custom_metrics_are_placed_by_name_or_not_checked():
    assert findings(named_run(("acc", 0.5), ("rougeL", 0.3)), MIXED)
    assert is_clean(named_run(("acc", 0.5), ("acc_norm", 0.3), ("exact_match", 0.1)), MIXED)
    assert is_clean(named_run(("vibes", 0.5), ("vibes", 0.3)), MIXED)
    assert "vibes" in skip_reason(named_run(("acc", 0.5), ("vibes", 0.3)), MIXED)


def test_a_contracts_waiver_sets_the_finding_apart():
    report = check(named_run(("acc", 0.5), ("rougeL", 0.3), waiver="as published"))
    assert [(waived.finding.rule, waived.reason) for waived in report.waived] == [(MIXED, "as published")]
    assert not report.findings


def test_fractions_must_not_meet_percentages():
    tasks = [half_right(name) for name in "ab"]

    def run(*scales):
        claims = [claim(each, scale=scale) for each, scale in zip(tasks, scales, strict=True)]
        return build_run(*tasks, claims=[*claims, average("all", claims)])

    assert "fractions with percentages" in findings(run(1, 100), SCALE)[0].message
    assert is_clean(run(100, 100), SCALE)


def test_a_custom_share_above_one_is_a_percentage_and_a_low_one_may_be():
    known = half_right("a")
    claims = [claim(known), bare_claim("b", "exact", 61.0)]
    assert findings(build_run(known, claims=[*claims, average("all", claims)]), SCALE)
    assert is_clean(named_run(("bleu", 31.0), ("bleu", 0.8)), SCALE)


def test_directions_must_agree():
    assert "lower-is-better" in findings(named_run(("bleu", 30.0), ("ter", 50.0)), SCALE)[0].message
    assert is_clean(named_run(("wer", 30.0), ("ter", 50.0)), SCALE)


def test_a_missing_member_is_named():
    a, b = bare_claim("a", "acc", 0.5), bare_claim("b", "acc", 0.25)
    [finding] = findings(build_run(claims=[a, average("all", [a, b])]), "benchmark-missing")
    assert finding.evidence == ["missing: b acc"]
    assert is_clean(build_run(claims=[a, b, average("all", [a, b])]), "benchmark-missing")


def test_a_member_counted_twice():
    a = bare_claim("a", "acc", 0.5)
    [finding] = findings(build_run(claims=[a, average("all", [a, a])]), "items-duplicated")
    assert "counts a acc more than once" in finding.message


def shots_run(counts, defined=None):
    tasks = [half_right(f"t{n}", shots__count=count) for n, count in enumerate(counts)]
    claims = list(map(claim, tasks))
    inner = average("inner", claims, shots=defined)
    return build_run(*tasks, claims=[*claims, inner, average("outer", [inner])])


def test_members_with_other_shot_counts_fire_once():
    [finding] = findings(shots_run([5, 32, 5]), SHOTS)
    assert finding.task == "inner"
    assert finding.evidence == ["5-shot: t0 exact_match, t2 exact_match", "32-shot: t1 exact_match"]
    assert is_clean(shots_run([5, 5]), SHOTS)


def test_a_definition_may_give_each_count_and_must_then_be_kept():
    assert is_clean(shots_run([0, 10], defined=[0, 10]), SHOTS)
    [finding] = findings(shots_run([0, 3], defined=[0, 10]), SHOTS)
    assert finding.evidence == ["t1 exact_match: 3-shot, but defined as 10-shot"]


def test_an_unknown_shot_count_is_not_checked():
    assert skip_reason(shots_run([5, None]), SHOTS)
