"""Runs jobs side by side, so that one's wait for a provider holds up no other.

Only one job runs at any moment, as with coroutines. So the engine, pydantic and the SDK need not be thread-safe.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_turn = threading.Lock()
_job = threading.local()


def interleaved(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    def in_turn(item: T) -> R:
        _job.running = True
        with _turn:
            return work(item)

    with ThreadPoolExecutor(max(len(items), 1)) as pool:
        return list(pool.map(in_turn, items))


@contextmanager
def waiting() -> Iterator[None]:
    """Lets the other jobs run meanwhile. Outside `interleaved` it does nothing."""
    if not getattr(_job, "running", False):
        yield
        return
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()


@contextmanager
def without_yielding() -> Iterator[None]:
    """Keeps the turn, even while `waiting`."""
    was_running, _job.running = getattr(_job, "running", False), False
    try:
        yield
    finally:
        _job.running = was_running
