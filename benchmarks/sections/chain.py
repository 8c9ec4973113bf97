"""How a job queue, its environment, its subnet and its VPC get their turns, when the cloud is slow."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from benchmarks import estates
from benchmarks.options import Options
from benchmarks.report import Row, at_most
from benchmarks.rig import Rig
from sailplane.adapters.outbox import task_in
from sailplane.engine.store.events import read_events

_CHAIN = ("VPC", "Subnet", "ComputeEnvironment", "JobQueue")
_TRANSITION_SECONDS = 120


def measure(options: Options) -> Iterator[Row]:
    with Rig() as rig:
        rig.cloud.timeline.transition_seconds = _TRANSITION_SECONDS
        ledger = rig.create(estates.pairs(1)[::-1])
        times = {
            (event["data"].get("kind"), event["data"]["reason"]): datetime.fromisoformat(event["time"]).timestamp()
            for event in read_events(rig.table)
        }
    timers = [task for task in map(task_in, ledger.messages) if task and task.due]
    early = [t for kind in _CHAIN for t in timers if f"#{kind}." in t.pk and t.due < times[kind, "Created"]]
    yield at_most("Timers that woke a link before its creation, with no sweep", len(early), 0)
    lag = max(times[user, "Created"] - times[target, "Ready"] for target, user in pairwise(_CHAIN))
    yield Row("Longest time from a target's `Ready` to its user's `Created`", f"{lag:.1f} virtual seconds")
