"""Between jobs and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from evalrepro.models.hf.jobs import Scoring
from evalrepro.models.hf.tokens import Tokens


def padded(rows: Sequence[Tokens], device: Any, *, left: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """The tokens and their attention mask."""
    width = max(map(len, rows))

    def pad(row: Tokens) -> Tokens:
        return (0,) * (width - len(row)) + row if left else row + (0,) * (width - len(row))

    masks = [pad((1,) * len(row)) for row in rows]
    return torch.tensor([pad(row) for row in rows], device=device), torch.tensor(masks, device=device)


def decoder_inputs(model: Any, jobs: Sequence[Scoring]) -> torch.Tensor:
    """For an encoder-decoder model: each continuation, one step late."""
    start = model.generation_config.decoder_start_token_id
    return padded([(start, *job.continuation[:-1]) for job in jobs], model.device)[0]


def add_likelihood(job: Scoring, logits: torch.Tensor) -> None:
    """`logits` begins with a row for each token of the continuation."""
    logits = logits[: len(job.continuation)].float()
    targets = torch.tensor(job.continuation, device=logits.device)
    logprobs = logits.log_softmax(dim=-1).gather(1, targets[:, None])
    job.add(logprobs.double().sum().item(), bool((logits.argmax(dim=-1) == targets).all()))
