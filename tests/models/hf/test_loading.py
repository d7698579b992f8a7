"""Loading is lazy, happens once, runs no foreign code, and explains what goes wrong."""

import datetime
import json
import sys

import huggingface_hub
import peft
import pytest
import torch
import transformers
from msgspec.structs import replace

from evalrepro.contract.model import Model, Weights
from evalrepro.errors import InputError
from tests.support.models import backend_for, folder_weights, likelihood_request, replies, save_tiny_model, tiny_network


@pytest.fixture
def model(tmp_path):
    return save_tiny_model(tmp_path)


def logprobs(model, **runtime):
    return replies(backend_for(model, **runtime), [likelihood_request("Once", " upon", " more")])[0].logprobs


def test_weights_load_at_the_first_request(model, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    backend = backend_for(model)
    assert (backend.context_window, backend.count_tokens("Once")) == (512, 4)
    assert "path" not in backend.environment()
    with pytest.raises(InputError, match="cannot load the weights"):
        logprobs(model)


def test_a_sweep_loads_a_model_once(model):
    network = backend_for(model).network
    assert backend_for(replace(model, max_length=20), batch_size=1).network is network
    assert backend_for(replace(model, dtype="bfloat16")).network.dtype == torch.bfloat16


def test_an_adapter_is_applied_on_both_paths_and_leaves_no_trace(model, tmp_path):
    adapted = peft.get_peft_model(tiny_network("llama"), peft.LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    merged = save_tiny_model(tmp_path / "merged")
    adapted.merge_and_unload().save_pretrained(tmp_path / "merged")
    before, expected = logprobs(model), pytest.approx(logprobs(merged), abs=1e-3)
    with_adapter = replace(model, adapter=folder_weights(tmp_path / "lora"))
    assert logprobs(with_adapter) == expected != before
    assert logprobs(with_adapter, fast=False) == expected
    assert logprobs(model) == before


def test_an_adapter_for_another_model_is_refused(model, tmp_path):
    peft.get_peft_model(tiny_network("llama", num_hidden_layers=1), peft.LoraConfig()).save_pretrained(tmp_path / "a")
    with pytest.raises(InputError, match="cannot load the adapter"):
        logprobs(replace(model, adapter=folder_weights(tmp_path / "a")))


def test_a_checkpoint_without_its_output_head_is_refused(model, tmp_path):
    tiny_network("llama").model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="which would be random"):
        logprobs(model)


def test_a_masked_language_model_is_refused(tmp_path):
    transformers.BertConfig(architectures=["BertForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="masked language model"):
        backend_for(Model("bert", weights=folder_weights(tmp_path)))


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    tiny_network("gpt2").save_pretrained(tmp_path)
    with pytest.raises(InputError, match="tokenizer"):
        backend_for(Model("bare", weights=folder_weights(tmp_path)))


def test_a_models_own_code_is_never_run(model, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(InputError, match="code of its own"):
        backend_for(model)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_may_hold_only_tensors(model, tmp_path):
    expected, weights = logprobs(model), tiny_network("llama").state_dict()
    (tmp_path / "model.safetensors").rename(tmp_path / "unused")
    torch.save(weights, tmp_path / "pytorch_model.bin")
    assert logprobs(replace(model, weights=folder_weights(tmp_path))) == pytest.approx(expected)
    torch.save(weights | {"saved": datetime.date(2000, 1, 1)}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than tensors"):
        logprobs(replace(model, weights=folder_weights(tmp_path)))


def test_a_model_that_is_not_cached_cannot_load_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"cannot fetch `org/model`.*HF_HUB_OFFLINE"):
        backend_for(Model("absent", weights=Weights("org/model", "ab" * 20)))


@pytest.mark.parametrize(("device", "told"), [("cuda:99", "is not available"), ("gpu", "there is no device")])
def test_an_absent_device_is_explained(model, device, told):
    with pytest.raises(InputError, match=told):
        backend_for(model, device=device)


def test_a_missing_extra_is_explained(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="install the `hf` extra"):
        backend_for(model)
