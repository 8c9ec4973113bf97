"""Events, and the changes that they tell of, as text."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from sailplane.cli.terminal import Cell, Line, Span
from sailplane.manifests.values import Values
from sailplane.query.text import age

_SEVERITY_STYLES = {"warning": "yellow", "error": "red"}


def _event_time(event: Values) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()


def event_rows(events: Iterable[Values], *, subjects: bool = True) -> Iterator[Line]:
    """A row for each event, and more below it for the rest of its message and for its changes."""
    for event in events:
        data = event["data"]
        subject = "/".join(data[part] for part in ("kind", "namespace", "name") if part in data) or event["subject"]
        reason = Span(data["reason"], _SEVERITY_STYLES.get(data["severity"], ""))
        lead: list[Cell] = [age(_event_time(event)), reason, *([subject] if subjects else [])]
        for line in [*data["message"].split("\n"), *map(_change_text, data.get("changes", ()))]:
            yield [*lead, line]
            lead = [""] * len(lead)


def _change_text(change: Values) -> str:
    return f"{change['path']}: {_value_text(change['from'])} -> {_value_text(change['to'])}"


def drift_text(change: Values) -> str:
    return f"{change['path']}: found {_value_text(change['from'])}, declared {_value_text(change['to'])}"


def _value_text(value: object) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)
