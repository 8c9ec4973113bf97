"""Whether anything in the files or the brakes keeps the stack from its work."""

from collections.abc import Iterator, Sequence

from sailplane.cli.checks.checkup import Checkup, Finding
from sailplane.cli.estate.restraints import Restraints
from sailplane.cli.estate.snapshot import Snapshot
from sailplane.cli.terminal import abridged, counted
from sailplane.cli.times import Deadline, polls
from sailplane.engine.store.files import Backlog
from sailplane.engine.store.pauses import Pause

_NAMES_SHOWN = 3


def files(checkup: Checkup) -> Iterator[Finding]:
    # A file that has only just been uploaded is unread too.
    for _ in polls(Deadline(checkup.timeout)):
        backlog = Backlog.of(checkup.stack.services)
        if not (unread := [file for file in backlog.unread if file not in backlog.rejected]):
            break
    if unread:
        remedy = f"mend the bucket or the triggers if they are broken, then: {checkup.own_command('drift --wait')}"
        yield Finding("broken", f"unread, which holds back every removal: {_some(unread)}", remedy)
    if backlog.rejected:
        remedy = f"correct or remove what this shows: {checkup.own_command('get sources')}"
        yield Finding("broken", f"rejected, which holds back every removal: {_some(backlog.rejected)}", remedy)
    if not (unread or backlog.rejected):
        yield Finding("ok", "all are read, and none is rejected")


def pause(checkup: Checkup) -> Iterator[Finding]:
    brake = Pause.of_stack(checkup.stack.table)
    yield Finding("warning", str(brake), checkup.own_command("resume")) if brake else Finding("ok", "it is not paused")


def removals(checkup: Checkup) -> Iterator[Finding]:
    snapshot = Snapshot(checkup.stack.table)
    restraints = Restraints(snapshot, checkup.stack.settings)
    if held := [record.key.label for record in snapshot.all() if restraints.awaits_approval(record)]:
        remedy = f"declare them again, or review them with: {checkup.own_command('approve --list')}"
        yield Finding("warning", f"{counted(len(held), 'removal')} held for approval: {_some(held)}", remedy)
    else:
        yield Finding("ok", "none is held for approval")


def _some(names: Sequence[str]) -> str:
    return ", ".join(abridged(names, _NAMES_SHOWN))
