"""`sailplane validate`."""

from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import show_data
from sailplane.operations import inputs
from sailplane.query.text import counted


def command(
    filenames: options.Files,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the accepted objects as a list.")
    ] = None,
) -> None:
    """The files are also checked against each other. Each error has its file, line, field and cause."""
    files = inputs.read_inputs(filenames, terminal.remark)
    documents = inputs.validated(files, terminal.remark)
    if output:
        show_data([document.body for document in documents], output)
    else:
        terminal.show(f"Valid: {counted(len(documents), 'resource')} in {counted(len(files), 'file')}.")
