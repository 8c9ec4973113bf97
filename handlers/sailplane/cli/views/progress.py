"""Shows long work on standard error: redrawn in place on a terminal, and otherwise as a line for each change."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner

from sailplane.cli import terminal
from sailplane.cli.estate.standing import Standing, coloured
from sailplane.cli.terminal import Line, Span
from sailplane.cli.times import age

Show = Callable[[str, Mapping[str, Standing]], None]
"""Takes a headline, and how each thing stands, by its label."""

_FINISHED = ("Ready", "Deleted", "Renamed", "Read")


@contextmanager
def progress() -> Iterator[Show]:
    if not terminal.is_live(sys.stderr):
        yield _Log().show
        return
    began, spinner, screen = time.time(), Spinner("dots"), terminal.console(sys.stderr)
    with Live(spinner, console=screen, transient=True, redirect_stdout=False, redirect_stderr=False) as live:

        def show(headline: str, standings: Mapping[str, Standing]) -> None:
            spinner.update(text=terminal.styled([[headline, Span(f"  {age(began)}" if standings else "", "dim")]]))
            entries = list(standings.items())
            if len(entries) > screen.height - 3:
                entries.sort(key=lambda entry: entry[1].word in _FINISHED)
            rows: list[Line] = [[label, coloured(standing.word), standing.gist] for label, standing in entries]
            live.update(Group(spinner, terminal.styled(on_one_screen(terminal.columns(rows, indent=2), screen.height))))

        yield show


def on_one_screen(lines: list[Line], height: int) -> list[Line]:
    room = max(height - 3, 1)
    return lines if len(lines) <= room else [*lines[:room], [Span(f"and {len(lines) - room:,} more", "dim")]]


def described(label: str, standing: Standing) -> str:
    return ": ".join(filter(None, (label, *standing)))


class _Log:
    def __init__(self) -> None:
        self._shown: dict[str, Standing] = {}

    def show(self, headline: str, standings: Mapping[str, Standing]) -> None:
        for label, standing in standings.items():
            if standing.word != "Pending":
                if _is_news(self._shown.get(label), standing):
                    terminal.note(described(label, standing))
                self._shown[label] = standing


def _is_news(earlier: Standing | None, standing: Standing) -> bool:
    if earlier is None:
        return standing.word != "Ready"  # Most resources of a folder are not touched by a sync.
    if earlier.word != standing.word:
        return True
    # A resource that waits has not changed just because one of those that it waits for has.
    return standing.word != "Waiting" and standing.message not in ("", earlier.message)
