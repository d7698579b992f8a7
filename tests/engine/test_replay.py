import shutil
import string

import pytest
from msgspec.structs import replace

from evalrepro.scoring.items import Reply


def findings(outcome):
    return {finding["rule"]: finding for finding in outcome.json["findings"] if finding["severity"] == "error"}


@pytest.mark.parametrize("task", ["adding", "choosing"])
def test_a_seeded_sample_is_asked_again(project, scripted, cli, task):
    cli("run", "model=tiny", f"task={task}", "name=first")
    samples = []
    for seed in (1, 1, 2):
        scripted.answered.clear()
        outcome = cli("replay", "results/first", "--items", 4, "--seed", seed, "--format", "json")
        assert (outcome.code, outcome.json["replayed"]) == (0, 4)
        samples.append({request.item.id for request in scripted.answered})
    assert samples[0] == samples[1] != samples[2]


def test_outputs_of_another_model_verify_but_do_not_replay(project, scripted, cli):
    honest, scripted.reply = scripted.reply, lambda request: Reply(f" {request.item.targets[0]}")
    cli("run", "model=tiny", "task=adding", "name=first")
    scripted.reply = honest
    assert cli("verify", "results/first").code == 0
    outcome = cli("replay", "results/first", "--format", "json")
    assert (outcome.code, outcome.json["scores"][0]["status"]) == (1, "unchecked")
    assert len(findings(outcome)["replay-mismatch"]["items"]) == 10


@pytest.mark.parametrize(("shift", "options", "code"), [(5e-4, (), 0), (5e-3, (), 1), (5e-3, ("--tolerance", 0.01), 0)])
def test_likelihoods_have_a_tolerance(project, scripted, cli, shift, options, code):
    cli("run", "model=tiny", "task=choosing", "name=first")
    honest = scripted.reply
    scripted.reply = lambda request: Reply(logprobs=tuple(value + shift for value in honest(request).logprobs))
    outcome = cli("replay", "results/first", "--format", "json", *options)
    assert (outcome.code, outcome.json["largest_difference"]) == (code, pytest.approx(shift))


@pytest.mark.parametrize(
    ("dtype", "options", "code"), [("bfloat16", (), 0), ("bfloat16", ("--tolerance", 0.25), 1), ("float32", (), 1)]
)
def test_16_bits_allow_what_the_back_end_puts_down_to_rounding(project, scripted, cli, dtype, options, code):
    cli("run", "model=tiny", f"model.dtype={dtype}", "task=choosing", "name=first")
    honest, respond = scripted.reply, scripted.respond
    scripted.reply = lambda request: Reply(logprobs=tuple(value + 0.5 for value in honest(request).logprobs))
    scripted.respond = lambda requests: (
        replace(each, rounding=(0.6,) * len(each.reply.logprobs)) for each in respond(requests)
    )
    assert cli("replay", "results/first", *options).code == code


@pytest.mark.parametrize(("dtype", "code"), [("float32", 1), ("bfloat16", 0)])
def test_being_the_greedy_continuation_is_replayed_in_full_precision(project, scripted, cli, dtype, code):
    cli("run", "model=tiny", f"model.dtype={dtype}", "task=choosing", "name=first")
    honest = scripted.reply
    scripted.reply = lambda request: replace(honest(request), greedy=(True,) * len(request.item.continuations))
    assert cli("replay", "results/first").code == code


def test_unconditioned_likelihoods_are_replayed(project, scripted, cli):
    cli("run", "model=tiny", "task=choosing", "task.unconditioned_prompt=Answer", "name=first")
    assert cli("replay", "results/first").code == 0
    honest = scripted.reply

    def shifted(request):
        reply = honest(request)
        return replace(reply, logprobs=(*reply.logprobs[:-1], reply.logprobs[-1] - 1))

    scripted.reply = shifted
    assert list(findings(cli("replay", "results/first", "--format", "json"))) == ["replay-mismatch"]


@pytest.mark.parametrize("fast", ["true", "false"])
def test_a_16_bit_run_replays_unless_the_model_is_another(project, cli, monkeypatch, fast):
    from evalrepro.models.hf.decoding import Decoder
    from tests.support.models import byte_tokenizer, save_tiny_model

    save_tiny_model(project.root / "half")
    project.write("conf/model/half.yaml", "backend: hf\npretrained: half\ndtype: bfloat16\n")
    advance, letters = Decoder.advance, byte_tokenizer().encode(string.ascii_letters)

    def with_logits_off_by(amount, *command):
        def shifted(self, jobs, logits):
            logits = logits.float().clone()
            logits[:, letters] += 8  # random bytes would make no text
            logits[:, ::2] += amount
            advance(self, jobs, logits)

        monkeypatch.setattr(Decoder, "advance", shifted)
        return cli(*command)

    with_logits_off_by(
        0, "run", "model=half", "task=adding", "task.generation_kwargs.max_gen_toks=12", f"fast={fast}", "name=a"
    )
    rounded, other = (with_logits_off_by(by, "replay", "results/a", "--format", "json") for by in (0.15, 2.0))
    assert (rounded.code, rounded.json["near_ties"] > 0) == (0, True)
    assert list(findings(other)) == ["replay-mismatch"]


def test_a_copied_run_replays_from_its_stored_prompts(project, scripted, cli, tmp_path, monkeypatch):
    cli("run", "model=tiny", "task=adding", "shots=2", "name=first")
    shutil.copytree(project.root / "results/first", tmp_path / "copy")
    monkeypatch.chdir(tmp_path)
    assert cli("replay", "copy").code == 0
    (tmp_path / "copy/outputs.jsonl").unlink()
    assert cli("replay", "copy", "--allow", "unchecked").code == 3


def test_a_strangers_run_cannot_name_the_server_that_gets_the_key(project, scripted, cli, tmp_path):
    project.write("conf/model/served.yaml", "backend: openai\nmodel: mock\nbase_url: http://127.0.0.1:1/v1\n")
    cli("run", "model=served", "task=adding", "name=first")
    shutil.move(project.root / "results/first", tmp_path / "theirs")
    outcome = cli("replay", tmp_path / "theirs")
    assert (outcome.code, "would send an API key" in outcome.text, scripted.opened) == (2, True, 1)


def test_lm_evals_run_replays_on_the_real_model(shared, cli):
    outcome = cli("replay", shared / "reference/arc-0shot-distilgpt2", "--items", 2, "--format", "json")
    assert (outcome.code, outcome.json["replayed"]) == (0, 2)
    assert outcome.json["largest_difference"] < 1e-3


@pytest.mark.full
def test_lm_evals_broken_head_does_not_replay(shared, cli):
    outcome = cli("replay", shared / "reference/arc-0shot-flan-t5-small-broken-head", "--items", 2, "--format", "json")
    assert (outcome.code, list(findings(outcome))) == (1, ["replay-mismatch"])
