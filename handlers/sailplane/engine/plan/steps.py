"""The steps that come from elsewhere than the diff: a new resource's fields, a secret's keys, a manifest's edits."""

from collections.abc import Iterator
from typing import Any

from sailplane.engine.plan.model import Cause, Step
from sailplane.manifests.secret import HIDDEN
from sailplane.manifests.secret_entries import Entries


def steps_between(before: Any, after: Any, path: str, cause: Cause) -> Iterator[Step]:
    """One for each value that differs. It looks inside mappings, and takes lists whole."""
    if all(isinstance(side, dict | None) for side in (before, after)) and (before or after):
        before, after = before or {}, after or {}
        for name in after | before:
            yield from steps_between(before.get(name), after.get(name), f"{path}.{name}".removeprefix("."), cause)
    elif before != after:
        yield Step(path, before, after, cause)


def secret_steps(before: Entries, after: Entries, path: str) -> Iterator[Step]:
    for key in sorted({*before, *after}):
        if before.get(key) != after.get(key):
            yield Step(f"{path}.{key}", HIDDEN if key in before else None, HIDDEN if key in after else None, "secret")
