"""A trace as a tree, as data, and in the languages of Mermaid and Graphviz."""

import re
import sys
from collections.abc import Iterator

from sailplane.cli.terminal import Cell, Line, Span, coloured, heading, printable
from sailplane.cli.views.tables import condition_cell
from sailplane.engine.api.state import ConditionType
from sailplane.manifests.values import Values
from sailplane.query.status import origin
from sailplane.query.tracing import Link, Node, Trace

_MARK = "root blocker"
_BRANCHES = ("├─ ", "└─ ", "│  ")
_PLAIN_BRANCHES = ("|- ", "`- ", "|  ")
_CONDITIONS: tuple[ConditionType, ...] = ("Synced", "Ready")
_RED = "#cc0000"


def as_tree(trace: Trace, *, wide: bool) -> tuple[Line, list[Line]]:
    """The heading and the rows. A node's children are drawn only once."""
    middle, last, through = _BRANCHES if "utf" in (sys.stdout.encoding or "utf").lower() else _PLAIN_BRANCHES
    rows: list[Line] = []
    drawn: set[Node] = set()
    # Without recursion, as a chain of references may be as long as the estate is large.
    pending: list[tuple[Node, Link | None, str, str, frozenset[Node]]]
    pending = [(root, None, "", "", frozenset()) for root in reversed(trace.roots)]
    while pending:
        node, link, branch, indent, above = pending.pop()
        below = node.links if link is None or link.is_followed else []
        suffix = " (cycle)" if node in above else " (see above)" if below and node in drawn else ""
        used_by = "used by " if link and link.via == "used by" else ""
        rows.append(_row(node, f"{branch}{used_by}{node.label}{suffix}", link, wide=wide))
        if below and not suffix:
            drawn.add(node)
            path = above | {node}
            pending.append((below[-1].target, below[-1], indent + last, f"{indent}   ", path))
            pending += [(way.target, way, indent + middle, indent + through, path) for way in reversed(below[:-1])]
    more = ("VIA", "EXTERNAL-NAME", "SOURCE") if wide else ()
    return heading("NAME", "SYNCED", "READY", "STATUS", *more, "MESSAGE"), rows


def _row(node: Node, name: str, link: Link | None, *, wide: bool) -> Line:
    record = node.record
    cells: list[Cell] = [Span(f"{name} <- {_MARK}", "bold red") if node.is_root_blocker else name]
    cells += [condition_cell(record, condition) if record else "-" for condition in _CONDITIONS]
    cells.append(coloured(node.summary.status))
    if wide:
        cells += [link.via if link else "-", _external_name(node) or "-", origin(record) if record else "-"]
    return [*cells, node.summary.short_message]


def _external_name(node: Node) -> str | None:
    return node.record.state.external_name if node.record else None


def as_data(trace: Trace) -> Values:
    return {
        "roots": [root.key for root in trace.roots],
        "nodes": list(map(_node_data, trace.nodes)),
        "edges": [{"from": e.source.key, "to": e.target.key, "via": e.via, "blocks": e.blocks} for e in trace.links],
    }


def _node_data(node: Node) -> Values:
    conditions = node.record.state.conditions if node.record else {}
    data: Values = {"id": node.key, "label": node.label, **(node.resource._asdict() if node.resource else {})}
    data |= {"externalName": _external_name(node), "status": node.summary.status, "message": node.summary.message}
    data |= {name.lower(): conditions[name].status for name in _CONDITIONS if name in conditions}
    data["rootBlocker"] = node.is_root_blocker
    return {name: value for name, value in data.items() if value not in (None, "")}


def as_mermaid(trace: Trace) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        # Mermaid reads HTML, Markdown and its own syntax within quotes. Its entities are safe from all three.
        escaped = (re.sub(r"[^A-Za-z0-9 ,./=-]", lambda found: f"#{ord(found[0])};", printable(t)) for t in lines)
        return f'"{"<br>".join(escaped)}"'

    names = _names(trace)
    yield "flowchart LR"
    yield from (f"  {names[n]}[{quoted(*_caption(n))}]{':::blocker' if n.is_root_blocker else ''}" for n in trace.nodes)
    for link in trace.links:
        yield f"  {names[link.source]} {'==>' if link.blocks else '-->'}|{quoted(link.via)}| {names[link.target]}"
    yield f"  classDef blocker stroke:{_RED},stroke-width:3px"


def as_dot(trace: Trace) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        escaped = (printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for text in lines)
        return '"' + "\\n".join(escaped) + '"'

    names, bold = _names(trace), f', color="{_RED}", penwidth=2'
    yield from ("digraph sailplane {", "  rankdir=LR;", "  node [shape=box];")
    yield from (f"  {names[n]} [label={quoted(*_caption(n))}{bold * n.is_root_blocker}];" for n in trace.nodes)
    for link in trace.links:
        yield f"  {names[link.source]} -> {names[link.target]} [label={quoted(link.via)}{bold * link.blocks}];"
    yield "}"


def _names(trace: Trace) -> dict[Node, str]:
    return {node: f"n{index}" for index, node in enumerate(trace.nodes)}


def _caption(node: Node) -> tuple[str, str]:
    return node.label, f"{node.summary.status}, {_MARK}" if node.is_root_blocker else node.summary.status
