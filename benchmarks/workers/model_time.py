"""Runs either tool's own command in this process, and then prints, as JSON, the seconds that it spent in the model.

    python -m benchmarks.workers.model_time evalrepro ARGUMENT...
    python -m benchmarks.workers.model_time lm-eval ARGUMENT...
    python -m benchmarks.workers.model_time lm-eval-sizes 1,8,32 ARGUMENT...    the same, for each batch size

For both tools, model time covers tokenizing and answering, and leaves out imports, loading and building prompts.
Ours includes the check of the fast path against the plain one.
"""

from __future__ import annotations

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SECONDS: Counter[str] = Counter()


@contextmanager
def timing(label: str = "model") -> Iterator[None]:
    start = time.perf_counter()
    yield
    SECONDS[label] += time.perf_counter() - start


def run_evalrepro(arguments: list[str]) -> int:
    from evalrepro.cli.main import main
    from evalrepro.models import backend

    open_backend = backend.open_backend

    def open_timed(*args: Any) -> Any:
        opened: Any = open_backend(*args)
        respond = opened.respond

        def timed_respond(requests: Any) -> Any:
            _ = opened.network  # loads the weights
            with timing():
                return iter(list(respond(requests)))

        opened.respond, opened.excess_tokens = timed_respond, timing()(opened.excess_tokens)
        return opened

    backend.open_backend = open_timed
    return main(arguments)


def run_lm_eval(arguments: list[str], wrap: Callable[[Any], Any]) -> int:
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.models.huggingface import HFLM

    HFLM.loglikelihood, HFLM.generate_until = wrap(HFLM.loglikelihood), wrap(HFLM.generate_until)
    sys.argv = ["lm_eval", *arguments]
    cli_evaluate()
    return 0


def at_each_size(sizes: list[str]) -> Callable[[Any], Any]:
    def wrap(answer: Any) -> Any:
        def answer_repeatedly(model: Any, requests: Any) -> Any:
            answers = answer(model, requests[:1])  # the first call is slower, whatever its size
            for size in sizes:
                model.batch_size_per_gpu = int(size)
                with timing(size):
                    answers = answer(model, requests)
            return answers

        return answer_repeatedly

    return wrap


if __name__ == "__main__":
    tool, *rest = sys.argv[1:]
    if tool == "evalrepro":
        code = run_evalrepro(rest)
    elif tool == "lm-eval":
        code = run_lm_eval(rest, timing())
    else:
        code = run_lm_eval(rest[1:], at_each_size(rest[0].split(",")))
    print(json.dumps(SECONDS))
    sys.exit(code)
