import pytest

from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.parsers.extract import Regex, WholeReply
from evalrepro.scoring.tools.lm_eval import Pipeline, Step
from tests.support.runs import bare_claim, build_run, claim, findings, is_clean, item, skip_reason, task

UNPARSED, SENSITIVE, GOLD = "extraction-failure-rate", "parser-sensitive", "gold-fails-own-parser"
REJECTED, SPURIOUS, REASONING = "equivalent-answer-rejected", "spurious-match", "reasoning-scored"


def marked(unmarked, count=100):
    return task([item(n, "It is 4" if n < unmarked else "#### 4", "#### 4") for n in range(count)])


def one(output, target, parser="flexible", metric="exact_match"):
    return build_run(task([item(1, output, target)]), parser=parser, metric=metric)


def test_unparsed_outputs_fire_from_the_threshold():
    [finding] = findings(build_run(marked(5), parser="strict"), UNPARSED)
    assert "for 5 of 100 items" in finding.message
    assert finding.evidence == ['item 0: "It is 4"']
    assert is_clean(build_run(marked(4), parser="strict"), UNPARSED)


def test_failed_requests_are_not_extraction_failures():
    failed = task([item(1, None, "4", reply={"error": "timeout"})])
    assert not findings(build_run(failed, parser="strict"), UNPARSED)


@pytest.mark.parametrize("rule", [UNPARSED, GOLD, REJECTED, SPURIOUS, REASONING])
def test_custom_scorers_are_not_checked(rule):
    run = build_run(task([item(1, "<think>4</think>", "4")]), claims=[bare_claim("sums", "score", 1.0)])
    assert skip_reason(run, rule) == "the scorer is custom code"


@pytest.mark.parametrize("parsers", [["strict", "flexible"], ["strict"], ["flexible"]], ids=str)
def test_strict_and_flexible_are_compared_whichever_is_claimed(parsers):
    def run(unmarked):
        sums = marked(unmarked)
        return build_run(sums, claims=[claim(sums, parser=parser) for parser in parsers])

    [finding] = findings(run(3), SENSITIVE)
    assert "score 0.9700 under strict and 1.0000 under flexible" in finding.message
    assert finding.evidence == ['item 0: "It is 4"; strict reads nothing; flexible reads "4"']
    assert finding.items == ["0", "1", "2"]
    assert is_clean(run(2), SENSITIVE)


def test_a_vote_is_not_compared_with_a_single_reply():
    number = Step("regex", regex_pattern=r"(\d+)")
    sums = task([item(1, ["5", "4", "4"], "4")], decoding__repeats=3)
    first, vote = (Pipeline(steps=(number, Step(last))) for last in ("take_first", "majority_vote"))
    claims = [claim(sums, parser=p, key=ScoreKey("sums", "em", name)) for name, p in (("1", first), ("3", vote))]
    assert [each.value for each in claims] == [0, 1]
    assert is_clean(build_run(sums, claims=claims), SENSITIVE)


def test_strict_is_not_held_against_outputs_that_never_use_its_marker():
    assert is_clean(build_run(marked(100), parser="flexible"), SENSITIVE)


def test_a_reference_that_its_parser_misreads():
    [finding] = findings(one("1", "3/4"), GOLD)
    assert finding.evidence == ['item 1: "3/4" is read as "4", not "3/4"']
    assert is_clean(one("1", "So 1,200.\n#### 1,200", "strict"), GOLD)


def test_the_delimiter_counts_where_the_model_writes_it():
    def run(output, chat=False):
        return build_run(task([item(1, output, "Oslo")], prompt__target_delimiter=" ", chat__used=chat))

    [finding] = findings(run(" Oslo"), GOLD)
    assert "parser=trim" in finding.fix
    assert is_clean(run("Oslo"), GOLD)
    assert is_clean(run(" Oslo", chat=True), GOLD)


def test_bare_references_fire_only_if_the_demonstrations_are_bare_too():
    def run(prompt, shots=1):
        return build_run(task([item(1, "#### 4", "4", prompt=prompt)], shots__count=shots), parser="strict")

    assert findings(run("1+1: 2\n\n2+2:"), GOLD)
    for unknown in (run("1+1: #### 2\n\n2+2:"), run("2+2:", shots=0)):
        assert not findings(unknown, GOLD)
        assert "bare answers" in skip_reason(unknown, GOLD)


