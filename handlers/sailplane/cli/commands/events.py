"""`sailplane events`."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import heading, show_data
from sailplane.cli.views.events import event_rows
from sailplane.engine.store.events import Subject, read_events
from sailplane.engine.store.table import Table
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.values import Values
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.formats import as_yaml
from sailplane.query.polling import polls
from sailplane.query.selection import Scope, Target
from sailplane.query.snapshot import Snapshot
from sailplane.query.text import counted

Output = Literal["json", "yaml"]

_HEADING = heading("AGE", "REASON", "OBJECT", "MESSAGE")
# An event is stored a little after its time. One about a message bears the time of sending, which may be long past.
_USUAL_LAG_SECONDS = 15
_LONGEST_LAG_SECONDS = 1800
_POLLS_PER_LONG_LOOK = 30


def command(
    about: Annotated[
        str | None, typer.Option("--for", metavar="KIND/NAME", help="Only those about this resource, or file/KEY.")
    ] = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    since: Annotated[
        float | None, typer.Option(parser=options.duration, metavar="DURATION", help="Only those younger than this.")
    ] = None,
    watch: options.Watch = False,
    output: Annotated[Output | None, typer.Option("--output", "-o", help="Print them as CloudEvents.")] = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """Oldest first. Events about files, messages and cluster-scoped resources show in every namespace."""
    query = _Query.parse(about, Scope.of(namespace, all_namespaces))
    start = 0 if since is None else max(time.time() - since, 0)
    with connected(stack) as target:
        if watch:
            _watch(target.table, query, start, output)
            return
        events = list(query.candidates(target.table, start))

    shown = [event for event in events if query.is_in_scope(event)]
    if output:
        show_data(shown, output)
    elif shown:
        terminal.show_table(_HEADING, list(event_rows(shown)))
    if len(shown) < len(events) and namespace is None:
        terminal.note(f"Other namespaces have {counted(len(events) - len(shown), 'more event')}; -A shows them.")
    elif not (shown or output):
        may_be_elsewhere = query.target and not (query.target.namespace or namespace or all_namespaces)
        terminal.note(f"No events found{'; -A looks in every namespace' if may_be_elsewhere else ''}.")


@dataclass(frozen=True)
class _Query:
    scope: Scope
    target: Target | None = None
    subject: str | None = None

    @classmethod
    def parse(cls, about: str | None, scope: Scope) -> "_Query":
        if about is None:
            return cls(scope)
        kind, _, name = about.partition("/")
        if not (kind and name):
            raise Failure(f"--for takes KIND/NAME or file/KEY, and not {about!r}")
        if kind.lower() in ("file", "source", "sources"):
            return cls(scope, subject=Subject.file(name).name)
        if kind.lower() == "queue":
            return cls(scope, subject=Subject.message(name).name)
        target = Target.parse(about)
        return cls(target.scope(scope), target)

    def candidates(self, table: Table, since: float) -> Iterator[Values]:
        """It goes by names and not by records, as the resource may be gone."""
        target, namespace = self.target, self.scope.namespace
        if not (target and target.name):
            return read_events(table, self.subject, since=since)
        kinds = target.kinds(Snapshot(table))
        if namespace is None:
            events = (event for event in read_events(table, since=since) if event["data"].get("name") == target.name)
            return (event for event in events if ResourceKey.parse(event["subject"]).kind_key in kinds)
        keys = [kind.named(target.name, place) for kind in kinds for place in ("", namespace)]
        found = [event for key in keys for event in read_events(table, str(key), since=since)]
        return iter(sorted(found, key=lambda event: event["time"]))

    def is_in_scope(self, event: Values) -> bool:
        return self.scope.holds(event["data"].get("namespace", ""))


def _watch(table: Table, query: _Query, start: float, output: Output | None) -> None:
    seen: set[str] = set()
    widths: list[int] = []
    since = start
    for number, _ in enumerate(polls(), 1):
        polled_at = time.time()
        fresh = [e for e in query.candidates(table, since) if e["id"] not in seen and query.is_in_scope(e)]
        seen.update(event["id"] for event in fresh)
        since = max(start, polled_at - (_USUAL_LAG_SECONDS if number % _POLLS_PER_LONG_LOOK else _LONGEST_LAG_SECONDS))
        if output:
            for event in fresh:
                terminal.show(json.dumps(event) if output == "json" else f"---\n{as_yaml(event)}")
        elif fresh:
            terminal.show_lines(terminal.columns([*([] if widths else [_HEADING]), *event_rows(fresh)], widths=widths))
