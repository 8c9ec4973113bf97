"""The commands that operate a running stack."""

from collections import Counter
from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import Line, Span, show_data
from sailplane.cli.views.events import show_drift, sweep_limitation
from sailplane.cli.views.progress import show_effects, with_progress
from sailplane.cli.views.tables import show_resources
from sailplane.engine.store.pauses import Mode
from sailplane.operations import approving, forgetting, pausing
from sailplane.operations.drift import check_drift
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.selection import Selection
from sailplane.query.text import counted

_STYLES = {"ok": "green", "warning": "yellow", "unknown": "yellow", "broken": "bold red"}
_TIMEOUT_HELP = "How long each reconciler has to answer, and new files to be read."
_RESUME_WAIT_SECONDS = 10


def drift(
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the sweep and its repairs, and report.")] = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It runs a sweep, and retries what is polling or backing off. With --wait, it exits 0 whatever it found."""
    with connected(stack) as target:
        if wait:
            show_drift(check_drift(target, with_progress(timeout)))
            return
        target.start_sweep()
        terminal.show("Started a sweep. `sailplane events` shows what it finds.")
        if stack_pause := target.snapshot().stack_pause:
            terminal.remark(sweep_limitation(stack_pause))


def pause(
    resources: options.Resources = None,
    observe: Annotated[bool, typer.Option("--observe", help="Keep reading the cloud, and reporting drift.")] = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it pauses the whole stack. It returns once running reconciles can no longer write."""
    selection = _resources_or_stack(resources, namespace, all_namespaces, labels)
    mode: Mode = "observe" if observe else "pause"
    with connected(stack) as target:
        if selection:
            show_effects(pausing.pause(target, selection, mode, with_progress(timeout), terminal.remark))
        else:
            effect = pausing.pause_stack(target, mode, with_progress(timeout))
            terminal.show(f"The stack {target.settings.stack} is {effect}. `sailplane resume` releases it.")


def resume(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it releases the stack's pause and no other. On a resource, it also cancels `forget`."""
    selection = _resources_or_stack(resources, namespace, all_namespaces, labels)
    with connected(stack) as target:
        if selection:
            show_effects(pausing.resume(target, selection, terminal.remark))
        else:
            was_paused = pausing.resume_stack(target, with_progress(_RESUME_WAIT_SECONDS), terminal.remark)
            terminal.show(f"The stack {target.settings.stack} {'is resumed' if was_paused else 'was not paused'}.")
            terminal.note("Started a sweep, which wakes what was held.")


def approve(
    resources: options.Resources = None,
    listing: Annotated[bool, typer.Option("--list", help="Show all that needs approval.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Approve a mass removal. Other holds are approved by name.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="Only those in this namespace.")
    ] = None,
    labels: options.OptionalLabels = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It looks in every namespace. KIND, -n and -l narrow --list and --all. An approval ends no grace period."""
    selection = Selection.for_change(resources, namespace, namespace is None, labels)
    if [listing, everything, selection.is_named].count(True) != 1:
        raise Failure("give one of --list, --all and KIND NAME")
    with connected(stack) as target:
        snapshot = target.snapshot()
        if selection.is_named:
            show_effects(approving.approve_named(snapshot, selection, terminal.remark))
        elif everything:
            if not show_effects(approving.approve_mass_removal(snapshot, selection, terminal.remark)):
                terminal.note("No mass removal needs approval.")
        elif held := approving.list_held(snapshot, selection):
            show_resources(snapshot, held, wide=True)
        else:
            terminal.note("Nothing needs approval.")


def forget(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    everything: options.Everything = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """One that a file declares stays listed, with nothing read or written, until that file lets go of it."""
    selection = Selection.for_change(resources, namespace, all_namespaces, labels)
    if selection.is_named == (everything or bool(labels)):
        raise Failure("name what to forget with one of KIND NAME, KIND/NAME, -l and --all")
    with connected(stack) as target:
        show_effects(forgetting.forget(target, selection, with_progress(timeout), terminal.remark))


def doctor(
    output: Annotated[Literal["text", "json"], typer.Option("--output", "-o", help="The format.")] = "text",
    timeout: Annotated[float, options.timeout_option(_TIMEOUT_HELP, "1m")] = 60.0,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It names each fault and its remedy, and exits 1 if anything is broken or could not be checked.

    Its only writes are probes in the stack's table, which the reconcilers answer.
    """
    # The SDK is slow to import, and a command's help and completion do without it.
    from sailplane.operations.doctor.checks import CHECKS, run_checks

    results = []
    widths = [max(map(len, _STYLES)), max(map(len, CHECKS))]
    with connected(stack) as target:
        for name, finding in run_checks(target, timeout):
            results.append({"check": name} | finding._asdict())
            if output == "text":
                rows: list[Line] = [[Span(finding.status, _STYLES[finding.status]), name, finding.message]]
                rows += [["", "", f"remedy: {finding.remedy}"]] if finding.remedy else []
                terminal.show_lines(terminal.columns(rows, widths=widths))

    counts = Counter(result["status"] for result in results)
    problems = [f"{counts[status]} {status}" for status in ("broken", "unknown") if counts[status]]
    if output == "json":
        show_data({"healthy": not problems, "findings": results}, output)
    elif not problems:
        caveat = f", with {counted(counts['warning'], 'warning')}" if counts["warning"] else ""
        terminal.show(f"The stack {target.settings.stack} is healthy{caveat}.")
    if problems:
        verdict = "is not healthy" if counts["broken"] else "could not be checked in full"
        raise Failure(f"the stack {target.settings.stack} {verdict}: {', '.join(problems)}")


def _resources_or_stack(
    resources: list[str] | None, namespace: str | None, all_namespaces: bool, labels: str | None
) -> Selection | None:
    """None for the whole stack. That takes no arguments at all, so an unset variable can never pause everything."""
    if not resources and namespace is None and not all_namespaces and labels is None:
        return None
    selection = Selection.for_change(resources, namespace, all_namespaces, labels)
    if not (selection.is_named or selection.labels):
        raise Failure("name the resources with KIND NAME, KIND/NAME or -l; for the whole stack, give no argument")
    return selection
