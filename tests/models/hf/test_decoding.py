"""Likelihoods and generations, held to transformers' own and to arithmetic."""

import math
from collections import Counter

import pytest
import torch
import transformers

from evalrepro.contract.task import Decoding
from evalrepro.models.hf.decoding import Decoder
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
