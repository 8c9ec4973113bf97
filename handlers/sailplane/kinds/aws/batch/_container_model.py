"""The container of a job definition, or of a range of its nodes."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.fields import Flag, Text
from sailplane.manifests.blocks import FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Excludes, Normalise, Refers, Reset, Unordered
from sailplane.manifests.references import Reference, Selector
from sailplane.manifests.values import Values, camel_case

_ROLE = Refers("Role.iam.aws.crossplane.io", export="arn")
_NEEDS_A_HOST = ("devices", "max_swap", "shared_memory_size", "swappiness", "tmpfs")

Switch = Annotated[Literal["ENABLED", "DISABLED"] | None, Reset(None, reads_as=("DISABLED",))]


def _in_efs(kind: str) -> Refers:
    return Refers(f"{kind}.efs.aws.crossplane.io", refusal=f"Sailplane does not manage the kind {kind}")


class Variable(WholeBlock):
    name: Text = None
    value: str | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if not self.name:
            yield FieldError(("name",), "is required")


def _with_values(variables: list[Values]) -> list[Values]:
    return [variable for variable in variables if variable.get("value")]


class SecretSource(WholeBlock):
    name: str
    value_from: str
    """The ARN of a secret in Secrets Manager, or of a parameter in Parameter Store."""


class Requirement(WholeBlock):
    resource_type: Annotated[Literal["GPU", "MEMORY", "VCPU"], Cloud("type")]
    value: Annotated[str, Field(pattern=r"^[0-9]*\.?[0-9]+$", examples=["2"]), Normalise(float)]
    """Memory is in MiB. Fargate offers only some pairs of vCPUs and memory."""


class Ulimit(WholeBlock):
    name: Annotated[str, Field(examples=["nofile", "nproc"])]
    soft_limit: int
    hard_limit: int


class Device(WholeBlock):
    host_path: str
    container_path: Text = None
    permissions: list[Literal["READ", "WRITE", "MKNOD"]] | None = None


class Tmpfs(WholeBlock):
    container_path: str
    size: int
    """In MiB."""
    mount_options: list[Annotated[str, Field(examples=["noexec", "nosuid"])]] | None = None


class LinuxParameters(WholeBlock):
    """Fargate has only `initProcessEnabled`."""

    init_process_enabled: Flag = None
    devices: list[Device] | None = None
    max_swap: Annotated[int | None, Field(ge=0)] = None
    """In MiB."""
    swappiness: Annotated[int | None, Field(ge=0, le=100)] = None
    shared_memory_size: int | None = None
    """In MiB."""
    tmpfs: list[Tmpfs] | None = None


class LogConfiguration(WholeBlock):
    log_driver: Literal["awslogs", "splunk", "json-file", "syslog", "journald", "gelf", "fluentd"]
    options: dict[str, str] | None = None
    secret_options: list[SecretSource] | None = None


class MountPoint(WholeBlock):
    source_volume: Text = None
    """The name of one of `volumes`."""
    container_path: Text = None
    read_only: Flag = None


class EfsAuthorization(WholeBlock):
    access_point_id: Annotated[Text, _in_efs("AccessPoint")] = None
    access_point_id_ref: Reference | None = None
    """Refused: set `accessPointId` instead."""
    access_point_id_selector: Selector | None = None
    """Refused: set `accessPointId` instead."""
    iam: Switch = None
    """Mounts the file system as the job's role."""


class EfsVolume(WholeBlock):
    file_system_id: Annotated[Text, _in_efs("FileSystem")] = None
    """Required."""
    file_system_id_ref: Reference | None = None
    """Refused: set `fileSystemId` instead."""
    file_system_id_selector: Selector | None = None
    """Refused: set `fileSystemId` instead."""
    root_directory: Annotated[Text, Reset(None, reads_as=("/",))] = None
    transit_encryption: Switch = None
    transit_encryption_port: Annotated[int | None, Field(ge=0, le=65535)] = None
    authorization_config: EfsAuthorization | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if not self.gives("file_system_id"):
            yield FieldError(("fileSystemId",), "is required")
        access = self.authorization_config or EfsAuthorization()
        if (access.access_point_id or access.iam == "ENABLED") and self.transit_encryption != "ENABLED":
            yield FieldError(("transitEncryption",), "must be ENABLED for this authorizationConfig")
        if access.access_point_id and self.root_directory not in (None, "/"):
            yield FieldError(("rootDirectory",), "must be / or absent beside an accessPointId")


