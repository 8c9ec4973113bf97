"""`sailplane diff`."""

from sailplane.cli import options, terminal
from sailplane.cli.plan_options import Format, Output
from sailplane.cli.plans.planning import show_diff
from sailplane.operations import inputs
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure


def command(
    filenames: options.Files, output: Output = Format.TEXT, stack: options.StackName = options.DEFAULT_STACK
) -> None:
    """It reads the cloud with your credentials, and writes nothing. `sync --dry-run` also shows deletions.

    Exits 0 if nothing differs, 1 if something does, and 2 on an error.
    """
    documents = inputs.read_documents(filenames, terminal.remark)
    if not documents:
        raise Failure("there are no resources to compare")
    with connected(stack) as target:
        show_diff(target, documents, output)
