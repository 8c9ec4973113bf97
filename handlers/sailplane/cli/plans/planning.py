"""Makes a plan with the caller's credentials, and shows it."""

from collections.abc import Mapping, Sequence

import typer

from sailplane.cli import terminal
from sailplane.cli.plan_options import ERROR, Format
from sailplane.cli.plans.data import as_json
from sailplane.cli.plans.markdown import as_markdown
from sailplane.cli.plans.text import as_lines
from sailplane.cli.terminal import show_data
from sailplane.engine.plan.model import Plan
from sailplane.engine.plan.planner import plan_files, plan_manifests
from sailplane.manifests.documents import Document
from sailplane.operations.planning import PlannedLaunchTemplates
from sailplane.operations.stack import Stack
from sailplane.operations.syncing import Sync
from sailplane.query.errors import Failure
from sailplane.query.text import counted


def show_diff(stack: Stack, documents: Sequence[Document], output: Format) -> None:
    _show(plan_manifests(stack.services, PlannedLaunchTemplates(), documents), {}, output)


def show_dry_run(upload: Sync, output: Format) -> None:
    changes = upload.changes()
    declared = {file.key: file.documents for file in upload.files}
    plan = plan_files(
        upload.stack.services, PlannedLaunchTemplates(), declared, changes, upload.is_pruned, upload.prefix
    )
    _show(plan, {key: "prune" if content is None else "upload" for key, content in changes.items()}, output)


def _show(plan: Plan, files: Mapping[str, str], output: Format) -> None:
    try:
        if output is Format.JSON:
            show_data(as_json(plan, files), "json")
        elif output is Format.MARKDOWN:
            terminal.show(as_markdown(plan, files))
        else:
            terminal.show_lines(as_lines(plan, files))
    except SystemExit:
        raise typer.Exit(ERROR) from None  # The pipe broke, and the usual code for that would mean "differs".
    if plan.result == "incomplete":
        unknown = [f"{entry.key.label}: {entry.reason}" for entry in plan.entries if entry.action == "unknown"]
        raise Failure(f"the plan is incomplete, as {counted(len(unknown), 'resource')} could not be read", unknown[:5])
    if plan.result == "differs":
        raise typer.Exit(1)
