"""`sailplane get`."""

from collections.abc import Hashable
from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import show_data
from sailplane.cli.views.listings import Listing, Page, ResourceListing, SourceListing
from sailplane.cli.views.tables import without_idle_columns
from sailplane.cli.views.watching import watch_table
from sailplane.manifests.values import Values
from sailplane.operations.stack import Stack, connected
from sailplane.query.errors import Failure
from sailplane.query.formats import as_list, as_yaml
from sailplane.query.polling import polls
from sailplane.query.selection import Scope, Selection

Output = Literal["wide", "yaml", "json", "name"]


def command(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.Labels = "",
    watch: options.Watch = False,
    output: Annotated[Output | None, typer.Option("--output", "-o", help="The format.")] = None,
    ignore_not_found: options.IgnoreNotFound = False,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """Without KIND, it lists every kind. `get sources` lists the bucket's files, and why one was rejected."""
    first, *rest = resources or [""]
    kind, _, file = first.partition("/")
    listing: Listing
    if kind.lower() in ("source", "sources"):
        if labels:
            raise Failure("files have no labels to select by")
        listing = SourceListing([file, *(word.partition("/")[2] for word in rest)] if file else rest)
    else:
        selection = Selection.parse(resources, Scope.of(namespace, all_namespaces), labels)
        listing = ResourceListing(selection, wide=output == "wide", hints=namespace is None)

    with connected(stack) as target:
        if watch:
            _watch(target, listing, output)
            return
        page = listing.read(target)
    _show(listing, page, output)
    if page.absence and not ignore_not_found:
        raise page.absence


def _show(listing: Listing, page: Page, output: Output | None) -> None:
    entries = list(page.entries.values())
    if output in ("json", "yaml"):
        if not listing.is_single:
            show_data(as_list([entry.object for entry in entries]), output)
        elif entries:
            show_data(entries[0].object, output)
    elif output == "name":
        terminal.show_lines([entry.name] for entry in entries)
    elif entries:
        rows = [row for entry in entries for row in (entry.row.cells, *entry.overflow)]
        titles, *rows = without_idle_columns([listing.heading, *rows])
        terminal.show_table(titles, rows)
    for hint in page.hints:
        terminal.note(hint)


def _watch(stack: Stack, listing: Listing, output: Output | None) -> None:
    if output is None or output == "wide":
        watch_table(listing.heading, lambda: {key: entry.row for key, entry in listing.read(stack).entries.items()})
        return
    shown: dict[Hashable, Values] = {}
    for _ in polls():
        entries = listing.read(stack).entries
        for entry in (entry for key, entry in entries.items() if shown.get(key) != entry.object):
            if output == "json":
                show_data(entry.object, output)
            else:
                terminal.show(entry.name if output == "name" else f"---\n{as_yaml(entry.object)}")
        shown = {key: entry.object for key, entry in entries.items()}