@pytest.mark.parametrize(
    ("output", "target", "parser"),
    [
        ("#### 18.00", "So.\n#### 18", "strict"),
        ("It costs $18.50.", "18.5", "flexible"),
        ("So −7", "-7", "flexible"),
        ("Total: 12 500", "12500", "flexible"),
        ("Each gets 3/4", "0.75", "flexible"),
        (" Oslo", "Oslo", "none"),
        ("cafe\u0301", "caf\u00e9", "none"),
    ],
)
def test_equal_answers_marked_wrong(output, target, parser):
    assert findings(one(output, target, parser), REJECTED)[0].items == ["1"]


@pytest.mark.parametrize(
    ("output", "parser"), [("18.01", "flexible"), ("18", "flexible"), ("18 or 19", "flexible"), ("not 18", "none")]
)
def test_unequal_or_accepted_answers_are_not_rejected_equals(output, parser):
    assert is_clean(one(output, "18", parser), REJECTED)


@pytest.mark.parametrize(
    ("output", "target", "parser"),
    [
        ("So −7", "7", "flexible"),
        ("Each gets 3/4", "4", "flexible"),
        ("Left over: 20-8", "-8", "flexible"),
        ("It is 180", "18", Regex(regex_pattern=r"is (\d+).")),
        ("-3.5", "35", WholeReply(ignore_punctuation=True)),
    ],
)
def test_unequal_answers_marked_right(output, target, parser):
    assert findings(one(output, target, parser), SPURIOUS)[0].items == ["1"]


@pytest.mark.parametrize("output", ["So $1,800.", "3 * 600 = <<3*600=1800>>1800", "**1800** m", "- 1800"])
def test_true_matches_are_not_spurious(output):
    assert is_clean(one(output, "1800"), SPURIOUS)


def test_a_parser_that_gives_no_span_is_judged_by_the_whole_reply():
    first_number = Pipeline(steps=(Step("regex", regex_pattern=r"([\d.]+)"),))
    assert is_clean(one("4 boxes of 40", "4", first_number), SPURIOUS)
    assert findings(one("4.0 boxes, so 4.0", "4", first_number), REJECTED)


def test_a_metric_that_reads_no_reference_rejects_no_equal():
    run = build_run(task([item(1, "eighteen", "eighteen", row={"schema": {"type": "object"}})]), metric="json_schema")
    assert is_clean(run, REJECTED)


def test_only_the_sample_is_read_and_the_message_says_so():
    run = build_run(task([item(n, "18.0", "18") for n in range(3)]), parser="flexible")
    assert "2 of the first 2 items" in findings(run, REJECTED, sample=2)[0].message


@pytest.mark.parametrize(
    ("output", "parser", "fires"),
    [
        ("<think>Perhaps 23, or else 40", "flexible", True),
        ("<think>as in #### 11</think>\n#### 23", "strict", True),
        ("Try 40.</think> I cannot say", "flexible", True),
        ("<think>40</think>23", "none", True),
        ("<think>as in #### 11</think>\n#### 23", "flexible", False),
        ("<think>\n\n</think>23", "none", False),
        ("<think>40</think>23", "number", False),
    ],
)
def test_answers_from_reasoning(output, parser, fires):
    assert bool(findings(one(output, "23", parser), REASONING)) is fires


def test_rouge_on_other_scripts():
    rule = "tokenizer-drops-text"
    [finding] = findings(one("поезд", "поезд ушёл в 9", "none", "rouge_l"), rule)
    assert "discards 91%" in finding.message
    assert is_clean(one("поезд", "поезд ушёл в 9", "none", "rouge_l_unicode"), rule)
    assert is_clean(one("cafe", "the little café by the river", "none", "rouge_l"), rule)
    assert skip_reason(build_run(task([item(1, "a", "поезд")]), claims=[bare_claim("sums", "rouge1", 0.0)]), rule)
