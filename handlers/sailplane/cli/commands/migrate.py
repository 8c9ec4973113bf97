"""`sailplane migrate`."""

from typing import Annotated

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import heading
from sailplane.manifests.keys import SECRET
from sailplane.operations import inputs
from sailplane.operations.migration import folders
from sailplane.operations.migration.migrating import Topic, migrate
from sailplane.query.errors import Failure
from sailplane.query.text import counted


def command(
    filenames: options.Files,
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    unpause: Annotated[bool, typer.Option("--unpause", help="Drop the crossplane.io/paused annotations.")] = False,
) -> None:
    """It works offline, on what `kubectl get managed -o yaml` prints, and on exported configs and Secrets."""
    folder = folders.new_folder(output)
    migration = migrate(
        {file.label: file.content for file in inputs.read_inputs(filenames, terminal.remark)}, unpause=unpause
    )
    files = folders.write_folder(folder, migration.texts) if migration.texts else []
    for topic in Topic:
        if lines := sorted(migration.report[topic]):
            terminal.show_lines([heading(f"{topic.value}:"), *(["  ", line] for line in lines), []])
    if not files:
        raise Failure("nothing was written, as the export has nothing that Sailplane can take")
    terminal.show(f"Wrote {counted(len(migration.texts), 'resource')} to {counted(len(files), 'file')} in {folder}.")
    if any(key.kind_key == SECRET for key in migration.texts):
        terminal.remark("each secret.yaml holds values in plain text; keep those files out of version control")
    if migration.report[Topic.INVALID]:
        raise Failure(f"{folder} is incomplete, as invalid documents were left out")
