"""What the checks share: their findings, and cached reads of the stack's resources."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from sailplane.adapters.aws_errors import error_code
from sailplane.engine.store.probes import is_answered, send_probe
from sailplane.manifests.values import Values
from sailplane.operations import aws
from sailplane.operations.stack import Stack
from sailplane.query.errors import Failure
from sailplane.query.polling import Deadline, polls

Status = Literal["ok", "warning", "unknown", "broken"]
"""A warning is about something that a person chose or has to decide, and does not fail the command."""

REDEPLOY = "restore it as template.yaml has it; `aws cloudformation detect-stack-drift` shows what was changed"


class Finding(NamedTuple):
    status: Status
    message: str
    remedy: str = ""


Check = Callable[["CheckContext"], Iterable[Finding]]
"""It finds nothing if it does not apply to the stack."""


@dataclass
class CheckContext:
    stack: Stack
    timeout: float

    def client(self, service: str) -> Any:
        return self.stack.wiring.clients.get(service)

    def aws_command(self, words: str) -> str:
        return f"aws {words} --region {self.stack.settings.region}"

    def own_command(self, words: str) -> str:
        name = self.stack.settings.stack
        return f"sailplane {words}{'' if name == 'sailplane' else f' --stack {name}'}"

    @property
    def logs(self) -> str:
        """The command that shows the functions' log."""
        try:
            return self.aws_command(f"logs tail {self.resources['Logs']} --since 1h")
        except (BotoCoreError, ClientError):
            return "the stack's log group"

    @property
    def resources(self) -> dict[str, str]:
        """Physical ids, by logical id."""
        return {logical_id: physical_id for _, logical_id, physical_id in self._resources}

    def resources_of(self, resource_type: str) -> dict[str, str]:
        return {logical_id: physical_id for found, logical_id, physical_id in self._resources if found == resource_type}

    @cached_property
    def mappings(self) -> dict[str, Values]:
        """The event source mappings, by logical id."""
        uuids = self.resources_of("AWS::Lambda::EventSourceMapping")
        return {name: self.client("lambda").get_event_source_mapping(UUID=uuid) for name, uuid in uuids.items()}

    @cached_property
    def _resources(self) -> list[tuple[str, str, str]]:
        pages = self.client("cloudformation").get_paginator("list_stack_resources")
        summaries = pages.paginate(StackName=self.stack.settings.stack).search("StackResourceSummaries[]")
        return [(s["ResourceType"], s["LogicalResourceId"], s.get("PhysicalResourceId", "")) for s in summaries]

    def probe(self, name: str) -> bool:
        """Whether a reconciler answers a probe in the table before the timeout."""
        number = send_probe(self.stack.services, name)
        return any(is_answered(self.stack.table, name, number) for _ in polls(Deadline(self.timeout)))

    def findings(self, check: Check) -> Iterator[Finding]:
        """A check that cannot finish keeps what it has found, and says why."""
        try:
            with aws.explained():
                yield from check(self)
        except Failure as failure:
            error = failure.__context__
            while error and not isinstance(error, ClientError):  # The adapters wrap the SDK's errors in the engine's.
                error = error.__context__
            yield _unfinished(str(failure), error_code(error) if error else "")


def _unfinished(cause: str, code: str) -> Finding:
    if cause == aws.TABLE_GONE:
        return Finding("broken", *cause.split("; "))
    if any(word in code for word in ("NotFound", "NonExistent", "NoSuch", "DoesNotExist")):
        return Finding("broken", f"a part of the stack is missing: {cause}", REDEPLOY)
    is_denied = "AccessDenied" in code or code == "403"
    remedy = "allow your identity that call, or ask someone who may make it" if is_denied else "try again"
    return Finding("unknown", f"not checked: {cause}", remedy)


def or_else(findings: Iterable[Finding], healthy: str) -> Iterable[Finding]:
    """The findings, or if there are none, that all is well."""
    is_healthy = True
    for finding in findings:
        is_healthy = False
        yield finding
    if is_healthy:
        yield Finding("ok", healthy)


def passes_with(healthy: str) -> Callable[[Check], Check]:
    """For a check that yields only faults."""
    return lambda check: lambda context: or_else(check(context), healthy)
