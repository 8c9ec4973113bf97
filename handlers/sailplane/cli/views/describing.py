"""What `describe` prints about one resource."""

import sys
import time
from collections.abc import Iterable, Iterator

from sailplane.cli import terminal
from sailplane.cli.terminal import Cell, Line, Span, coloured, heading
from sailplane.cli.views.events import drift_text, event_rows
from sailplane.engine.api.times import timestamp
from sailplane.engine.store.edges import DEPENDENCIES, users_of
from sailplane.engine.store.events import read_events
from sailplane.engine.store.files import Source
from sailplane.engine.store.records import Record
from sailplane.query.formats import as_yaml
from sailplane.query.holds import holds_on, next_step
from sailplane.query.objects import as_object
from sailplane.query.snapshot import Snapshot, causes_of, linked_keys
from sailplane.query.status import StatusSummary, described, origin
from sailplane.query.text import abridged, age

_LATEST_EVENTS = 6
_LISTED = 8


def description(snapshot: Snapshot, record: Record) -> Iterator[Line]:
    summary = snapshot.summary(record)
    yield [Span(record.key.label, "bold"), f" ({record.declaration.body['apiVersion']})"]
    fields: dict[str, Iterable[Cell]] = {
        "Status": [coloured(summary.status)],
        "Why": filter(None, [summary.message]),
        "Held by" if record.withdrawn else "Waits for": _blockers(snapshot, record),
        "Deadline": _deadlines(snapshot, record),
        "Holds": (hold.message for hold in holds_on(snapshot, record)),
        "Source": _source(snapshot, record),
        "Cloud": _location(record),
        "Drift": map(drift_text, record.state.updates.drift),
    }
    yield from _fields(fields)

    def unless_repeated(message: str) -> str:
        return "(as above)" if message and message == summary.message else message

    generation = record.declaration.generation
    conditions = [
        [
            name,
            coloured(str(c.status)),
            c.reason,
            age(c.since),
            f"{c.generation}/{generation}",
            unless_repeated(c.message),
        ]
        for name, c in sorted(record.state.conditions.items())
    ]
    yield from _section("Conditions", heading("TYPE", "STATUS", "REASON", "AGE", "GENERATION", "MESSAGE"), conditions)
    events = list(read_events(snapshot.table, str(record.key)))[-_LATEST_EVENTS:]
    yield from _section("Latest events", heading("AGE", "REASON", "MESSAGE"), list(event_rows(events, subjects=False)))

    uses = [key.label for key in linked_keys(record, *DEPENDENCIES) if snapshot.get(key)]
    users = sorted({user.label for _, user in users_of(snapshot.table, str(record.key), *DEPENDENCIES)})
    if uses or users:
        yield []
        yield from _fields({"Uses": uses, "Used by": users})
    # On a terminal, a long manifest would push the answer off the screen.
    if not sys.stdout.isatty():
        yield from _manifest(snapshot, record)


def _manifest(snapshot: Snapshot, record: Record) -> Iterator[Line]:
    shown = as_object(record, snapshot.settings)
    observed = shown.pop("status").get("atProvider")
    for title, values in (("Manifest", shown), ("At the provider", observed)):
        if values:
            yield from ([], heading(f"{title}:"), *(["  ", line] for line in as_yaml(values).splitlines()))


def _fields(fields: dict[str, Iterable[Cell]]) -> list[Line]:
    rows: list[Line] = []
    for title, values in fields.items():
        cells = abridged(list(values), _LISTED)
        rows += [[Span("" if index else f"{title}:", "bold"), cell] for index, cell in enumerate(cells)]
    return terminal.columns(rows)


def _section(title: str, titles: Line, rows: Iterable[Line]) -> list[Line]:
    table = [titles, *rows]
    return [[], heading(f"{title}:"), *terminal.columns(table, indent=2)] if len(table) > 1 else []


def _blockers(snapshot: Snapshot, record: Record) -> Iterator[str]:
    nearest = record.blocked_by
    for key in nearest:
        other = snapshot.get(key)
        yield described(key.label, snapshot.summary(other) if other else StatusSummary("not declared"))
    further = (cause for cause in causes_of(snapshot, record) if cause.key not in nearest)
    yield from (f"and in turn {described(cause.key.label, snapshot.summary(cause))}" for cause in further)


def _deadlines(snapshot: Snapshot, record: Record) -> Iterator[str]:
    schedule, due = record.schedule, next_step(snapshot, record)
    if due and due.name == "grace-end":
        when = f"at {timestamp(due.at)}, {due.countdown}"
        if any(hold.blocks_removal for hold in holds_on(snapshot, record)):
            yield f"the grace period ends {when}, and then its holds keep it"
        else:
            yield f"removal starts {when}, unless it is declared again"
    elif schedule.is_leased(time.time()):
        yield "a reconcile is running"
    elif schedule.unfinished:
        yield "a reconcile is queued"
    elif due:
        yield f"the next {due.name} is at {timestamp(due.at)}, {due.countdown}"
    elif record.state.progress == "failed" and not snapshot.pause_on(record):
        yield "it is retried when its manifest changes, or by the next sweep"


def _source(snapshot: Snapshot, record: Record) -> Iterator[str]:
    declaration = record.declaration
    if declaration.withdrawn_at is None:
        yield origin(record)
    else:
        yield f"{origin(record)}, withdrawn {age(declaration.withdrawn_at)} ago"
    source = Source.read(snapshot.table, declaration.file) if declaration.file else None
    if source and source.errors:
        yield f"its latest version was rejected: {source.errors[0]}"
    yield from (f"{file} declares it too, and waits to take over" for file in declaration.waiting_files)


def _location(record: Record) -> Iterator[str]:
    if external := record.state.external:
        yield ", ".join(filter(None, (record.state.external_name, f"account {external.account}", external.region)))
