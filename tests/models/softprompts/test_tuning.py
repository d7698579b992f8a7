import itertools

import pytest
import torch
import transformers
from safetensors.torch import load_file

from evalrepro.models.softprompts.tuning import PromptTuner
from tests.support.models import save_tiny_model
from tests.support.softprompts import DECLARATION, PROMPTED, run_ok

RECORD = "libraries/lib/library.json"


@pytest.fixture
def steps(monkeypatch):
    """The tuner and the task of each step that is taken."""
    taken, step = [], PromptTuner.step

    def counting(tuner, batch):
        step(tuner, batch)
        taken.append((tuner, batch[0].task))

    monkeypatch.setattr(PromptTuner, "step", counting)
    return taken


def test_the_loss_falls_and_the_weights_stay_fixed(declared, cli, steps):
    outcome = run_ok(cli, "tune", "lib")
    assert "digits (1 of 3)" in outcome.err
    for tuner in {tuner for tuner, _ in steps}:
        assert sum(tuner.losses[-2:]) < sum(tuner.losses[:2])  # an epoch is two steps
    saved = transformers.AutoModelForSeq2SeqLM.from_pretrained("weights").parameters()
    used = list(steps[0][0]._model.network.parameters())
    assert all(torch.equal(a.cpu(), b) and a.grad is None for a, b in zip(used, saved, strict=True))
    shapes = {name: one.shape for name, one in load_file("libraries/lib/prompts.safetensors").items()}
    assert shapes == dict.fromkeys(("digits", "letters", "signs"), (4, 32))


def test_an_interrupted_run_goes_on_to_the_same_bytes(declared, cli, steps, monkeypatch, _projects):
    monkeypatch.setattr("evalrepro.engine.tuning_loop._SECONDS_BETWEEN_SAVES", 0)
    step, calls = PromptTuner.step, itertools.count(1)

    def interrupted(tuner, batch):
        if next(calls) == 10:
            raise KeyboardInterrupt
        step(tuner, batch)

    monkeypatch.setattr(PromptTuner, "step", interrupted)
    assert cli("tune", "lib").code == 130
    assert not (declared.root / RECORD).exists()
    assert "letters (2 of 3): 3 of 6 steps are already done" in run_ok(cli, "tune", "lib").err
    assert len(steps) == 18
    assert declared.read(RECORD) == (_projects / "tuned" / RECORD).read_text()


def test_only_what_changed_is_tuned_again(tuned, cli, steps):
    tuned.edit(DECLARATION, "length: 4", "# The same.\nlength: 4\nposition: after")
    assert "up to date" in run_ok(cli, "tune", "lib").out
    tuned.edit("conf/task/letters.yaml", "}}?", "}}!")
    run_ok(cli, "tune", "lib")
    assert [task for _, task in steps] == ["letters"] * 6
    run_ok(cli, "tune", "lib", "--force")
    assert len(steps) == 6 + 18


@pytest.mark.full
def test_another_encoder_changes_the_keys_alone(tuned, cli, steps):
    save_tiny_model(tuned.root / "narrow", "t5", d_model=16)
    tuned.edit(DECLARATION, "length: 4", "length: 4\nencoder: {pretrained: narrow}")
    run_ok(cli, "tune", "lib")
    assert not steps
    assert load_file("libraries/lib/keys.safetensors")["signs"].shape == (6, 16)
    run_ok(cli, "run", *PROMPTED, "task=target")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("length: 4", "lenght: 4", ["lib.yaml:3", "did you mean `length`"]),
        ("length: 4", "length: 0", ["lib.yaml:3", "`length`"]),
        ("length: 4", "position: middle", ["lib.yaml:3", "`position`"]),
        ("signs]", "sings]", ["lib.yaml:2", "did you mean `signs`"]),
        ("[digits, letters, signs]", "[]", ["lib.yaml:2", "`sources`"]),
        ("signs]", "{task: signs, doc_to_target: null, metrics: []}]", ["`signs` has no answers"]),
        ("model: tiny", "model: tinny", ["lib.yaml:1", "did you mean `tiny`"]),
        ("model: tiny", "model: {backend: openai, model: any}", ["lib.yaml:1", "behind an API"]),
        ("learning_rate: 0.1", "learning_rate: .inf", ["lib.yaml", "`learning_rate`"]),
    ],
)
def test_a_bad_declaration_names_its_place(declared, cli, old, new, expected):
    declared.edit(DECLARATION, old, new)
    outcome = cli("tune", "lib")
    assert outcome.code == 2
    assert all(text in outcome.err for text in expected), outcome.err
    assert not (declared.root / RECORD).exists()


def test_a_causal_model_and_an_unknown_library_are_refused(declared, cli):
    assert "did you mean `lib`" in cli("tune", "libs").err
    save_tiny_model(declared.root / "causal", "gpt2")
    declared.edit(DECLARATION, "model: tiny", "model: {pretrained: causal}")
    assert "need an encoder-decoder model" in cli("tune", "lib").err


@pytest.mark.full
def test_on_flan_t5_the_loss_falls_and_a_like_task_retrieves_the_prompt(project, cli):
    words = ["river", "candle", "engine", "meadow", "ladder", "violin", "pepper", "harbour"]
    sums = [{"text": f"What is {n} plus {n + 3}?", "answer": "blue"} for n in range(8)]
    project.write_rows("data/sums.jsonl", sums[:4])
    project.write_rows("data/more_sums.jsonl", sums[4:])
    project.write_rows("data/words.jsonl", [{"text": f"Describe a {word}.", "answer": "no"} for word in words[:4]])
    for name in ("sums", "more_sums", "words"):
        keys = "output_type: generate_until\ndoc_to_text: text\ndoc_to_target: answer\nmetrics: [normalized_match]"
        project.write(f"conf/task/{name}.yaml", f"data: {{test: data/{name}.jsonl}}\nstyle: t0\n{keys}\n")
    project.write(DECLARATION, "model: flan-t5-small\nsources: [sums, words]\nlength: 10\nepochs: 8\n")
    run_ok(cli, "tune", "lib")
    assert all(one["last_loss"] < one["first_loss"] for one in project.json(RECORD)["tuned"].values())
    overrides = ["model.soft_prompts={library:lib,neighbours:4}", "task.generation_kwargs.max_gen_toks=4"]
    run_ok(cli, "run", "model=flan-t5-small", "task=more_sums", *overrides, "name=real")
    assert project.json("results/real/generation.json")["notes"]["more_sums"]["hits"] == {"sums": 16}
