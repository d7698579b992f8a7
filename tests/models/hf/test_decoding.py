"""Likelihoods and generations, held to transformers' own and to arithmetic."""

import math
from collections import Counter
from functools import partial

import pytest
import torch
import transformers

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.decoding import Decoder
from evalrepro.models.hf.following import Trail
from evalrepro.models.hf.jobs import GenerationJob
from tests.support.models import (
    EOS,
    backend_for,
    byte_tokenizer,
    generation_request,
    likelihood_request,
    replies,
    save_tiny_model,
    tiny_network,
)

TOKENIZER = byte_tokenizer()
RIVER = TOKENIZER.encode("河")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def decoder():
    return Decoder(TOKENIZER, tiny_network("llama"))


def test_a_likelihood_is_the_models_own_loss(model):
    (reply,) = replies(backend_for(model), [likelihood_request("Once", " upon")])
    tokens = torch.tensor([TOKENIZER.encode("Once upon")])
    loss = tiny_network("llama")(tokens, labels=tokens.masked_fill(torch.arange(9) < 4, -100)).loss.item()
    assert reply.logprobs == pytest.approx((-5 * loss,), abs=1e-4)
    assert reply.token_counts == (5,)


def test_an_empty_choice_is_an_error_rather_than_the_winner(model):
    found = replies(backend_for(model), [likelihood_request("Once", " upon", ""), likelihood_request("Once", "")])
    assert all("no tokens" in reply.error for reply in found)


@pytest.mark.parametrize("fast", [True, False])
def test_a_checkpoints_generation_settings_do_not_change_decoding(tmp_path, fast):
    tokens = torch.tensor([TOKENIZER.encode("Once")])
    greedy = tiny_network("llama").generate(tokens, max_new_tokens=10, do_sample=False)[0, 4:].tolist()
    model = save_tiny_model(tmp_path)
    meddling = {"do_sample": True, "num_beams": 2, "repetition_penalty": 5.0, "suppress_tokens": greedy}
    transformers.GenerationConfig(**meddling).save_pretrained(tmp_path)
    (reply,) = replies(backend_for(model, fast=fast), [generation_request("Once", max_tokens=10)])
    assert reply.text == TOKENIZER.decode(greedy, skip_special_tokens=True)
    assert (reply.finish_reason, reply.output_tokens) == ("length", 10)


def test_samples_follow_from_their_seed_alone(model):
    requests = [generation_request("Once" * (1 + n % 2), max_tokens=8, temperature=1.0, seed=n) for n in range(6)]
    whole = replies(backend_for(model), requests)
    assert len({reply.text for reply in whole}) == 6
    assert replies(backend_for(model, batch_size=2), requests[::-1]) == whole[::-1]
    assert replies(backend_for(model, fast=False), requests[4:]) == whole[4:]


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"temperature": 1.0}, [5, 3, 1.5, 0.5]),
        ({"temperature": 0.5}, [25, 9, 2.25, 0.25]),
        ({"temperature": 1.0, "top_k": 3}, [5, 3, 1.5, 0]),
        ({"temperature": 1.0, "top_p": 0.7}, [5, 3, 0, 0]),
    ],
)
def test_sampling_follows_the_distribution(decoder, settings, weights):
    jobs = [GenerationJob((0,), Decoding(**settings), seed) for seed in range(2000)]
    decoder.advance(jobs, torch.tensor([5, 3, 1.5, 0.5]).log().expand(len(jobs), -1))
    counts = Counter(job.continuation[0] for job in jobs)
    for token, weight in enumerate(weights):
        share = weight / sum(weights)
        assert counts[token] / 2000 == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) / 2000))


@pytest.mark.parametrize(
    ("written", "stops", "expected"),
    [
        ("1\n\nQ: 2", ("\n\nQ",), ("1\n\nQ", "stop", 4)),
        ("1 a b", (" ",), ("1 a", "stop", 2)),
        ("1。2", ("。",), ("1。", "stop", 4)),
        ("1</s>2", (), ("1", "stop", 2)),
        ("1<s>2", ("<s>",), ("1", "stop", 2)),
        ("123456789", ("",), ("123456", "length", 6)),
        ("12345.7", (".",), ("12345.", "stop", 6)),
    ],
)
def test_output_runs_to_the_token_that_completed_a_stop(decoder, written, stops, expected):
    job = GenerationJob((EOS,), Decoding(max_tokens=6, stops=stops), seed=0)
    for token in TOKENIZER.encode(written):
        decoder.advance([job], torch.eye(len(TOKENIZER))[[token]])
    assert (decoder.text(job), job.finish_reason, len(job.continuation)) == expected


