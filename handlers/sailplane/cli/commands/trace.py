"""`sailplane trace`."""

from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import show_data
from sailplane.cli.views import drawing
from sailplane.operations.stack import connected
from sailplane.query.selection import Scope, Selection
from sailplane.query.snapshot import Snapshot
from sailplane.query.tracing import trace

Output = Literal["wide", "json", "mermaid", "dot"]


def command(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.Labels = "",
    output: Annotated[Output | None, typer.Option("--output", "-o", help="The format.")] = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it draws the whole estate. Below a withdrawn resource stand those that block its deletion."""
    scope = Scope.of(namespace, all_namespaces or not (resources or namespace))
    selection = Selection.parse(resources, scope, labels)
    with connected(stack) as target:
        snapshot = Snapshot(target.table)
        found = selection.find_all(snapshot)
        graph = trace(target.services, snapshot, found.records, each_a_root=bool(resources))

    if output == "json":
        show_data(drawing.as_data(graph), output)
    elif output in ("mermaid", "dot"):
        terminal.show("\n".join(drawing.as_mermaid(graph) if output == "mermaid" else drawing.as_dot(graph)))
    elif graph.roots:
        terminal.show_table(*drawing.as_tree(graph, wide=output == "wide"))
    if found.elsewhere and namespace is None:
        terminal.note(found.hint)
    elif not graph.roots:
        terminal.note("No resources found.")
