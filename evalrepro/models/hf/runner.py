"""Chooses the path for each job, holds the fast path to the plain one, and keeps within memory."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from evalrepro.contract.contract import Runtime
from evalrepro.errors import InputError
from evalrepro.models.hf.architectures import PACKABLE, SHAREABLE_ENCODERS, packing_limit
from evalrepro.models.hf.decoding import Decoder
from evalrepro.models.hf.fast.causal import FastCausalPath
from evalrepro.models.hf.fast.encoder_decoder import FastEncoderDecoderPath
from evalrepro.models.hf.jobs import GenerationJob, Job, LikelihoodJob, ModelPath
from evalrepro.models.hf.loading import devices_of
from evalrepro.models.hf.plain import PlainPath

Work = Callable[[Sequence[Job], int], Iterator[Sequence[Job]]]

_CHECKED_JOBS: dict[type, int] = {LikelihoodJob: 3, GenerationJob: 2}
_FIRST_GROUP_SIZE = 12


class _DisagreementError(Exception):
    pass


class Runner:
    def __init__(self, model: Any, decoder: Decoder, runtime: Runtime) -> None:
        self._plain = PlainPath(model, decoder)
        self._batch_size = runtime.batch_size
        self._fast_limit = packing_limit(model.config)
        self._checked_lengths: dict[type, list[int]] = {LikelihoodJob: [], GenerationJob: []}
        self._finished: Counter[str] = Counter()
        self._fast: ModelPath | None = None
        self._why_plain: str | None = None
        model_type = model.config.model_type
        if not runtime.fast:
            self._why_plain = "`fast` is off"
        elif len(devices := devices_of(model)) > 1 or devices == ["disk"]:
            self._why_plain = "the model is spread over several devices"
        elif model.config.is_encoder_decoder and model_type in SHAREABLE_ENCODERS:
            self._fast = FastEncoderDecoderPath(model, decoder)
        elif model_type in PACKABLE:
            self._fast = FastCausalPath(model, decoder)
        else:
            self._why_plain = f"the fast path is not known to hold for `{model_type}`"

    def score(self, jobs: Sequence[LikelihoodJob]) -> Iterator[LikelihoodJob]:
        return self._run(jobs, self._fast.score if self._fast else None, self._plain.score)

    def generate(self, jobs: Sequence[GenerationJob]) -> Iterator[GenerationJob]:
        return self._run(jobs, self._fast.generate if self._fast else None, self._plain.generate)

    def record(self) -> dict[str, Any]:
        """Which path ran, and why."""
        record = {"path": " and ".join(sorted(self._finished)), "batch_size_used": self._batch_size}
        return record | ({"plain_because": self._why_plain} if "plain" in self._finished else {})

    def _run(self, jobs: Sequence[Job], fast: Work[Job] | None, plain: Work[Job]) -> Iterator[Job]:
        pending = dict.fromkeys(jobs)
        for job in self._run_fast(jobs, fast) if fast else ():
            del pending[job]
            self._finished["fast"] += 1
            yield job
        for finished in self._with_oom_retry(plain, list(pending)):
            self._finished["plain"] += len(finished)
            yield from finished

    def _run_fast(self, jobs: Sequence[Job], work: Work[Job]) -> Iterator[Job]:
        """Yields the jobs whose results can be trusted, and leaves the others to the plain path."""
        eligible = [job for job in jobs if job.length <= self._fast_limit]
        if len(eligible) < len(jobs):
            self._why_plain = f"the fast path holds for this model up to {self._fast_limit:.0f} tokens"
        try:
            for finished in _with_large_first_group(self._with_oom_retry(work, eligible), _FIRST_GROUP_SIZE):
                # One sequence that overflows can spoil others that are packed with it.
                if len(finite := [job for job in finished if math.isfinite(job.logprob)]) < len(finished):
                    self._why_plain = "the fast path gave values that are not finite"
                self._check(finite)
                yield from finite
        except _DisagreementError as error:
            self._fast, self._why_plain = None, str(error)
        except Exception as error:  # it leans on transformers' inner workings, which the plain path does not
            self._fast, self._why_plain = None, f"the fast path failed: {type(error).__name__}: {error}"

    def _check(self, finished: Sequence[Job]) -> None:
        """Scores some continuations, given or generated, on the plain path. One pass checks a generation's every step.

        The first jobs of each kind are checked, and later any that is over twice as long as those.
        """
        if not finished:
            return
        kind: type = type(finished[0])
        lengths = self._checked_lengths[kind]
        still_to_check = _CHECKED_JOBS[kind] - len(lengths)
        chosen = _sample_by_length(finished, max(1, still_to_check))
        if still_to_check <= 0 and chosen[0].length <= 2 * max(lengths):
            return
        references = {LikelihoodJob(job.context, job.continuation): job for job in chosen}
        for (reference,) in self._plain.score(list(references), 1):
            difference = abs(reference.logprob - references[reference].logprob)
            if not difference <= reference.rounding:
                raise _DisagreementError(f"a log-likelihood on the fast path was off by {difference:.2g}")
        lengths += [job.length for job in chosen]

    def _with_oom_retry(self, work: Work[Job], jobs: Sequence[Job]) -> Iterator[Sequence[Job]]:
        pending = dict.fromkeys(jobs)
        while pending:
            for job in pending:
                job.restart()
            try:
                for finished in work(list(pending), self._batch_size):
                    for job in finished:
                        del pending[job]
                    yield finished
                return
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback holds on to the tensors.
            if self._batch_size == 1:
                message = "the model ran out of memory, even at a batch size of 1"
                raise InputError(message, fix="use shorter prompts, a smaller dtype, or a device with more memory")
            self._batch_size //= 2
            torch.cuda.empty_cache()


def _sample_by_length(jobs: Sequence[Job], count: int) -> list[Job]:
    """The longest job, then others from across the range of lengths."""
    ordered = sorted(jobs, key=lambda job: -job.length)
    return ordered[:: max(1, len(ordered) // count)][:count]


def _with_large_first_group(groups: Iterator[Sequence[Job]], least: int) -> Iterator[Sequence[Job]]:
    """The first groups are joined, so that the check has jobs to choose from before any result is given out."""
    first: list[Job] = []
    for group in groups:
        first += group
        if len(first) >= least:
            break
    yield first
    yield from groups


def _is_out_of_memory(error: Exception) -> bool:
    signs = ("out of memory", "can't allocate memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
