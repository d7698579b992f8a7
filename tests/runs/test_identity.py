import pytest

from evalrepro.runs.identity import same_metric, same_model, same_parser
from evalrepro.runs.setup import ModelSetup
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("gpt2", "openai-community/gpt2", True),
        ("gpt2", "gpt2-xl", False),
        ("gpt2", "distilgpt2", False),
        ("Llama 3.1 8B", "meta-llama/Llama-3.1-8B", True),
        ("one/final", "two/final", False),
        ("gpt2", ModelSetup(), None),
        (ModelSetup("m", "a" * 40), ModelSetup("m", "b" * 40), False),
        (ModelSetup("m", "a" * 40), ModelSetup("mirror", "a" * 7), True),
        (ModelSetup("m", "main"), ModelSetup("m", "a" * 40), True),
        (ModelSetup("m", adapter=""), ModelSetup("m", adapter="lora"), False),
    ],
)
def test_same_model(a, b, same):
    assert same_model(a, b) is same_model(b, a) is same


def test_same_metric():
    assert same_metric("ROUGE-L", "rouge_l")
    assert same_metric("accuracy", METRICS.create("acc"))
    assert not same_metric("acc", "acc_norm")
    assert not same_metric(METRICS.create("exact_match"), METRICS.create("normalized_match"))


def test_a_parser_is_what_it_does_before_what_it_is_called():
    flexible = PARSERS.create("flexible")
    assert same_parser("strict-match", "strict")
    assert same_parser(flexible, "flexible-extract", called="mine")
    assert not same_parser(flexible, "strict", called="strict")
    assert same_parser(PARSERS.create("boxed"), "mine", called="mine")
