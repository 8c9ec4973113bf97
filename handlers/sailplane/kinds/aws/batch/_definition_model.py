"""A JobDefinition's `forProvider` and `atProvider`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.batch._container_model import Container
from sailplane.kinds.aws.classic import RegionalParameters
from sailplane.kinds.aws.tags import TagMap
from sailplane.kinds.fields import Flag, Text
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Coded, Normalise, Reset, Unordered

PROPERTIES = {"container": "containerProperties", "multinode": "nodeProperties"}
"""By type: the block that describes such a job."""


def platforms(named: list[str] | None) -> list[str]:
    """Batch does not show its default."""
    return named or ["EC2"]


class NodeRange(WholeBlock):
    target_nodes: Annotated[str, Field(pattern=r"^([0-9]+|[0-9]*:[0-9]*)$", examples=["0:"])]
    """Such as `0:3`, or `4:` for the rest."""
    container: Container | None = None


class Nodes(WholeBlock):
    num_nodes: Annotated[int, Field(ge=1)]
    main_node: Annotated[int, Field(ge=0)]
    """Counted from 0."""
    node_range_properties: Annotated[list[NodeRange], Field(min_length=1)]

    def field_errors(self) -> Iterator[FieldError]:
        if self.main_node >= self.num_nodes:
            yield FieldError(("mainNode",), "must be less than numNodes")


class ExitRule(WholeBlock):
    """Each pattern may end with `*`."""

    action: Annotated[Literal["retry", "exit"], Coded(str.upper, str.lower)]
    on_exit_code: Annotated[Text, Field(examples=["137", "1*"])] = None
    on_reason: Text = None
    on_status_reason: Text = None

    def field_errors(self) -> Iterator[FieldError]:
        if not (self.on_exit_code or self.on_reason or self.on_status_reason):
            yield FieldError((), "needs onExitCode, onReason or onStatusReason")


class RetryStrategy(WholeBlock):
    attempts: Annotated[int | None, Field(ge=1, le=10), Reset(None, reads_as=(1,))] = None
    evaluate_on_exit: Annotated[list[ExitRule] | None, Field(max_length=5)] = None
    """The first rule that matches decides. If none does, the job is retried."""

    def field_errors(self) -> Iterator[FieldError]:
        if self.evaluate_on_exit and not self.attempts:
            yield FieldError(("attempts",), "is required beside evaluateOnExit")


class Timeout(WholeBlock):
    attempt_duration_seconds: Annotated[int | None, Field(ge=60)] = None


class DefinitionParameters(RegionalParameters, WholeBlock):
    """Any change but to the tags registers a revision, based on the latest one. Earlier revisions stay active until
    the definition is deleted, which deregisters those that Sailplane registered or adopted. Its name in Batch is
    `metadata.name`, as in Crossplane."""

    job_definition_type: Annotated[Literal["container", "multinode"], Cloud("type")]
    platform_capabilities: Annotated[
        list[Literal["EC2", "FARGATE"]] | None, Unordered(), Normalise(platforms), Reset(["EC2"])
    ] = None
    """Default: EC2."""
    container_properties: Container | None = None
    """Required for the type `container`."""
    node_properties: Nodes | None = None
    """Required for the type `multinode`."""
    parameters: dict[str, str] | None = None
    """Defaults for the `Ref::` placeholders in a command."""
    retry_strategy: RetryStrategy | None = None
    timeout: Timeout | None = None
    propagate_tags: Flag = None
    """Copies the tags of the job and of this definition to the job's ECS task."""
    tags: TagMap | None = None
    """Those of the latest revision."""

    def field_errors(self) -> Iterator[FieldError]:
        declared, on_fargate = self.values(), "FARGATE" in (self.platform_capabilities or ())
        for job_type, name in PROPERTIES.items():
            if job_type == self.job_definition_type and name not in declared:
                yield FieldError((name,), f"is required for the jobDefinitionType {job_type}")
            elif job_type != self.job_definition_type and name in declared:
                yield FieldError((name,), f"needs the jobDefinitionType {job_type}")
        if on_fargate and self.job_definition_type == "multinode":
            yield FieldError(("platformCapabilities",), "Fargate does not run the jobDefinitionType multinode")
        if self.container_properties:
            field_errors = self.container_properties.platform_errors(on_fargate=on_fargate)
            yield from (field_error.below("containerProperties") for field_error in field_errors)


class DefinitionStatus(Block):
    job_definition_arn: str | None = None
    """That of the latest active revision."""
    revision: int | None = None
    status: str | None = None
