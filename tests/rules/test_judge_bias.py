from evalrepro.runs.setup import JudgeSetup
from evalrepro.scoring.items import Judgment
from tests.support.runs import bare_claim, build_run, findings, is_clean, item, skip_reason, task

ORDER, LENGTH = "judge-order-bias", "judge-length-bias"
WIN, LOSS, FLIP, HALF_TIE = "AB", "BA", "AA", "AC"


def pair(id_, marks, answer="same"):
    """`marks` holds the judge's mark with the judged answer first, and then with it second."""
    judgments = tuple(Judgment(f"[[{mark}]]", target_first=not swapped) for swapped, mark in enumerate(marks))
    return item(id_, answer, (), reply={"baseline": "base", "judgments": judgments})


def judged(pairs):
    items = [pair(n, *each) for n, each in enumerate(pairs)]
    return build_run(task(items, judge=JudgeSetup()), metric="win_rate", parser="verdict_marks")


def test_one_order_only():
    [finding] = findings(judged([("A",), ("B",)]), ORDER)
    assert "2 of 2 items were judged in one order only" in finding.message


def test_flips_name_the_favoured_position():
    [finding] = findings(judged([(FLIP,)] * 2 + [("BB",)] + [(WIN,)] * 7), ORDER)
    assert finding.items == ["0", "1", "2"]
    assert finding.evidence[1] == "2 favour the first position, 1 the second"
    assert is_clean(judged([(FLIP,)] + [(HALF_TIE,)] * 5 + [(WIN,)] * 5), ORDER)


def test_the_longer_answer_winning():
    long, short = "a longer answer", "a"
    biased = [(WIN, long)] * 12 + [(LOSS, short)] * 6 + [(WIN, short)] * 2
    [finding] = findings(judged(biased), LENGTH)
    assert "wins 18 of 20 decided pairs" in finding.message
    assert finding.evidence[2] == "the model wins 2 of 8 where its answer is the shorter"
    assert is_clean(judged([(WIN, long)] * 12 + [(WIN, short)] * 8), LENGTH)
    assert is_clean(judged([(WIN, long)] * 3), LENGTH)


def test_a_missing_verdict_is_an_extraction_failure():
    [finding] = findings(judged([("XB",), (WIN,)]), "extraction-failure-rate")
    assert "no verdict could be parsed for 1 of 2 items" in finding.message


def test_without_judgments_the_rules_are_not_checked_and_without_a_judge_they_are_silent():
    run = build_run(task([item(1, "a", ())], judge=JudgeSetup()), claims=[bare_claim("sums", "win_rate", 0.5)])
    for rule in (ORDER, LENGTH):
        assert skip_reason(run, rule)
        assert is_clean(build_run(task([item(1, "a", "a")])), rule)
