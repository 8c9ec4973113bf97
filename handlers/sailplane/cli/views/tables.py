"""Resources as the rows of a table."""

from collections.abc import Mapping, Sequence

from sailplane.cli import terminal
from sailplane.cli.terminal import Cell, Line, coloured, heading
from sailplane.engine.api.state import ConditionType
from sailplane.engine.store.records import Record
from sailplane.query.holds import holds_on, next_step
from sailplane.query.naming import labels_of
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import origin
from sailplane.query.text import age

Row = Mapping[str, Cell]
"""Cells by column title. It may have more than a table shows."""

_NARROW = ("NAMESPACE", "NAME", "SYNCED", "READY", "STATUS", "BRAKES", "DEADLINE", "EXTERNAL-NAME", "AGE", "MESSAGE")
_WIDE = (*_NARROW[:4], "UP-TO-DATE", *_NARROW[4:-1], "ACCOUNT", "REGION", "SOURCE", "MESSAGE")
_HIDDEN_IF_EMPTY = ("BRAKES", "DEADLINE")
_LONGEST_NAME = 40  # One ARN would push every message off the screen. Its end is what tells it from others.


def resource_titles(*, wide: bool, namespaces: bool) -> Sequence[str]:
    return (_WIDE if wide else _NARROW)[0 if namespaces else 1 :]


def resource_rows(snapshot: Snapshot, records: Sequence[Record], *, wide: bool) -> list[Row]:
    names = labels_of(record.key._replace(namespace="") for record in records)
    return [_row(snapshot, record, names[record.key._replace(namespace="")], wide=wide) for record in records]


def show_resources(snapshot: Snapshot, records: Sequence[Record], *, wide: bool) -> None:
    titles = resource_titles(wide=wide, namespaces=any(record.key.namespace for record in records))
    show_rows(titles, resource_rows(snapshot, records, wide=wide))


def show_rows(titles: Sequence[str], rows: Sequence[Row]) -> None:
    top, *lines = tabulated(titles_in_use(titles, rows), rows)
    terminal.show_table(top, lines)


def titles_in_use(titles: Sequence[str], rows: Sequence[Row]) -> list[str]:
    return [title for title in titles if title not in _HIDDEN_IF_EMPTY or any(row[title] != "-" for row in rows)]


def tabulated(titles: Sequence[str], rows: Sequence[Row]) -> list[Line]:
    """The heading, and a line for each row."""
    return [heading(*titles), *([row.get(title, "") for title in titles] for row in rows)]


def condition_cell(record: Record, name: ConditionType) -> Cell:
    condition = record.state.conditions.get(name)
    return coloured(str(condition.status)) if condition else "-"


def _row(snapshot: Snapshot, record: Record, name: str, *, wide: bool) -> Row:
    summary, external, step = snapshot.summary(record), record.state.external, next_step(snapshot, record)
    external_name = record.state.external_name or record.metadata.external_name or "-"
    if not wide and len(external_name) > _LONGEST_NAME:
        external_name = f"...{external_name[3 - _LONGEST_NAME :]}"
    return {
        "NAMESPACE": record.key.namespace or "-",
        "NAME": name,
        "SYNCED": condition_cell(record, "Synced"),
        "READY": condition_cell(record, "Ready"),
        "UP-TO-DATE": condition_cell(record, "UpToDate"),
        "STATUS": coloured(summary.status),
        "BRAKES": ",".join(hold.name for hold in holds_on(snapshot, record)) or "-",
        "DEADLINE": f"{step.name} {step.countdown}" if step else "-",
        "EXTERNAL-NAME": external_name,
        "AGE": age(record.declaration.created_at),
        "ACCOUNT": external.account if external else "-",
        "REGION": (external and external.region) or "-",
        "SOURCE": origin(record),
        "MESSAGE": summary.short_message,
    }
