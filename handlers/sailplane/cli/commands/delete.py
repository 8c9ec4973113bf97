"""`sailplane delete`."""

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import show_done, with_progress
from sailplane.manifests.documents import Document
from sailplane.manifests.values import Values
from sailplane.operations import inputs
from sailplane.operations.applying import SentMessage, deletion, refuse_file_owned
from sailplane.operations.following import follow
from sailplane.operations.pausing import to_change
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.naming import full_name
from sailplane.query.selection import Selection, not_found
from sailplane.query.snapshot import Snapshot


def command(
    resources: options.Resources = None,
    filenames: options.OptionalFiles = None,
    namespace: options.Namespace = None,
    ignore_not_found: options.IgnoreNotFound = False,
    wait: options.Wait = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """There is no grace period. To delete what a file in the bucket declares, remove it from that file."""
    selection = to_change(resources, namespace, all_namespaces=False, labels=None)
    if bool(resources) == bool(filenames) or (resources and not selection.is_named):
        raise Failure("name what to delete with one of KIND NAME, KIND/NAME and -f")
    documents = inputs.read_documents(filenames or (), terminal.remark)
    if filenames:
        selection = Selection.of_documents(documents, namespace)

    with connected(stack) as target:
        snapshot = Snapshot(target.table)
        found = selection.find(snapshot)
        # Even a manifest without a record is sent: its deletion overtakes an apply that is still in the queue.
        versions = {document.key: document.kind.api_version for document in documents}
        versions |= {record.key: record.declaration.body["apiVersion"] for record in found.records}
        policies = {document.key: _policies(document) for document in documents}
        refuse_file_owned(target, snapshot, versions, "remove it from the file, and sync that")
        if versions:
            message = SentMessage.send(
                target, [deletion(key, version) | policies.get(key, {}) for key, version in versions.items()]
            )
            terminal.show_lines([f"{full_name(record.key)} deletion requested"] for record in found.records)
            if wait:
                deadline = with_progress(timeout)
                show_done(follow(target, message, deadline), deadline)
        if found.missing and not ignore_not_found:
            raise not_found(snapshot, found.missing)


def _policies(document: Document) -> Values:
    """Sent along, as the deletion may overtake the apply that asks to orphan the resource."""
    spec = document.body.get("spec", {})
    return {"spec": {name: spec[name] for name in ("deletionPolicy", "managementPolicies") if name in spec}}
