"""`sailplane apply`."""

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import show_done, with_progress
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import SECRET
from sailplane.operations import inputs
from sailplane.operations.applying import SentMessage, declaration, refuse_file_owned
from sailplane.operations.following import Goal, follow
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.naming import full_name
from sailplane.query.snapshot import Snapshot


def command(
    filenames: options.Files,
    wait: options.Wait = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """Each manifest replaces the one before it. The queue cannot change what a file in the bucket declares."""
    documents = inputs.read_documents(filenames, terminal.remark)
    if not documents:
        raise Failure("there are no resources to apply")
    with connected(stack) as target:
        before = Snapshot(target.table)
        refuse_file_owned(target, before, (document.key for document in documents), "edit the file, and sync it")
        message = SentMessage.send(target, [declaration(document) for document in documents])
        terminal.show_lines([f"{full_name(goal.key)} {_effect(goal, before.get(goal.key))}"] for goal in message.asked)
        if wait:
            deadline = with_progress(timeout)
            show_done(follow(target, message, deadline), deadline)


def _effect(goal: Goal, earlier: Record | None) -> str:
    if earlier is None:
        return "created"
    # A Secret's body does not tell whether its values changed.
    same = earlier.declaration.body == goal.body and not earlier.withdrawn and goal.key.kind_key != SECRET
    return "unchanged" if same else "configured"
