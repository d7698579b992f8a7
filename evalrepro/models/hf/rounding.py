"""How far rounding may move a token's log-likelihood between two batchings, paths or devices."""

from __future__ import annotations

import math

import torch

_IN_HALF_PRECISION = {torch.float16: 0.03, torch.bfloat16: 0.25}
_IN_FULL_PRECISION = 5e-4


def token_rounding(top_logit: float, dtype: torch.dtype) -> float:
    """What the layers add up, and a step of the logits themselves: GPT-2's lie near -100, 0.5 apart in `bfloat16`."""
    step = math.ldexp(torch.finfo(dtype).eps, math.frexp(top_logit)[1] - 1)
    return _IN_HALF_PRECISION.get(dtype, _IN_FULL_PRECISION) + step