class HostVolume(WholeBlock):
    source_path: Text = None
    """Default: a folder that lasts as long as the job."""


class Volume(WholeBlock):
    name: Text = None
    host: HostVolume | None = None
    efs_volume_configuration: Annotated[EfsVolume | None, Excludes("host", refused=False)] = None


class FargatePlatform(WholeBlock):
    platform_version: Annotated[Text, Field(examples=["1.4.0"]), Reset(None, reads_as=("LATEST",))] = None
    """Default: LATEST."""


class NetworkConfiguration(WholeBlock):
    assign_public_ip: Switch = None
    """A job needs that to pull its image through an internet gateway."""


class Container(WholeBlock):
    image: Text = None
    """Required."""
    command: list[str] | None = None
    """`Ref::name` stands for one of the job's parameters."""
    resource_requirements: Annotated[list[Requirement] | None, Unordered()] = None
    """VCPU and MEMORY are required."""
    environment: Annotated[list[Variable] | None, Unordered(), Normalise(_with_values)] = None
    """Batch drops a variable whose value is empty."""
    secrets: Annotated[list[SecretSource] | None, Unordered()] = None
    """Variables whose values the execution role fetches."""
    user: Text = None

    job_role_arn: Annotated[Text, _ROLE] = None
    """What the job itself runs as."""
    job_role_arn_ref: Annotated[Reference | None, Field(alias="jobRoleARNRef")] = None
    job_role_arn_selector: Annotated[Selector | None, Field(alias="jobRoleARNSelector")] = None
    execution_role_arn: Annotated[Text, _ROLE] = None
    """Pulls the image, fetches the secrets and writes the logs. Fargate requires it."""
    execution_role_arn_ref: Annotated[Reference | None, Field(alias="executionRoleARNRef")] = None
    execution_role_arn_selector: Annotated[Selector | None, Field(alias="executionRoleARNSelector")] = None

    volumes: list[Volume] | None = None
    mount_points: list[MountPoint] | None = None
    readonly_root_filesystem: Flag = None
    privileged: Flag = None
    ulimits: list[Ulimit] | None = None
    linux_parameters: LinuxParameters | None = None
    log_configuration: LogConfiguration | None = None
    instance_type: Text = None
    """For the nodes of a multi-node job."""
    fargate_platform_configuration: Annotated[
        FargatePlatform | None, Reset(None, reads_as=({"platformVersion": "LATEST"},))
    ] = None
    """For Fargate."""
    network_configuration: Annotated[
        NetworkConfiguration | None, Reset(None, reads_as=({"assignPublicIp": "DISABLED"},))
    ] = None
    """For Fargate."""

    def field_errors(self) -> Iterator[FieldError]:
        if not self.image:
            yield FieldError(("image",), "is required")
        types = [requirement.resource_type for requirement in self.resource_requirements or ()]
        if not {"VCPU", "MEMORY"} <= set(types) or len(set(types)) < len(types):
            yield FieldError(("resourceRequirements",), "needs VCPU and MEMORY, and takes each type once")

    def platform_errors(self, *, on_fargate: bool) -> Iterator[FieldError]:
        if not on_fargate:
            for attribute in ("fargate_platform_configuration", "network_configuration"):
                if getattr(self, attribute):
                    yield FieldError((camel_case(attribute),), "needs FARGATE in platformCapabilities")
            return
        if not self.gives("execution_role_arn"):
            yield FieldError(("executionRoleArn",), "is required on Fargate: give a value, a Ref or a Selector")
        unavailable = "is not available with FARGATE in platformCapabilities"
        if self.privileged:
            yield FieldError(("privileged",), unavailable)
        for attribute in _NEEDS_A_HOST:
            if getattr(self.linux_parameters, attribute, None):
                yield FieldError(("linuxParameters", camel_case(attribute)), unavailable)
        for index, volume in enumerate(self.volumes or ()):
            if volume.host and volume.host.source_path:
                yield FieldError(("volumes", index, "host", "sourcePath"), unavailable)
        for index, requirement in enumerate(self.resource_requirements or ()):
            if requirement.resource_type == "GPU":
                yield FieldError(("resourceRequirements", index), unavailable)
