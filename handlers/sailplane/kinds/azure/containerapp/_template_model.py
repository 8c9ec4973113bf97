"""An app's template: the part whose every change makes a revision."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.azure.containerapp._container_model import (
    Container,
    ContainerStatus,
    InitContainer,
    InitContainerStatus,
)
from sailplane.kinds.azure.containerapp._fields import (
    BY_NAME,
    SECRET_NAME,
    IdentityName,
    Name,
    Suffix,
    entry_keys,
    repeats,
)
from sailplane.kinds.fields import BLANK_IS_UNSET, ZERO_IS_UNSET, Text
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Reset, Unordered

_DEFAULT_MAX_REPLICAS = 10
_RULES = ("azure_queue_scale_rule", "custom_scale_rule", "http_scale_rule", "tcp_scale_rule")

_Concurrency = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,8}$", examples=["40"])]
_Whole = Annotated[int | None, Field(lt=2**31)]


class Authentication(WholeBlock):
    secret_name: Annotated[
        str, Field(pattern=f"^{SECRET_NAME}$", max_length=253, examples=["queue-connection"]), Cloud("secretRef")
    ]
    """One of the app's secrets."""
    trigger_parameter: Text = None
    """The scaler's parameter that takes the secret's value."""


class _Rule(WholeBlock):
    name: Name
    authentication: Annotated[list[Authentication] | None, Cloud("auth"), Unordered()] = None


class QueueRule(_Rule):
    queue_name: Name
    queue_length: Annotated[int, Field(ge=1, lt=2**31)]
    """Messages for each replica."""


class CustomRule(_Rule):
    custom_rule_type: Annotated[Name, Cloud("type")]
    """A KEDA scaler, such as `azure-servicebus`."""
    metadata: dict[str, str] | None = None
    """The scaler's settings."""
    identity_id: Annotated[IdentityName, Cloud("identity")] = None
    """What the scaler signs in as: `System`, or the id of one of the app's identities."""


class HttpRule(_Rule):
    concurrent_requests: Annotated[_Concurrency, Cloud("metadata.concurrentRequests")]
    """Requests for each replica."""


class TcpRule(_Rule):
    concurrent_requests: Annotated[_Concurrency, Cloud("metadata.concurrentConnections")]
    """Connections for each replica."""


class Volume(WholeBlock):
    name: Name
    storage_type: Annotated[
        Literal["AzureFile", "EmptyDir", "NfsAzureFile", "Secret", ""] | None, BLANK_IS_UNSET, Reset("EmptyDir")
    ] = None
    """`Secret` mounts all of the app's secrets as files."""
    storage_name: Text = None
    """A storage of the app's environment."""
    mount_options: Text = None
    """For a file share, separated by commas."""

    def field_errors(self) -> Iterator[FieldError]:
        if self.storage_type in ("AzureFile", "NfsAzureFile") and not self.storage_name:
            yield FieldError(("storageName",), f"is required for {self.storage_type}")


class Template(Block):
    container: Annotated[list[Container], Field(min_length=1), Cloud("containers"), BY_NAME]
    init_container: Annotated[list[InitContainer] | None, Cloud("initContainers"), BY_NAME] = None
    """These run to their end, in this order, before the containers start."""
    volume: Annotated[list[Volume] | None, Cloud("volumes"), BY_NAME] = None
    revision_suffix: Suffix = None
    """Names one revision, `<app>--<suffix>`. While it stays the same, Azure names the later ones."""
    termination_grace_period_seconds: Annotated[int | None, Field(ge=0, le=3600), ZERO_IS_UNSET, Reset(None)] = None
    """How long a container may take to stop. 0 means Azure's default of 30, as it does in Crossplane."""

    min_replicas: Annotated[int | None, Field(ge=0, le=1000), Cloud("scale.minReplicas"), Reset(0)] = None
    max_replicas: Annotated[
        int | None, Field(ge=1, le=1000), Cloud("scale.maxReplicas"), Reset(_DEFAULT_MAX_REPLICAS)
    ] = None
    cooldown_period_in_seconds: Annotated[_Whole, Field(ge=0), Cloud("scale.cooldownPeriod"), Reset(300)] = None
    """How long the last replica outlives the last event."""
    polling_interval_in_seconds: Annotated[_Whole, Field(ge=1), Cloud("scale.pollingInterval"), Reset(30)] = None
    """How often the scale rules are checked."""
    azure_queue_scale_rule: Annotated[list[QueueRule] | None, Cloud("scale.azureQueue"), BY_NAME] = None
    custom_scale_rule: Annotated[list[CustomRule] | None, Cloud("scale.custom"), BY_NAME] = None
    http_scale_rule: Annotated[list[HttpRule] | None, Cloud("scale.http"), BY_NAME] = None
    tcp_scale_rule: Annotated[list[TcpRule] | None, Cloud("scale.tcp"), BY_NAME] = None

    def field_errors(self) -> Iterator[FieldError]:
        for lists in (("container", "init_container"), ("volume",), _RULES):
            yield from repeats(entry_keys(self, "name", *lists))
        if (self.min_replicas or 0) > (most := self.max_replicas or _DEFAULT_MAX_REPLICAS):
            yield FieldError(("minReplicas",), f"exceeds maxReplicas, which is {most}")
        volumes = {volume.name for volume in self.volume or ()}
        for path, block in self.blocks():
            if isinstance(block, Container | InitContainer):
                for steps, name in entry_keys(block, "name", "volume_mounts"):
                    if name not in volumes:
                        yield FieldError((*path, *steps), f"the template has no volume named {name}")


class TemplateStatus(Template):
    container: Annotated[list[ContainerStatus], Cloud("containers")]  # type: ignore[assignment]
    init_container: Annotated[list[InitContainerStatus] | None, Cloud("initContainers")] = None  # type: ignore[assignment]
    revision_suffix: Annotated[str | None, Cloud("latestSuffix")] = None
    """The latest revision's."""
