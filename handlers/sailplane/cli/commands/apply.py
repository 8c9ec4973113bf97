"""`sailplane apply`."""

from sailplane.cli import inputs, options, terminal
from sailplane.cli.changes.following import Goal, follow
from sailplane.cli.changes.sending import Sending, declaration, refuse_file_owned
from sailplane.cli.estate.snapshot import Snapshot
from sailplane.cli.naming import full_name
from sailplane.cli.stack import connected
from sailplane.cli.terminal import Failure
from sailplane.cli.times import Deadline
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import SECRET


def command(
    filenames: options.Files,
    wait: options.Wait = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """Each manifest replaces the one before it. The queue cannot change what a file in the bucket declares."""
    documents = inputs.validated(inputs.read_inputs(filenames))
    if not documents:
        raise Failure("there are no resources to apply")
    with connected(stack) as target:
        before = Snapshot(target.table)
        refuse_file_owned(target, before, (document.key for document in documents), "edit the file, and sync it")
        sending = Sending.send(target, [declaration(document) for document in documents])
        terminal.show_lines([f"{full_name(goal.key)} {_effect(goal, before.get(goal.key))}"] for goal in sending.asked)
        if wait:
            follow(target, sending, Deadline(timeout))


def _effect(goal: Goal, earlier: Record | None) -> str:
    if earlier is None:
        return "created"
    # A Secret's body does not tell whether its values changed.
    same = earlier.declaration.body == goal.body and not earlier.withdrawn and goal.key.kind_key != SECRET
    return "unchanged" if same else "configured"
