"""`sailplane forget`."""

from collections.abc import Iterator, Sequence

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import with_progress
from sailplane.engine.store.edges import DEPENDENCIES, users_of
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import ResourceKey
from sailplane.operations import pausing
from sailplane.operations.applying import SentMessage, deletion
from sailplane.operations.stack import Stack, connected
from sailplane.query.errors import Failure
from sailplane.query.naming import full_name
from sailplane.query.polling import Deadline, polls
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import StatusSummary
from sailplane.query.text import brief


def command(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    everything: options.Everything = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """One that a file declares stays listed, with nothing read or written, until that file lets go of it."""
    selection = pausing.to_change(resources, namespace, all_namespaces, labels)
    if selection.is_named == (everything or bool(labels)):
        raise Failure("name what to forget with one of KIND NAME, KIND/NAME, -l and --all")
    with connected(stack) as target:
        deadline, named = with_progress(timeout), pausing.records_of(selection, Snapshot(target.table))
        keys = {record.key for record in named}
        # Its edges go with a record, which a withdrawn one does as soon as it has the pause.
        warnings = [warning for record in named for warning in _about_users(target, record, keys)]
        records = [pausing.set_pause(target.table, record, "forget") for record in named]
        for warning in (*warnings, *filter(None, map(_about_deletion, records))):
            terminal.remark(warning)
        queued = [record for record in records if not record.withdrawn and record.declaration.file is None]
        deletions = [deletion(record.key, record.declaration.body["apiVersion"]) for record in queued]
        message = SentMessage.send(target, deletions) if deletions else None
        pausing.await_reconciles(target.table, records, deadline)
        files = _await_dropping(target, [record.key for record in records], message, deadline)
    for record in records:
        rest = f"; it stays listed until {files[record.key]} lets go of it" if record.key in files else ""
        terminal.show(f"{full_name(record.key)} forgotten{rest}")


def _about_users(stack: Stack, record: Record, forgotten: set[ResourceKey]) -> Iterator[str]:
    users = {user for _, user in users_of(stack.table, str(record.key), *DEPENDENCIES)} - forgotten
    external = record.state.external
    remedy = f"name {external.name} there by its value" if external and external.name else "point it elsewhere"
    for user in sorted(users):
        yield f"{user.label} refers to {record.key.label}, and will miss it; {remedy}"


def _about_deletion(record: Record) -> str | None:
    if record.state.holding.delete_sent_at is not None:
        return f"the deletion of {record.key.label} was already sent, and forgetting cannot call it back"
    if undo := record.state.holding.undo:
        return f"{record.key.label} was being prepared for deletion, and these fields stay changed: {', '.join(undo)}"
    return None


def _await_dropping(
    stack: Stack, keys: Sequence[ResourceKey], message: SentMessage | None, deadline: Deadline
) -> dict[ResourceKey, str]:
    """Returns the file of each record that stays."""
    for _ in polls(deadline):
        pending = message.unread() if message else {}
        records = list(filter(None, map(Snapshot(stack.table).get, keys)))
        files = {r.key: r.declaration.file for r in records if r.declaration.file and not r.withdrawn}
        pending |= {record.key.label: StatusSummary("Pending") for record in records if record.key not in files}
        if not pending:
            return files
        deadline.report("Dropping the record", pending)
    raise Failure(f"nothing is read or written any more, but the record is still there after {brief(deadline.timeout)}")
