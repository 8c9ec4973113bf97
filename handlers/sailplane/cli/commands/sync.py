"""`sailplane sync`."""

import shlex
from typing import Annotated

import typer

from sailplane.cli import options, terminal
from sailplane.cli.plan_options import Format, Output
from sailplane.cli.views.progress import show_done, with_progress
from sailplane.operations import inputs
from sailplane.operations.following import follow
from sailplane.operations.stack import connected
from sailplane.operations.syncing import Sync, local_files
from sailplane.query.errors import Failure
from sailplane.query.text import abridged, counted

_LISTED = 50


def command(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="A folder of manifests, read to any depth.")],
    prefix: Annotated[str, typer.Option(metavar="FOLDER", help="The folder of the bucket to upload into.")] = "/",
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Remove the files that were synced there before, and so delete their resources."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the plan. The exit codes are those of diff.")
    ] = False,
    output: Output = Format.TEXT,
    wait: options.Wait = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It validates the folder first, and changes nothing if there is an error. Hidden files are left out.

    A folder that has a kustomization is built with kustomize or kubectl, and uploaded as one file.
    """
    if dry_run and wait:
        raise Failure("--dry-run changes nothing, so there is nothing to --wait for")
    if output is not Format.TEXT and not dry_run:
        raise Failure(f"-o {output} is for a plan; add --dry-run")
    folder, prefix = inputs.path_of(directory), _as_folder(prefix)
    found = inputs.read_path(folder, terminal.remark)
    if not folder.is_dir():
        raise Failure(f"{folder} is not a folder; `sailplane apply -f` takes a single file")
    files = local_files({prefix + file.path.relative_to(folder).as_posix(): file for file in found}, terminal.remark)
    if prune and not any(file.documents for file in files):
        raise Failure(f"{folder} declares no resources, so --prune would remove them all")

    with connected(stack) as target:
        upload = Sync(target, files, prefix, prune)
        _list_spared(upload)
        if dry_run:
            from sailplane.cli.plans.planning import show_dry_run

            show_dry_run(upload, output)
            return
        deadline = with_progress(timeout)
        upload.run(deadline, lambda key, outcome: terminal.show_lines([[f"{key} {outcome}"]]))
        if wait:
            show_done(follow(target, upload, deadline), deadline)


def _list_spared(upload: Sync) -> None:
    if spared := upload.spared():
        terminal.remark(
            f"--prune leaves {counted(len(spared), 'file')} that no sync to this prefix uploaded. "
            "To remove one, and so delete its resources:"
        )
        commands = [f"aws s3 rm {shlex.quote(f's3://{upload.stack.bucket.name}/{key}')}" for key in spared]
        for command in abridged(commands, _LISTED):
            terminal.note(f"  {command}")


def _as_folder(prefix: str) -> str:
    """So that the prefix `prod` never reaches into `production/`."""
    if not prefix.strip():
        # Most likely an unset variable, and --prune would then reach every other folder.
        raise Failure("--prefix is empty; leave it out, or write / for the whole bucket")
    steps = [step for step in prefix.split("/") if step not in ("", ".")]
    if ".." in steps or "://" in prefix:
        raise Failure(f"--prefix takes a folder within the bucket, such as teams/web, and not {prefix}")
    return "".join(f"{step}/" for step in steps)
