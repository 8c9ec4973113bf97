"""A plan for a pull request. Text from manifests or the cloud goes in code blocks, so it cannot add markup."""

import re
from collections.abc import Iterable, Mapping

from sailplane.cli.plans.text import ACTIONS, Row, details, listed, location, preamble, summary
from sailplane.cli.terminal import printable
from sailplane.engine.plan.model import Action, Entry, Plan
from sailplane.query.text import counted

MAX_BYTES = 60_000
"""A comment on GitHub takes 65,536 characters, and a workflow may add some of its own."""

_CLOSING_BYTES = 300
_MAX_ROWS = 150
_MAX_ROW_LENGTH = 400
_IMPORTANT: tuple[Action, ...] = ("unknown", "delete", "held", "refused", "conflict", "blocked", "orphan")
"""These start unfolded, and are the last to be left out."""


def as_markdown(plan: Plan, files: Mapping[str, str]) -> str:
    opening = [f"### {summary(plan)}", *filter(None, [_code(preamble(plan, files), most=20)])]
    entries = listed(plan)
    room = MAX_BYTES - _CLOSING_BYTES - sum(map(_size, opening))
    by_importance = sorted(range(len(entries)), key=lambda index: entries[index][0].action not in _IMPORTANT)
    # Every resource gets its heading before any gets its details.
    sections: dict[int, str] = {}
    abridged = False
    for render in (_heading, _section):
        for index in list(sections) or by_importance:
            text = render(*entries[index])
            if (growth := _size(text) - _size(sections.get(index, ""))) <= room:
                sections[index], room = text, room - growth
            else:
                abridged = True
    closing = []
    if abridged:
        missing = len(entries) - len(sections)
        omitted = f"{counted(missing, 'resource')} and some details are" if missing else "some details are"
        closing = [f"**The plan is too long for a comment, so {omitted} left out.** Its text and JSON have everything."]
    return "\n\n".join([*opening, *(sections[index] for index in sorted(sections)), *closing])


def _heading(entry: Entry, label: str) -> str:
    return f"<p>{_title(entry, label)}</p>"


def _section(entry: Entry, label: str) -> str:
    code = _code(details(entry), most=_MAX_ROWS)
    if not code:
        return _heading(entry, label)
    state = " open" if entry.action in _IMPORTANT else ""
    return f"<details{state}><summary>{_title(entry, label)}</summary>\n\n{code}\n\n</details>"


def _title(entry: Entry, label: str) -> str:
    text = _cut(printable(label + location(entry)))
    escaped = re.sub(r"[^\w ./,():-]", lambda match: f"&#{ord(match[0])};", text)
    return f"<b>{ACTIONS[entry.action].verb}</b> <code>{escaped}</code>"


def _code(rows: Iterable[Row], most: int) -> str:
    """Each line starts with a sign of ours, which GitHub colours, and the fence is longer than any inside."""
    lines = [f"{row.sign} {'    ' * max(row.depth - 1, 0)}{_cut(printable(row.text))}" for row in rows]
    if len(lines) > most:
        lines[most:] = [f"# and {counted(len(lines) - most, 'more line')}"]
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}diff\n{text}\n{fence}" if lines else ""


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_ROW_LENGTH else f"{text[:_MAX_ROW_LENGTH]}..."


def _size(text: str) -> int:
    return len(text.encode()) + 2 if text else 0
