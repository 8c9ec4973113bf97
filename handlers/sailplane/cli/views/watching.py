"""`get -w`: a table that is redrawn on a terminal, and otherwise gains a row for each change."""

import sys
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from rich.live import Live

from sailplane.cli import terminal
from sailplane.cli.terminal import Line
from sailplane.cli.views.progress import on_one_screen
from sailplane.cli.views.tables import without_external_names, without_idle_columns
from sailplane.query.polling import polls


class Row(NamedTuple):
    cells: Line
    state: object
    """Differs whenever the row does, other than by ageing."""
    deleted_row: Line
    """Shown once the row is gone."""
    at_rest: bool


def watch_table(heading: Line, read: Callable[[], Mapping[Hashable, Row]]) -> None:
    if terminal.is_live(sys.stdout):
        _redraw(heading, read)
    else:
        _append(heading, read)


def _redraw(heading: Line, read: Callable[[], Mapping[Hashable, Row]]) -> None:
    screen = terminal.console(sys.stdout)
    with Live(console=screen, auto_refresh=False) as live:
        for _ in polls():
            rows = list(read().values())
            if len(rows) > screen.height - 4:
                rows.sort(key=lambda row: row.at_rest)
            table = without_idle_columns([heading, *(row.cells for row in rows)])
            lines = terminal.columns(table)
            if any(terminal.styled([line]).cell_len > screen.width for line in lines[: screen.height]):
                lines = terminal.columns(without_external_names(table))
            live.update(terminal.styled(on_one_screen(lines, screen.height)), refresh=True)


def _append(heading: Line, read: Callable[[], Mapping[Hashable, Row]]) -> None:
    shown: Mapping[Hashable, Row] = {}
    widths: list[int] = []
    for _ in polls():
        rows = read()
        lines = [row.cells for key, row in rows.items() if key not in shown or shown[key].state != row.state]
        lines += [row.deleted_row for key, row in shown.items() if key not in rows]
        if lines:
            terminal.show_lines(terminal.columns(lines if widths else [heading, *lines], widths=widths))
        shown = rows
