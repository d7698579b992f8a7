"""The fast path of causal models: every distinct beginning of a sequence is run once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch

from evalrepro.models.hf.decoding import Decoder
from evalrepro.models.hf.fast.attention import Memory, StepAttention, TokenTree, TreeAttention, shared_length
from evalrepro.models.hf.fast.optimized import optimized_copy, with_custom_attention
from evalrepro.models.hf.jobs import GenerationJob, LikelihoodJob, batches_by_length
from evalrepro.models.hf.rounding import token_rounding
from evalrepro.models.hf.tokens import Tokens

Pass = tuple[list[int], torch.Tensor]
"""The wanted nodes that a pass reached, and a row of logits for each."""


class FastCausalPath:
    def __init__(self, model: Any, decoder: Decoder) -> None:
        self._model = with_custom_attention(optimized_copy(model))
        self._decoder = decoder
        self._device = model.device
        # A processor is fastest on what fits its cache, and a GPU on large pieces.
        self._tokens_per_batch_row, self._rows_per_softmax = (32, 16) if self._device.type == "cpu" else (256, 512)
        self._prefix: Tokens = ()
        self._prefix_memory: Memory = {}

    @torch.inference_mode()
    def score(self, jobs: Sequence[LikelihoodJob], batch_size: int) -> Iterator[Sequence[LikelihoodJob]]:
        tree = TokenTree()
        # The tokens that each node should predict.
        asked: dict[int, list[tuple[LikelihoodJob, int]]] = defaultdict(list)
        ending: dict[int, list[LikelihoodJob]] = defaultdict(list)
        for job in sorted(jobs, key=lambda job: job.inputs):
            nodes = tree.add(job.inputs)[len(job.context) - 1 :]
            for node, token in zip(nodes, job.continuation, strict=True):
                asked[node].append((job, token))
            ending[nodes[-1]].append(job)
        for nodes, logits in self._passes(tree, TreeAttention(tree, self._model), asked, batch_size):
            for start in range(0, len(nodes), self._rows_per_softmax):
                part = slice(start, start + self._rows_per_softmax)
                _add_likelihoods([asked[node] for node in nodes[part]], logits[part])
            del logits  # or they would be held while the next pass makes its own
            yield [job for node in nodes for job in ending.get(node, ())]

    def _passes(self, tree: TokenTree, attention: TreeAttention, wanted: Collection[int], size: int) -> Iterator[Pass]:
        while (start := attention.done) < len(tree):
            stop = min(start + size * self._tokens_per_batch_row, len(tree))
            nodes = [node for node in range(start, stop) if node in wanted]
            attention.begin_pass(stop)
            rows = torch.tensor([node - start for node in nodes] or [0], device=self._device)
            inputs = [tree.tokens[start:stop]], [tree.depths[start:stop]]
            yield nodes, self._run(*inputs, attention, logits_to_keep=rows)[0]

    def _run(self, tokens: list[list[int]], positions: list[list[int]], attention: Any, **options: Any) -> torch.Tensor:
        return self._model(
            input_ids=torch.tensor(tokens, device=self._device),
            position_ids=torch.tensor(positions, device=self._device),
            use_cache=False,
            attend=attention,
            **options,
        ).logits

    @torch.inference_mode()
    def generate(self, jobs: Sequence[GenerationJob], batch_size: int) -> Iterator[Sequence[GenerationJob]]:
        for batch in batches_by_length(jobs, batch_size):
            batch.sort(key=lambda job: job.context)
            self._decode(batch, self._prefill(batch, batch_size))
            yield batch

    def _prefill(self, batch: Sequence[GenerationJob], batch_size: int) -> StepAttention:
        """Gives each job of a sorted batch its first token. What all prompts begin with is kept for the next batch."""
        first, last = batch[0].context, batch[-1].context
        prefix = first[: shared_length(first[:-1], last)]
        tree = TokenTree()
        own_nodes = {job: tree.add(job.context)[len(prefix) :] for job in batch}
        known = shared_length(prefix, self._prefix)
        attention = TreeAttention(tree, self._model, {k: held[:, :, :known] for k, held in self._prefix_memory.items()})
        own_memory = {}
        for nodes, logits in self._passes(tree, attention, {own[-1] for own in own_nodes.values()}, batch_size):
            if read := [job for job in batch if own_nodes[job][-1] in nodes]:
                self._decoder.advance(read, logits[[nodes.index(own_nodes[job][-1]) for job in read]])
                own_memory.update({job: attention.memory_of(own_nodes[job]) for job in read})
        self._prefix, self._prefix_memory = prefix, attention.memory_of(range(len(prefix)))
        return StepAttention(self._prefix_memory, [own_memory[job] for job in batch])

    def _decode(self, batch: Sequence[GenerationJob], attention: StepAttention) -> None:
        while unfinished := [row for row, job in enumerate(batch) if not job.finish_reason]:
            if len(unfinished) < len(batch):
                batch = [batch[row] for row in unfinished]
                attention.keep(unfinished)
            attention.begin_step()
            tokens = [[job.continuation[-1]] for job in batch]
            positions = [[len(job.context) + len(job.continuation) - 1] for job in batch]
            self._decoder.advance(batch, self._run(tokens, positions, attention)[:, 0])


def _add_likelihoods(asked: Sequence[Sequence[tuple[LikelihoodJob, int]]], logits: torch.Tensor) -> None:
    """For each row of `logits`, the jobs that want the likelihood of a token there."""
    rows, jobs, tokens = zip(*((row, *ask) for row, asks in enumerate(asked) for ask in asks), strict=True)
    tops, likeliest = (each.tolist() for each in logits.max(dim=-1))
    logprobs = logits.float().log_softmax(dim=-1)[list(rows), list(tokens)].tolist()
    for row, job, token, logprob in zip(rows, jobs, tokens, logprobs, strict=True):
        job.add(logprob, token == likeliest[row], token_rounding(tops[row], logits.dtype))
