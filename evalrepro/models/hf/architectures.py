"""What is known of architectures: where sharing work between requests, or padding, leaves results unchanged."""

from __future__ import annotations

import inspect
import math
from typing import Any

# Positions come from `position_ids` alone, and tokens meet only in softmax attention. A test holds each to that.
# fmt: off
PACKABLE = frozenset({
    "gemma", "gemma3_text", "gpt2", "gpt_neox", "granite", "llama", "mistral", "mixtral", "olmo", "olmo2", "opt", "phi",
    "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3", "starcoder2",
})
# fmt: on
SHAREABLE_ENCODERS = frozenset({"bart", "mt5", "t5"})
_POSITIONS_FROM_MASK = frozenset({"bloom", "mpt"})
_ATTENTION_LAYERS = frozenset({"full_attention", "sliding_attention", "chunked_attention"})


def packing_limit(config: Any) -> float:
    """The most tokens for which a packable model attends to all that came before, with fixed position encodings."""
    return min(getattr(config, "sliding_window", None) or math.inf, fixed_positions_limit(config))


def fixed_positions_limit(config: Any) -> float:
    """Beyond this many tokens, some rotary encodings rescale the whole batch to suit its longest member."""
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [rope, *(value for value in rope.values() if isinstance(value, dict))]
    limits = (
        kind.get("original_max_position_embeddings") or config.max_position_embeddings
        for kind in kinds
        if kind.get("rope_type") in ("dynamic", "longrope")
    )
    return float(min(limits, default=math.inf))


def ignores_padding(model: Any) -> bool:
    """Whether the model can be told to pass over a prompt's padding. Some recurrent layers read it regardless."""
    config = model.config
    if config.is_encoder_decoder or config.model_type in _POSITIONS_FROM_MASK:
        return True
    text = config.get_text_config(decoder=True)
    layers = getattr(text, "layer_types", None) or getattr(text, "layers_block_type", None) or ()
    return set(layers) <= _ATTENTION_LAYERS and "position_ids" in inspect.signature(model.forward).parameters
