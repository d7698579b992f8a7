"""Tiny models with random weights, and requests to put to them."""

import random
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from evalrepro.contract.contract import Runtime
from evalrepro.contract.model import Model, Weights
from evalrepro.contract.spec import PinnedFile
from evalrepro.contract.task import Decoding
from evalrepro.models.backend import open_backend
from evalrepro.models.requests import Request
from evalrepro.scoring.items import Item

PAD, BOS, EOS = 0, 1, 2
CHAT_TEMPLATE = (
    "<s>{% for message in messages %}[{{ message.role }}]{{ message.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)
_VOCABULARY = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġa"]
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.2}
_DECODER = _SIZES | {"num_key_value_heads": 2, "head_dim": 8, "intermediate_size": 48, "max_position_embeddings": 512}
_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": PAD}
_SETTINGS = {
    "gpt2": _SIZES | {"n_positions": 512},
    "opt": _SIZES | {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2},
    "gpt_neox": _SIZES | {"intermediate_size": 48},
    "qwen3_moe": _DECODER | {"moe_intermediate_size": 16, "num_experts": 4, "num_experts_per_tok": 2},
    "bloom": _SIZES,
    "mpt": _SIZES,
    "falcon": _SIZES | {"alibi": True},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4, "initializer_range": 0.5},
    "rwkv": {"hidden_size": 32, "num_hidden_layers": 2},
    "recurrent_gemma": _DECODER | {"num_hidden_layers": 3, "lru_width": 32, "attention_window_size": 16},
    "t5": _T5,
    "mt5": _T5,
    "bart": {"d_model": 32, "init_std": 0.2}
    | {f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads")}
    | {"encoder_ffn_dim": 48, "decoder_ffn_dim": 48},
}


def byte_tokenizer(template="$A", chat_template=None):
    """A token for each byte, and one more for ` a`. `template` places the special tokens."""
    inner = Tokenizer(models.BPE({token: index for index, token in enumerate(_VOCABULARY)}, [("Ġ", "a")]))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    inner.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", BOS), ("</s>", EOS)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, pad_token="<pad>", bos_token="<s>", eos_token="</s>", chat_template=chat_template
    )


def tiny_network(architecture, **settings):
    tokens = {"vocab_size": len(_VOCABULARY), "pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}
    config = transformers.AutoConfig.for_model(
        architecture, **_SETTINGS.get(architecture, _DECODER) | tokens | settings
    )
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    return kind.from_config(config).eval()


def save_tiny_model(folder, architecture="llama", *, tokenizer=None, **settings):
    """Returns the contract's model for the folder."""
    network = tiny_network(architecture, **settings)
    network.save_pretrained(folder)
    (tokenizer or byte_tokenizer("$A </s>" if network.config.is_encoder_decoder else "$A")).save_pretrained(folder)
    return Model(architecture, weights=folder_weights(folder))


def folder_weights(folder):
    return Weights(folder=PinnedFile(str(folder), f"sha256:{random.SystemRandom().getrandbits(256):064x}"))


def backend_for(model, **runtime):
    return open_backend(model, Runtime(**runtime), Path.cwd())


def likelihood_request(prompt, *continuations, **options):
    return Request(task="task", item=Item("0", [], prompt=prompt, continuations=continuations), **options)


def generation_request(prompt, *, seed=0, truncate=None, **decoding):
    item = Item("0", [], prompt=prompt)
    return Request(task="task", item=item, decoding=Decoding(**decoding), seed=seed, truncate=truncate)


def replies(backend, requests):
    """In the order of the requests, each of which must be answered exactly once."""
    backend.begin_task("task", requests)
    responses = list(backend.respond(requests))
    found = {id(response.request): response.reply for response in responses}
    assert len(found) == len(responses) == len(requests)
    return [found[id(request)] for request in requests]
