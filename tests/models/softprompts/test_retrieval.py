import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from evalrepro.errors import InputError
from evalrepro.files.digests import digest_of_bytes
from evalrepro.files.stored import read_stored
from evalrepro.models.library import LibraryRecord
from tests.support.models import save_tiny_model
from tests.support.softprompts import DECLARATION, PROMPTED, opened, run_ok

SETTING = "model.soft_prompts."


def stored_prompts():
    return load_file("libraries/lib/prompts.safetensors")


def reference(prompt, text, position="after"):
    """The model as transformers loads it, and its input with the prompt joined by hand."""
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained("weights").eval().requires_grad_(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained("weights")
    words = network.shared(torch.tensor(tokenizer.encode(text, add_special_tokens=False)))
    return network, tokenizer, torch.cat([words, prompt] if position == "after" else [prompt, words])[None]


def reference_logprobs(prompt, text, continuations, position="after"):
    network, tokenizer, inputs = reference(prompt, text, position)
    labels = [torch.tensor([tokenizer.encode(each)]) for each in continuations]
    return [-network(inputs_embeds=inputs, labels=each).loss.item() * each.numel() for each in labels]


def mixed(notes):
    return sum(one["weight"] * stored_prompts()[one["source"]] for one in notes["chosen"])


@pytest.mark.parametrize("source", ["digits", "letters", "signs"])
def test_a_sources_own_instances_retrieve_its_prompt(tuned, source):
    backend, requests = opened(*PROMPTED, f"task={source}", f"{SETTING}neighbours=4")
    notes = backend.begin_task(source, requests[source])
    assert [one["source"] for one in notes["chosen"]] == [source]
    assert notes["hits"] == {source: 3 * 4}


def test_a_key_is_the_mean_of_the_encoders_states(tuned):
    network, tokenizer, _ = reference(torch.empty(0, 32), "x")
    inputs = [torch.tensor([tokenizer.encode(row["text"] + "?")]) for row in tuned.rows("data/digits.jsonl")]
    means = torch.cat([network.encoder(tokens).last_hidden_state.mean(dim=1) for tokens in inputs])
    keys = load_file("libraries/lib/keys.safetensors")["digits"]
    nearest = (keys[:, None] - means).abs().amax(dim=2).min(dim=1)
    assert nearest.values.max() < 1e-4
    assert len(set(nearest.indices.tolist())) == 6


@pytest.mark.parametrize(("position", "fast"), [("after", True), ("after", False), ("before", True)])
def test_likelihoods_are_those_of_the_prompt_joined_by_hand(tuned, cli, position, fast):
    tuned.edit(DECLARATION, "length: 4", f"length: 4\nposition: {position}")
    run_ok(cli, "tune", "lib")
    backend, requests = opened(*PROMPTED, "task=target", f"{SETTING}selection=interpolation", fast=fast)
    notes = backend.begin_task("target", requests["target"])
    assert len(notes["chosen"]) > 1
    for response in list(backend.respond(requests["target"]))[::4]:
        item = response.request.item
        expected = reference_logprobs(mixed(notes), item.prompt, item.continuations, position)
        assert response.reply.logprobs == pytest.approx(expected, abs=1e-3)
    assert backend.environment()["path"] == ("fast" if fast else "plain")


@pytest.mark.parametrize("fast", [True, False])
def test_generations_are_those_of_the_prompt_joined_by_hand(tuned, fast):
    backend, requests = opened(*PROMPTED, "task=writing", fast=fast)
    notes = backend.begin_task("writing", requests["writing"])
    response = list(backend.respond(requests["writing"]))[-1]
    network, tokenizer, inputs = reference(mixed(notes), response.request.item.prompt)
    [tokens] = network.generate(inputs_embeds=inputs, max_new_tokens=3, do_sample=False)
    assert response.reply.text == tokenizer.decode(tokens, skip_special_tokens=True)
    assert response.prompt_tokens == inputs.shape[1]


def test_variance_ranking_asks_each_prompt_with_no_instance(tuned):
    backend, requests = opened(*PROMPTED, "task=target", f"{SETTING}selection=variance", f"{SETTING}neighbours=15")
    notes = backend.begin_task("target", requests["target"])
    logprobs = {name: reference_logprobs(prompt, "?", [" no", " yes"]) for name, prompt in stored_prompts().items()}
    variances = {name: np.var(torch.tensor(each).double().softmax(0).numpy()) for name, each in logprobs.items()}
    assert notes["variances"] == pytest.approx(variances, rel=1e-5)  # a GPU rounds otherwise
    best = max(variances, key=lambda name: notes["hits"][name] / variances[name] ** 0.5)
    assert [one["source"] for one in notes["chosen"]] == [best]


def test_one_input_under_two_prompts_is_encoded_twice(tuned):
    backend, requests = opened(*PROMPTED, "task=target")
    request = requests["target"][0]
    for prompt in stored_prompts().values():
        backend.use(prompt)
        [response] = backend.respond([request])
        expected = reference_logprobs(prompt, request.item.prompt, request.item.continuations)
        assert response.reply.logprobs == pytest.approx(expected, abs=1e-3)
    assert backend.environment()["path"] == "fast"


@pytest.mark.parametrize("task", ["varying", "writing"])
def test_without_fixed_choices_variance_ranking_falls_back_and_says_so(tuned, task):
    backend, requests = opened(*PROMPTED, f"task={task}", f"{SETTING}selection=both")
    notes = backend.begin_task(task, requests[task])
    assert "no choices" in notes["fallback"]
    assert {one["source"]: one["weight"] * 30 for one in notes["chosen"]} == pytest.approx(notes["hits"])


def test_the_input_is_cut_to_leave_room_for_the_prompt(tuned):
    backend, requests = opened(*PROMPTED, "task=target", "model.max_length=10")
    notes = backend.begin_task("target", requests["target"])
    [response] = backend.respond(requests["target"][:1])
    item = response.request.item
    assert (response.prompt_tokens, item.truncated_tokens) == (10, len(item.prompt) - 6)
    expected = reference_logprobs(mixed(notes), item.prompt[:6], item.continuations)
    assert response.reply.logprobs == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="fills the 4 tokens"):
        opened(*PROMPTED, "task=target", "model.max_length=4")


