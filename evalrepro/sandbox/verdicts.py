"""Whether programs pass their tests, and whether another machine might have found otherwise."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from evalrepro.sandbox.bubblewrap import Ending, require_sandbox, run_program
from evalrepro.scoring.items import Execution

_SLOW_SECONDS = 0.5
_IMPORT = re.compile(r"^[ \t]*(?:from|import) +(\w+)", re.MULTILINE)
_UNSTEADY = {"random", "secrets", "uuid", "time", "datetime", "os", "threading", "multiprocessing", "subprocess"}
_LIMITS = {
    "timeout": "it ran out of time here",
    "MemoryError": "it ran out of memory here",
    "RecursionError": "it went deeper than this version of Python allows",
    "BlockingIOError": "it starts a process, which the sandbox refuses",
}


def _doubt(source: str, ending: Ending) -> str | None:
    if ending.error in ("ModuleNotFoundError", "ImportError"):
        return f"`{ending.detail}` cannot be imported here"
    if ending.error in _LIMITS:
        return _LIMITS[ending.error]
    if ending.error == "SyntaxError":
        return "it may be written for a later Python" if ending.detail.startswith("f-string") else None
    if ending.seconds > _SLOW_SECONDS:
        return "it is slow enough to run out of time on another machine"
    # HumanEval's own tests draw random numbers, which decides nothing for most programs.
    modules = set(_IMPORT.findall(source.partition("\ndef check(")[0]))
    if unsteady := sorted((modules - sys.stdlib_module_names) | (modules & _UNSTEADY)):
        return f"it imports `{unsteady[0]}`, which another machine may lack or run otherwise"
    seeds = (1, 2, 3) if "set(" in source or "random" in source else ()
    if any(run_program(source, seed).error != ending.error for seed in seeds):
        return "its result depends on chance, or on the order of a set"
    return None


@lru_cache(maxsize=8192)  # a sweep's runs share many programs
def _execute(source: str) -> Execution:
    ending = run_program(source)
    return Execution(ending.error is None, ending.error, _doubt(source, ending))


def execute(programs: Sequence[str]) -> list[Execution]:
    """One program on each core at a time."""
    require_sandbox()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(_execute, programs))