@pytest.mark.parametrize("fast", [True, False])
def test_values_that_are_not_finite_spoil_only_their_own_item(tmp_path, fast):
    model, network = save_tiny_model(tmp_path), tiny_network("llama")
    network.get_input_embeddings().weight.data[TOKENIZER.encode("!")] = torch.nan
    network.save_pretrained(tmp_path)
    requests = [likelihood_request(prompt, " x") for prompt in ("So!", "So.")]
    requests += [generation_request(prompt, max_tokens=2, temperature=1.0) for prompt in ("So!", "So.")]
    found = replies(backend_for(model, fast=fast), requests)
    assert ["not finite" in (reply.error or "") for reply in found] == [True, False, True, False]
    assert (found[0].logprobs, found[2].text) == (None, None)


def _guided(decoder, gaps, expected, **settings):
    """What is written where each step offers the tokens in `gaps`, each so far below the likeliest."""
    steps = torch.full((len(gaps), 1, len(TOKENIZER)), -50.0)
    for logits, step in zip(steps, gaps, strict=True):
        for text, gap in step.items():
            logits[0, TOKENIZER.encode(text)[0] if isinstance(text, str) else text] = -gap
    return _written(decoder, steps, expected, 0, **settings)


def _written(decoder, steps, expected, seed, **settings):
    trail = None if expected is None else Trail(expected, settings.get("stops", ()))
    while True:
        job = GenerationJob((EOS,), Decoding(max_tokens=len(steps), **settings), seed, trail)
        for logits in steps:
            decoder.advance([job], logits)
        if not (trail and trail.try_again(decoder.text(job))):
            return decoder.text(job)


@pytest.mark.parametrize(
    ("gaps", "expected", "settings", "written"),
    [
        ([{"1": 0, "2": 0.2}, {"3": 0}], "23", {}, "23"),
        ([{"1": 0, "2": 0.2}, {"3": 0}], None, {}, "13"),
        ([{"1": 0, "2": 0.6}, {"3": 0}], "23", {}, "13"),
        ([{"1": 0}, {"2": 0, "</s>": 0.1}], "1", {}, "1"),
        ([{"1": 0}, {"</s>": 0, "2": 0.1}], "12", {}, "12"),
        ([{"1": 0}, {"2": 0, "\n": 0.1}], "1", {"stops": ("\n",)}, "1\n"),
        ([{" ": 0, " a": 0.1}, {"b": 0}], " ab", {}, " ab"),
        ([{" ": 0.1, " a": 0}, {"a": 0}, {"b": 0}], " ab", {}, " ab"),
        ([{" ": 0, " a": 0.1}, {"b": 0}] * 9, " ab" * 9, {}, " ab" * 9),
        ([{"1": 0, "é": 0.1}, {TOKENIZER.encode("é")[1]: 0}], "é", {}, "é"),
        ([{"河": 0}, {TOKENIZER.encode("水")[1]: 0, RIVER[1]: 0.1}, {RIVER[2]: 0}], "河", {}, "河"),
        ([{"1": 0, "2": 0.1}], "2", {"temperature": 1.0, "top_k": 1}, "2"),
        ([{"1": 0, "2": 0.6}], "2", {"temperature": 1.0, "top_k": 1}, "1"),
    ],
)
def test_only_a_near_tie_goes_the_expected_way(gaps, expected, settings, written):
    decoder = Decoder(TOKENIZER, tiny_network("llama").to(torch.bfloat16))
    assert _guided(decoder, gaps, expected, **settings) == written


@pytest.mark.parametrize("settings", [{}, {"temperature": 0.7}, {"temperature": 1.0, "top_k": 5, "top_p": 0.8}])
def test_whatever_rounding_made_the_model_write_can_be_followed(settings):
    decoder, letters = Decoder(TOKENIZER, tiny_network("llama").to(torch.bfloat16)), TOKENIZER.encode("0123456789")
    draws, moved = torch.Generator().manual_seed(0), 0
    for seed in range(40):
        logits = torch.full((20, 1, len(TOKENIZER)), -50.0)
        logits[..., letters] = torch.randn(20, 1, 10, generator=draws)
        rounded = logits + 0.12 * (torch.rand(logits.shape, generator=draws) - 0.5)
        written = partial(_written, decoder, seed=seed, **settings)
        stored = written(rounded, None)
        moved += written(logits, None) != stored
        assert written(logits, stored) == stored
        assert written(logits, stored[::-1]) != stored[::-1]
    assert moved > 5
