"""Resources as the rows of a table."""

from collections.abc import Sequence

from sailplane.cli import terminal
from sailplane.cli.terminal import Cell, Line, coloured, heading
from sailplane.engine.store.records import ConditionType, Record
from sailplane.manifests.keys import ResourceKey
from sailplane.query.holds import Holds
from sailplane.query.naming import labels_of
from sailplane.query.status import origin
from sailplane.query.text import age

_NARROW = ("NAMESPACE", "NAME", "SYNCED", "READY", "STATUS", "BRAKES", "DEADLINE", "EXTERNAL-NAME", "AGE", "MESSAGE")
_WIDE = (*_NARROW[:4], "UP-TO-DATE", *_NARROW[4:-1], "ACCOUNT", "REGION", "SOURCE", "MESSAGE")
_OCCASIONAL = heading("BRAKES", "DEADLINE")
_LONGEST_NAME = 40  # One ARN would push every message off the screen. Its end is what tells it from others.


class ResourceTable:
    def __init__(self, *, wide: bool = False, namespaces: bool = False) -> None:
        self._wide = wide
        self._titles = (_WIDE if wide else _NARROW)[0 if namespaces else 1 :]

    @property
    def heading(self) -> Line:
        return heading(*self._titles)

    def rows(self, records: Sequence[Record], holds: Holds) -> dict[ResourceKey, Line]:
        names = labels_of(record.key._replace(namespace="") for record in records)
        return {r.key: self._row(r, names[r.key._replace(namespace="")], holds) for r in records}

    def show(self, records: Sequence[Record], holds: Holds) -> None:
        titles, *rows = without_idle_columns([self.heading, *self.rows(records, holds).values()])
        terminal.show_table(titles, rows)

    def deleted_row(self, row: Line) -> Line:
        """The last row of a resource that is gone."""
        kept = {title: cell for title, cell in zip(self._titles, row, strict=True) if title in ("NAMESPACE", "NAME")}
        cells: dict[str, Cell] = kept | {"STATUS": coloured("Deleted"), "MESSAGE": ""}
        return [cells.get(title, "-") for title in self._titles]

    def _row(self, record: Record, name: str, holds: Holds) -> Line:
        summary, external, due = (
            holds.snapshot.summary(record),
            record.state.external,
            holds.deadline(record),
        )
        external_name = (external and external.name) or record.metadata.external_name or "-"
        if not self._wide and len(external_name) > _LONGEST_NAME:
            external_name = f"...{external_name[3 - _LONGEST_NAME :]}"
        cells: dict[str, Cell] = {
            "NAMESPACE": record.key.namespace or "-",
            "NAME": name,
            "SYNCED": condition_cell(record, "Synced"),
            "READY": condition_cell(record, "Ready"),
            "UP-TO-DATE": condition_cell(record, "UpToDate"),
            "STATUS": coloured(summary.status),
            "BRAKES": ",".join(pause.name for pause in holds.on(record)) or "-",
            "DEADLINE": f"{due.name} {due.distance}" if due else "-",
            "EXTERNAL-NAME": external_name,
            "AGE": age(record.declaration.created_at),
            "ACCOUNT": external.account if external else "-",
            "REGION": (external and external.region) or "-",
            "SOURCE": origin(record),
            "MESSAGE": summary.short_message,
        }
        return [cells[title] for title in self._titles]


def without_idle_columns(table: Sequence[Line]) -> list[Line]:
    """Brakes and deadlines take room only while there are some. The first row is the heading."""
    titles, *rows = table
    idle = {i for i, title in enumerate(titles) if title in _OCCASIONAL and all(row[i] == "-" for row in rows)}
    return _without(table, idle)


def without_external_names(table: Sequence[Line]) -> list[Line]:
    """Where a line is cut off, its message matters more."""
    return _without(table, {index for index, title in enumerate(table[0]) if title in heading("EXTERNAL-NAME")})


def _without(table: Sequence[Line], columns: set[int]) -> list[Line]:
    return [[cell for index, cell in enumerate(row) if index not in columns] for row in table]


def condition_cell(record: Record, name: ConditionType) -> Cell:
    condition = record.state.conditions.get(name)
    return coloured(str(condition.status)) if condition else "-"
