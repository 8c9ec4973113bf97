"""Polling with backoff, up to a deadline."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sailplane.query.errors import Failure
from sailplane.query.status import StatusSummary, status_lines
from sailplane.query.text import brief

sleep = time.sleep

_FIRST_INTERVAL_SECONDS = 0.2
_LONGEST_INTERVAL_SECONDS = 2.0


@dataclass(frozen=True)
class Deadline:
    """One timeout for all the waits of an operation, and where they report their progress."""

    timeout: float
    report: Callable[[str, Mapping[str, StatusSummary]], None] = lambda headline, summaries: None
    """Called after each poll with a headline, and the status of each thing that is waited for, by its label."""
    began: float = field(default_factory=lambda: time.time())

    def exceeded(self, summaries: Mapping[str, StatusSummary]) -> Failure:
        return Failure(f"timed out after {brief(self.timeout)}; the stack goes on working", status_lines(summaries))


def polls(until: Deadline | None = None) -> Iterator[None]:
    """Yields at once, then at growing intervals, and for the last time at the deadline."""
    deadline, interval = until.began + until.timeout if until else float("inf"), _FIRST_INTERVAL_SECONDS
    while True:
        began = time.time()
        yield
        now = time.time()
        if now >= deadline:
            return
        # Reading a large estate uses the table's capacity, so a slow poll is followed by a longer wait.
        sleep(min(max(interval, 2 * (now - began)), deadline - now))
        interval = min(interval * 1.2, _LONGEST_INTERVAL_SECONDS)
