"""Real models, held to lm-eval's logged answers on both paths."""

import json
from pathlib import Path

import pytest

from evalrepro.config.compose import Config
from evalrepro.config.model import resolve_model
from evalrepro.config.resolving import Resolving
from evalrepro.config.tree import ConfigTree
from evalrepro.scoring.items import Message, cut_at_stops
from tests.support.models import backend_for, generation_request, likelihood_request, replies

# Runs of one model stand together, so that it is loaded once.
LIKELIHOOD_RUNS = {
    "arc-0shot-distilgpt2": "distilgpt2",
    "arc-5shot-distilgpt2": "distilgpt2",
    "lambada-distilgpt2": "distilgpt2",
    "arc-0shot-flan-t5-small": "flan-t5-small",
    "arc-0shot-smollm2": "smollm2",
    "arc-0shot-smollm2-chat": "smollm2-chat",
}
PATHS = pytest.mark.parametrize("path", ["fast", "plain"])


def packaged(name, path="fast"):
    section = Config({}, ConfigTree(Path("no-conf"))).option("model", name)
    return backend_for(resolve_model(section, Resolving(Path.cwd())), fast=path == "fast")


def logged(shared, run, rows):
    (log,) = (shared / "reference" / run / "out").glob("samples_*.jsonl")
    by_id = {row["doc_id"]: row for row in map(json.loads, log.read_text().splitlines())}
    return list(by_id.values())[:rows]


def assert_likelihoods_agree(backend, rows, path, **options):
    asked = [list(row["arguments"].values()) for row in rows]
    requests = [likelihood_request(own[0]["arg_0"], *(pair["arg_1"] for pair in own), **options) for own in asked]
    for reply, row in zip(replies(backend, requests), rows, strict=True):
        assert reply.logprobs == pytest.approx([float(logprob) for logprob, _ in row["filtered_resps"]], abs=1e-3)
        assert reply.greedy == tuple(greedy == "True" for _, greedy in row["filtered_resps"])
    assert backend.environment()["path"] == path


def test_a_real_model_knows_a_plain_fact():
    asked = [
        likelihood_request("Monday, Tuesday, Wednesday,", " Thursday", " banana"),
        generation_request("Monday, Tuesday, Wednesday,", max_tokens=5, stops=(",",)),
    ]
    choice, written = replies(packaged("distilgpt2"), asked)
    assert choice.greedy == (True, False)
    assert (written.text, written.finish_reason, written.output_tokens) == (" Thursday,", "stop", 2)


@pytest.mark.parametrize("rows", [2, pytest.param(None, marks=pytest.mark.full)])
@PATHS
@pytest.mark.parametrize("run", LIKELIHOOD_RUNS)
def test_likelihoods_agree_with_lm_eval(shared, run, path, rows):
    assert_likelihoods_agree(packaged(LIKELIHOOD_RUNS[run], path), logged(shared, run, rows), path)


def test_the_chat_template_gives_lm_evals_prompt(shared):
    (row,) = logged(shared, "arc-0shot-smollm2-chat", 1)
    chat = [Message("user", f"{row['doc']['query']}\nAnswer:")]
    assert packaged("smollm2-chat").format_chat(chat) == row["arguments"]["gen_args_0"]["arg_0"]


@pytest.mark.parametrize(
    ("path", "rows", "most_tokens"),
    [("fast", 1, 12), *(pytest.param(path, None, 96, marks=pytest.mark.full) for path in ("fast", "plain"))],
)
def test_greedy_generations_agree_with_lm_eval(shared, path, rows, most_tokens):
    backend, every = packaged("smollm2", path), logged(shared, "gsm8k-5shot-smollm2", None)
    rows = [row for row in every if row["resps"][0][0]][:rows] if rows else every
    stops = tuple(rows[0]["arguments"]["gen_args_0"]["arg_1"]["until"])
    prompts = [row["arguments"]["gen_args_0"]["arg_0"] for row in rows]
    requests = [generation_request(prompt, max_tokens=most_tokens, stops=stops) for prompt in prompts]
    for reply, row in zip(replies(backend, requests), rows, strict=True):
        text, expected = cut_at_stops(reply.text, stops), row["resps"][0][0]
        assert text == (expected if most_tokens == 96 else expected[: len(text)])
        assert bool(text) == bool(expected)
        assert reply.finish_reason == "stop" or reply.output_tokens == most_tokens
    assert backend.environment()["path"] == path


@pytest.mark.full
def test_truncated_prompts_agree_with_lm_eval(shared):
    rows = logged(shared, "arc-32shot-distilgpt2-overflow", 5)
    assert_likelihoods_agree(packaged("distilgpt2"), rows, "fast", truncate="left")
