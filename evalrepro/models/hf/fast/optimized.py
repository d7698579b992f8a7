"""A copy of a model that shares its weights, so that the fast path can swap kernels and leave the plain path alone."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

import torch
from transformers import AttentionInterface
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_ATTENTION = "evalrepro"


def optimized_copy(model: Any) -> Any:
    """With faster kernels for the same arithmetic."""
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    copied = copy.deepcopy(model, shared)
    # torch multiplies float32 matrices with MKL, which runs at half of oneDNN's speed on AMD processors.
    has_both = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    use_onednn = has_both and model.device.type == "cpu" and model.dtype == torch.float32
    for module in copied.modules():
        if type(module) is NewGELUActivation:
            module.forward = partial(torch.nn.functional.gelu, approximate="tanh")
        elif use_onednn and type(module) in (torch.nn.Linear, Conv1D):
            weight = module.weight.T if type(module) is Conv1D else module.weight
            module.forward = partial(_onednn_linear, weight=weight, bias=module.bias)
    return copied


def with_custom_attention(copied: Any) -> Any:
    """The copy then builds no mask, and its `forward` takes the attention to use as `attend`."""
    AttentionInterface.register(_ATTENTION, _attend)
    copied.config._attn_implementation = _ATTENTION
    return copied


def _onednn_linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _attend(
    layer: Any, query: Any, key: Any, value: Any, mask: None, *, attend: Any, scaling: float | None = None, **_: Any
) -> tuple[torch.Tensor, None]:
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return attend(layer, query, torch.stack([key, value]), scale), None
