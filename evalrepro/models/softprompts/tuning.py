"""Tunes one soft prompt on a frozen model, and can go on from where an earlier process stopped."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from msgspec.structs import replace

from evalrepro.contract.library import Tuning
from evalrepro.errors import InputError
from evalrepro.models.hf.jobs import LikelihoodJob, decoder_inputs, padded
from evalrepro.models.requests import Request
from evalrepro.models.softprompts.answers import gold_answer
from evalrepro.models.softprompts.prompted import PromptedModel, read_tensors, write_tensors

# A prompt starts as the embeddings of tokens drawn from the first of the vocabulary, which are its commonest.
_STARTING_TOKENS = 5000
_OPTIMIZER = "adam."


def batches_for(instances: Sequence[Request], tuning: Tuning) -> list[list[Request]]:
    """One for each step."""
    random, size = Random(f"{tuning.seed}/order"), tuning.batch_size
    epochs = [random.sample(instances, len(instances)) for _ in range(tuning.epochs)]
    return [epoch[start : start + size] for epoch in epochs for start in range(0, len(epoch), size)]


class PromptTuner:
    """A step follows from the saved state and its batch alone, so an interruption does not change the result."""

    def __init__(self, model: PromptedModel, tuning: Tuning, checkpoint: Path) -> None:
        self._model, self._checkpoint = model, checkpoint
        saved = read_tensors(checkpoint, "delete the file") if checkpoint.is_file() else {}
        self.losses: list[float] = saved["losses"].tolist() if saved else []
        self.prompt = (saved["prompt"] if saved else self._starting_prompt(tuning)).requires_grad_()
        self._optimizer = torch.optim.Adam([self.prompt], lr=tuning.learning_rate)
        self._optimizer.state[self.prompt] = {
            name.removeprefix(_OPTIMIZER): tensor for name, tensor in saved.items() if name.startswith(_OPTIMIZER)
        }

    def _starting_prompt(self, tuning: Tuning) -> torch.Tensor:
        network, tokenizer = self._model.network, self._model.tokenizer
        common = sorted(set(range(min(_STARTING_TOKENS, len(tokenizer)))) - set(tokenizer.all_special_ids))
        tokens = torch.tensor(Random(f"{tuning.seed}/start").choices(common, k=tuning.length), device=network.device)
        vectors: torch.Tensor = network.get_encoder().embed_tokens.words(tokens)
        return vectors.float().cpu()

    def step(self, batch: Sequence[Request]) -> None:
        self._model.use(self.prompt)
        self._optimizer.zero_grad()
        try:
            loss = self._loss([self._job(request) for request in batch])
            torch.autograd.backward(loss)
        except torch.OutOfMemoryError:
            raise InputError("tuning ran out of memory", fix="lower the library's `batch_size`") from None
        self._optimizer.step()
        if not (math.isfinite(loss.item()) and self.prompt.isfinite().all()):
            message = f"tuning on `{batch[0].task}` gave values that are not finite at step {len(self.losses) + 1}"
            raise InputError(message, fix="lower the library's `learning_rate`, or use bfloat16 or float32")
        self.losses.append(loss.item())

    def _job(self, request: Request) -> LikelihoodJob:
        """The input as evaluation gives it, and the right answer with the tokenizer's end token."""
        item = request.item
        if item.contexts:
            request = replace(request, item=replace(item, prompt=item.contexts[item.gold[0]]))
        return LikelihoodJob(self._model.prompt(request, 0), tuple(self._model.tokenizer.encode(gold_answer(request))))

    def _loss(self, jobs: Sequence[LikelihoodJob]) -> torch.Tensor:
        network = self._model.network
        tokens, mask = padded([job.context for job in jobs], network.device)
        answers, scored = padded([job.continuation for job in jobs], network.device)
        inputs = decoder_inputs(network, jobs)
        logits = network(input_ids=tokens, attention_mask=mask, decoder_input_ids=inputs, use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits[scored.bool()].float(), answers[scored.bool()])

    def save(self) -> None:
        state = {_OPTIMIZER + name: tensor for name, tensor in self._optimizer.state[self.prompt].items()}
        write_tensors(self._checkpoint, {"prompt": self.prompt, "losses": torch.tensor(self.losses), **state})
