"""`sailplane doctor`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import Line, Span, show_data
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.text import counted

if TYPE_CHECKING:
    from sailplane.operations.doctor.context import Check, Finding

_STYLES = {"ok": "green", "warning": "yellow", "unknown": "yellow", "broken": "bold red"}
_TIMEOUT_HELP = "How long each reconciler has to answer, and new files to be read."


def command(
    output: Annotated[Literal["text", "json"], typer.Option("--output", "-o", help="The format.")] = "text",
    timeout: Annotated[float, options.timeout_option(_TIMEOUT_HELP, "1m")] = 60.0,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It names each fault and its remedy, and exits 1 if anything is broken or could not be checked.

    Its only writes are probes in the stack's table, which the reconcilers answer.
    """
    # The SDK is slow to import, and a command's help and completion do without it.
    from sailplane.operations.doctor.context import CheckContext

    checks, results = _checks(), list[tuple[str, "Finding"]]()
    widths = [max(map(len, _STYLES)), max(map(len, checks))]
    with connected(stack) as target:
        context = CheckContext(target, timeout)
        for name, check in checks.items():
            for finding in context.findings(check):
                results.append((name, finding))
                if output == "text":
                    terminal.show_lines(terminal.columns(_rows(name, finding), widths=widths))

    counts = Counter(finding.status for _, finding in results)
    problems = [f"{counts[status]} {status}" for status in ("broken", "unknown") if counts[status]]
    if output == "json":
        show_data({"healthy": not problems, "findings": [{"check": n} | f._asdict() for n, f in results]}, output)
    elif not problems:
        caveat = f", with {counted(counts['warning'], 'warning')}" if counts["warning"] else ""
        terminal.show(f"The stack {target.settings.stack} is healthy{caveat}.")
    if problems:
        verdict = "is not healthy" if counts["broken"] else "could not be checked in full"
        raise Failure(f"the stack {target.settings.stack} {verdict}: {', '.join(problems)}")


def _checks() -> dict[str, "Check"]:
    """Causes come before their effects."""
    from sailplane.operations.doctor import boundaries, estate, flow, throttling, wiring

    return {
        "stack": wiring.stack_status,
        "boundary": boundaries.of_stack,
        "triggers": wiring.triggers,
        "concurrency": throttling.concurrency,
        "visibility": throttling.visibility,
        "bucket": wiring.bucket,
        "table": wiring.table,
        "trail": wiring.trail,
        "aws-reconciler": flow.aws_round_trip,
        "azure-reconciler": flow.azure_round_trip,
        "provider-configs": boundaries.of_provider_configs,
        "dead-letters": flow.dead_letters,
        "queues": flow.queue_ages,
        "sweeps": flow.sweeps,
        "files": estate.files,
        "pause": estate.pause,
        "removals": estate.removals,
    }


def _rows(check: str, finding: "Finding") -> list[Line]:
    remedy: list[Line] = [["", "", f"remedy: {finding.remedy}"]] if finding.remedy else []
    return [[Span(finding.status, _STYLES[finding.status]), check, finding.message], *remedy]