@pytest.mark.full
@pytest.mark.parametrize(("architecture", "dtype"), [("bart", "float32"), ("mt5", "float32"), ("t5", "bfloat16")])
def test_other_encoder_decoders_and_half_precision(declared, cli, architecture, dtype):
    save_tiny_model(declared.root / architecture, architecture)
    declared.write("conf/model/tiny.yaml", f"pretrained: {architecture}\ndtype: {dtype}\n")
    run_ok(cli, "tune", "lib")
    run_ok(cli, "run", *PROMPTED, "task=target", "name=prompted")
    run_ok(cli, "run", "model=tiny", "task=target", "name=plain")
    prompted, plain = (declared.rows(f"results/{name}/outputs.jsonl")[0]["logprobs"] for name in ("prompted", "plain"))
    assert prompted != pytest.approx(plain, abs=0.01)
    run_ok(cli, "replay", "results/prompted")


def test_the_first_format_still_opens(declared):
    """The sample was tuned on this project's model and data, and is never made again."""
    folder = shutil.copytree(Path(__file__).parent / "format1", declared.root / "libraries/lib")
    (declared.root / DECLARATION).unlink()
    record = read_stored(folder / "library.json", LibraryRecord)
    assert record.digests == {path.name: digest_of_bytes(path) for path in folder.glob("*.safetensors")}
    backend, requests = opened(*PROMPTED, "task=target")
    notes = backend.begin_task("target", requests["target"])
    assert {one["source"] for one in notes["chosen"]} < {"digits", "letters", "signs"}
    assert all(response.reply.logprobs for response in backend.respond(requests["target"]))
