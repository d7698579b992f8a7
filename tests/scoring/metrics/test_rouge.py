import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalrepro.scoring import porter
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.metrics import rouge
from tests.support.scoring import value

WORDS = "the a cat cats ran running runs of 5 Für skies İt K été 水 \ud800 it's".split(" ")  # noqa: SIM905
texts = st.lists(st.sampled_from([*WORDS, "\n", "\n", ".", "-"]) | st.text(max_size=4), max_size=25).map(" ".join)


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("rouge_score.rouge_scorer")


@pytest.fixture(scope="module")
def nltk_stem():
    return pytest.importorskip("nltk.stem.porter").PorterStemmer().stem


@settings(max_examples=200)
@given(texts, texts, st.booleans())
def test_every_variant_equals_rouge_score(peer, prediction, reference, stem):
    scores = peer.RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], stem).score(reference, prediction)
    assert rouge.rouge_n(prediction, reference, 1, stem) == scores["rouge1"].fmeasure
    assert rouge.rouge_n(prediction, reference, 2, stem) == scores["rouge2"].fmeasure
    assert rouge.rouge_l(prediction, reference, stem) == scores["rougeL"].fmeasure
    assert rouge.rouge_lsum(prediction, reference, stem) == scores["rougeLsum"].fmeasure


@given(texts, st.lists(texts, min_size=1, max_size=3))
def test_the_metric_takes_the_best_reference_as_rouge_score_does(peer, prediction, references):
    expected = peer.RougeScorer(["rougeL"], True).score_multi(references, prediction)["rougeL"].fmeasure
    assert value(prediction, references, "rouge_l") == expected


def test_stems_equal_nltks_for_every_suffix_after_every_kind_of_root(nltk_stem):
    roots = "- a t y ab by tr ow geo hop box fil fall fizz hopp sayy relat troubl gener adopt control 19 e"
    tables = (porter._PLURALS, porter._DOUBLE_SUFFIXES, porter._DERIVATIONS, porter._ENDINGS, porter._IRREGULAR)
    suffixes = {"", "ed", "eed", "ied", "ion", "sion", "logi", "logy", "ally", "ll", "e"}.union(*tables)
    words = {
        root.strip("-") + suffix + last
        for root in roots.split()
        for suffix in suffixes
        for last in ("", "s", "ed", "ing", "y", "ly", "e", "alli")
    }
    assert [word for word in words if len(word) > 2 and porter.stem(word) != nltk_stem(word)] == []


def test_stems_equal_nltks_on_real_text(shared, nltk_stem):
    text = " ".join(path.read_text() for path in [*shared.glob("superni/tasks/*"), *shared.glob("ifeval/input_r*")])
    words = set(re.findall("[a-z0-9]{3,}", text.lower()))
    assert len(words) > 10_000
    assert [word for word in words if porter.stem(word) != nltk_stem(word)] == []


@pytest.mark.full
def test_gsm8k_solutions_score_as_in_rouge_score(shared, peer):
    scorer = peer.RougeScorer(["rougeL"], True)
    for line in (shared / "gsm8k/example_model_solutions.jsonl").read_text().splitlines():
        row = json.loads(line)
        output, target = row["175b_verification"]["solution"], row["ground_truth"]
        assert value(output, target, "rouge_l") == scorer.score(target, output)["rougeL"].fmeasure


def test_stemming_is_an_option():
    assert value("worker paints fence", "workers painted fences", "rouge_l") == 1
    assert value("worker paints fence", "workers painted fences", METRICS.create("rouge_l", {"stem": False})) == 0


@pytest.mark.parametrize(
    ("output", "target", "ascii_only", "any_script"),
    [
        ("река замёрзла ночью", "река замёрзла ночью", 0, 1),
        ("नदी रात में जम गई", "नदी रात में जम गई", 0, 1),
        ("今天湖水结冰了", "今天河水结冰了。", 0, 6 / 7),
        ("кошка спит до 9", "поезд ушёл в 9", 1, 0.25),
        ("fär", "für", 1, 0),
        ("cafe\u0301", "CAFÉ", 0, 1),
    ],
)
def test_the_unicode_variant_keeps_every_script(output, target, ascii_only, any_script):
    assert value(output, target, "rouge_l") == ascii_only
    assert value(output, target, "rouge_l_unicode") == pytest.approx(any_script)


@given(st.text(st.characters(max_codepoint=127)))
def test_the_variants_agree_on_ascii(text):
    assert rouge.unicode_tokens(text, stem=True) == rouge.tokens(text, stem=True)
