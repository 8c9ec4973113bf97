"""Shows long work on standard error: redrawn in place on a terminal, and otherwise as a line for each change."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from math import inf

from rich.console import Group
from rich.spinner import Spinner

from sailplane.cli import terminal
from sailplane.cli.terminal import Line, Span, coloured
from sailplane.manifests.keys import ResourceKey
from sailplane.operations.following import Change, follow
from sailplane.operations.stack import Stack
from sailplane.query.naming import full_name
from sailplane.query.polling import Deadline
from sailplane.query.status import StatusSummary, described, grouped_lines
from sailplane.query.text import age, counted

_FINISHED = ("Ready", "Deleted", "Renamed", "Read")
_TALLIED_AS = {"Deleted": "removed", "Renamed": "renamed"}


def with_progress(timeout: float) -> Deadline:
    """A deadline whose waits show on standard error."""
    return Deadline(timeout, _Spinner().show if terminal.is_live(sys.stderr) else _Log().show)


def show_effects(effects: Iterable[tuple[ResourceKey, str]]) -> int:
    """Prints a line for each resource as it comes, as kubectl does. Returns their number."""
    count = 0
    for key, effect in effects:
        terminal.show(f"{full_name(key)} {effect}")
        count += 1
    return count


def show_following(stack: Stack, change: Change, deadline: Deadline, *, retries: float = inf) -> None:
    summaries = follow(stack, change, deadline, retries=retries)
    for label, summary in summaries.items():
        if summary.message:
            terminal.remark(described(label, summary))
    counts = Counter(_TALLIED_AS.get(summary.status, "ready") for summary in summaries.values())
    tally = ", ".join(f"{counted(count, 'resource')} {word}" for word, count in counts.items()) or "no resources"
    terminal.note(Span("Done", "green"), f" in {age(deadline.began)}: {tally}.")


def on_one_screen(lines: list[Line], height: int) -> list[Line]:
    room = max(height - 3, 1)
    return lines if len(lines) <= room else [*lines[:room], [Span(f"and {len(lines) - room:,} more", "dim")]]


class _Spinner:
    def __init__(self) -> None:
        self._began, self._spinner = time.time(), Spinner("dots")

    def show(self, headline: str, summaries: Mapping[str, StatusSummary]) -> None:
        elapsed, height = f"  {age(self._began)}" if summaries else "", terminal.console(sys.stderr).height
        self._spinner.update(text=terminal.styled([[headline, Span(elapsed, "dim")]]))
        entries = list(summaries.items())
        if len(entries) > height - 3:
            entries.sort(key=lambda entry: entry[1].status in _FINISHED)
        rows = terminal.columns(
            [[label, coloured(summary.status), summary.short_message] for label, summary in entries], indent=2
        )
        terminal.show_transient(Group(self._spinner, terminal.styled(on_one_screen(rows, height))))


class _Log:
    def __init__(self) -> None:
        self._shown: dict[str, StatusSummary] = {}

    def show(self, headline: str, summaries: Mapping[str, StatusSummary]) -> None:
        begun = {label: summary for label, summary in summaries.items() if summary.status != "Pending"}
        changed = {label: summary for label, summary in begun.items() if _has_changed(self._shown.get(label), summary)}
        # A mass removal reaches its hold over several polls. The wait's failure counts them all.
        told = {summary for summary in self._shown.values() if summary.status == "Held"}
        for line in grouped_lines({label: summary for label, summary in changed.items() if summary not in told}):
            terminal.note(line)
        self._shown |= begun


def _has_changed(earlier: StatusSummary | None, summary: StatusSummary) -> bool:
    if earlier is None:
        return summary.status != "Ready"  # Most resources of a folder are not touched by a sync.
    if earlier.status != summary.status:
        return True
    # A resource that waits has not changed just because one of those that it waits for has.
    return summary.status != "Waiting" and summary.message not in ("", earlier.message)
