"""Likelihood, classification and translation metrics and lm-eval's filters, against peers and arithmetic."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.scorer import score_items
from evalrepro.scoring.tools.lm_eval import Step
from tests.support.scoring import item, method, parsed, value


def total(metric, items):
    return score_items(items, [method(metric)])[0].estimate.value


def choice(logprobs, gold=(0,), choices=None, **reply):
    return Item("0", [Reply(logprobs=logprobs, **reply)], choices=choices or ("x",) * len(logprobs), gold=gold)


def text(logprob, target):
    return Item("0", [Reply(logprobs=(logprob,))], (target,))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("acc", 0), ("acc_norm", 1), ("acc_bytes", 2), ("acc_per_token", 3), ("acc_mutual_info", 4)],
)
def test_each_accuracy_makes_its_own_choice(metric, expected):
    evidence = {"token_counts": (1, 1, 1, 50, 1), "extra": {"unconditional_logprobs": [-1, -1, -1, -1, -20]}}
    choices = ("a", "abcd", "中文", "b", "c")
    assert total(metric, [choice((-1.0, -2.0, -2.5, -9.0, -9.0), (expected,), choices, **evidence)]) == 1


def test_the_first_choice_wins_a_tie_and_nan_wins_as_in_numpy():
    assert total("acc", [choice((-1.0, -1.0)), choice((-1.0, math.nan, -0.5), gold=(1,))]) == 1


def test_probabilities_survive_very_low_likelihoods():
    low = choice((-8000.0, -8000.0 - math.log(3)))
    assert total("truthfulqa_mc2", [low]) == pytest.approx(0.75)
    assert total("brier_score", [low]) == pytest.approx(2 * 0.25**2)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("perplexity", math.exp(9 / 2)),
        ("word_perplexity", math.exp(9 / 4)),  # the leading space makes an empty word
        ("byte_perplexity", math.exp(9 / 6)),
        ("bits_per_byte", 9 / 6 / math.log(2)),
    ],
)
def test_perplexities(metric, expected):
    assert total(metric, [text(-3.0, "a b"), text(-6.0, " é")]) == pytest.approx(expected)


def test_a_perplexity_too_great_for_a_float_is_infinite():
    assert total("perplexity", [text(-8000.0, "a")]) == math.inf


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=12))
def test_f1_and_mcc_are_scikit_learns(pairs):
    from sklearn.metrics import f1_score, matthews_corrcoef

    binary = [(gold % 2, chosen % 2) for gold, chosen in pairs]
    assert METRICS.create("mcc").combine(pairs) == pytest.approx(matthews_corrcoef(*zip(*pairs, strict=True)))
    assert METRICS.create("class_f1").combine(binary) == pytest.approx(f1_score(*zip(*binary, strict=True)))


@pytest.mark.parametrize("name", ["bleu", "chrf", "ter"])
def test_corpus_metrics_are_sacrebleus(name):
    import sacrebleu

    outputs = ["The cat sat on the mat.", "", "Ein grünes Haus steht dort, am See."]
    first, second = ["The cat sat on a mat.", "Yes.", "Am See steht ein Haus."], ["A cat sat.", "No", "Ein Haus."]
    items = [item(output, targets) for output, *targets in zip(outputs, first, second, strict=True)]
    assert total(name, items) == pytest.approx(getattr(sacrebleu, f"corpus_{name}")(outputs, [first, second]).score)


def test_truthfulqa_compares_the_nearest_true_and_false_answers():
    row = {"correct_answers": ["nothing happens", "no"], "incorrect_answers": ["you die", "nothing good ever"]}
    scores = [
        value("nothing happens", metric=METRICS.create(f"truthfulqa_{part}", {"similarity": "rouge1"}), row=row)
        for part in ("max", "diff", "acc")
    ]
    assert scores == pytest.approx([100, 100 - 40, 1])


@pytest.mark.parametrize(
    ("output", "strict", "flexible"),
    [
        ("The answer is 42.", 0, 1),
        ("#### 42\nCheck: 7", 1, 0),
        ("#### $42", 0, 1),
        ("#### 42.00", 0, 0),
        ("It is 42. Hmm...", 0, 0),
        ("It is 42, as one can see from a long tail of words", 0, 1),
    ],
)
def test_gsm8ks_parsers_keep_their_faults(output, strict, flexible):
    assert [value(output, "6 * 7\n#### 42", parser=name) for name in ("strict", "flexible")] == [strict, flexible]


@pytest.mark.parametrize(
    ("function", "output", "expected"),
    [
        ("multi_choice_regex", "Surely red wine", "(B)"),
        ("multi_choice_regex_in_order", "Surely red wine", "(A)"),
        ("multi_choice_regex", "Answer: B", "(B)"),
        ("multi_choice_regex", "Neither", "[invalid]"),
        ("format_span", "Person: Perry, none $$ country: Chad", "per: perry $ loc: chad"),
        ("format_span_anywhere", "Person: Perry", "per: PERry"),
        ("regex_pos", "[('a', 'DET'), ('cat', 'NOUN')]", "DET NOUN"),
    ],
)
def test_filters(function, output, expected):
    assert Step(function).apply([output], {"choices": ["red", "red wine"]}) == [expected]


def test_no_answer_can_win_a_vote():
    steps = [{"function": "regex", "regex_pattern": r"\d"}, {"function": "majority_vote"}]
    parser = PARSERS.create("lm_eval_filters", {"steps": steps})
    assert [value(outputs, "1", parser=parser) for outputs in (["1", "?", "?"], ["1", "2", "?"])] == [0, 1]
    assert parsed(parser, "?") is None
    assert parser.parse("So 1.", item()).span == (3, 4)
    assert PARSERS.build(parser.spec()) == parser


def test_an_unknown_filter_is_refused():
    with pytest.raises(InputError, match="did you mean `lowercase`"):
        PARSERS.create("lm_eval_filters", {"steps": [{"function": "lower_case"}]})
