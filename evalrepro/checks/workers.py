"""Checks runs in several processes. Results are taken in the caller's order, so no report depends on their number."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

T = TypeVar("T")
_INHERITED: list[Callable[[], object]] = []
"""Workers are forked, and so know the work and the caller's own plug-ins without any being pickled."""


class WorkerDiedError(Exception):
    pass


def _begin(works: Sequence[Callable[[], object]]) -> None:
    _INHERITED[:] = works
    gc.freeze()  # collecting what was inherited would copy every page of it
    gc.set_threshold(50_000)  # a run is many objects and few cycles
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback


def _do(index: int) -> bytes | None:
    """None for a result that cannot leave the process, as one that holds a user's own class may not."""
    result = _INHERITED[index]()
    try:
        return pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


class Workers(Generic[T]):
    """Say what to `expect`, `take` each result, and `close`. With one job, or off Linux, the caller's process works."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = (jobs or len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1
        self._waiting: dict[Hashable, Callable[[], T]] = {}
        self._started: dict[Hashable, Future[bytes | None]] = {}
        self._pool: ProcessPoolExecutor | None = None
        self._taken: set[Hashable] = set()
        self._is_worthwhile = False

    def expect(self, key: Hashable, work: Callable[[], T]) -> None:
        if self._jobs > 1 and key not in self._taken:
            self._waiting.setdefault(key, work)
            self._is_worthwhile |= len(self._waiting) > 1

    def take(self, key: Hashable, work: Callable[[], T]) -> T:
        self._taken.add(key)
        if not (self._is_worthwhile and key in self._waiting):
            self._waiting.pop(key, None)
            return work()
        try:
            try:
                done = self._result(key, self._waiting)
            except WorkerDiedError:  # one death fails all that were under way, so this one is tried alone
                done = self._result(key, {key: work})
        finally:
            del self._waiting[key]
        try:
            result: T = pickle.loads(done) if done else work()
        except (pickle.UnpicklingError, AttributeError, ImportError):
            return work()
        return result

    def _result(self, key: Hashable, works: dict[Hashable, Callable[[], T]]) -> bytes | None:
        import multiprocessing
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        try:
            if key not in self._started:
                self._stop()
                forking, count = multiprocessing.get_context("fork"), min(self._jobs, len(works))
                self._pool = ProcessPoolExecutor(count, forking, partial(_begin, list(works.values())))
                self._started = {each: self._pool.submit(_do, index) for index, each in enumerate(works)}
            return self._started.pop(key).result()
        except BrokenProcessPool:
            self._stop()
            raise WorkerDiedError from None

    def close(self) -> None:
        """What was expected and not taken is forgotten."""
        self._stop()
        self._waiting, self._is_worthwhile = {}, False

    def _stop(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool, self._started = None, {}
