"""An app's containers, with their variables, mounts and probes."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from sailplane.kinds.azure.containerapp._fields import BY_NAME, Name, Port, SecretName, entry_keys, repeats
from sailplane.kinds.azure.containerapp._sizes import default_init_size
from sailplane.kinds.fields import Text
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Excludes, KeepsEmpty, Normalise, Reset, Unordered


def gibibytes(memory: str) -> Decimal:
    return Decimal(memory.removesuffix("Gi"))


def _shortest(memory: str) -> str:
    return f"{gibibytes(memory).normalize():f}Gi" if memory.endswith("Gi") else memory


_Cpu = Annotated[float, Field(gt=0, le=1024, allow_inf_nan=False), Cloud("resources.cpu")]
_Memory = Annotated[
    str,
    Field(pattern=r"^[0-9]{1,6}(\.[0-9]{1,2})?Gi$", examples=["0.5Gi"]),
    Cloud("resources.memory"),
    Normalise(_shortest),
]
_Seconds = Annotated[int | None, Field(ge=1, le=240)]
_Delay = Annotated[int | None, Field(ge=0, le=60), Cloud("initialDelaySeconds")]
_Failures = Annotated[int | None, Field(ge=1), Cloud("failureThreshold"), Reset(3)]
_ONE_PROBE = Field(max_length=1)
_BY_TRANSPORT = Unordered("transport")


class Variable(WholeBlock):
    name: Name
    secret_name: Annotated[SecretName, Cloud("secretRef"), Excludes("value", refused=False)] = None
    """One of the app's secrets. It beats `value`."""
    value: Annotated[str | None, KeepsEmpty(), Reset(None, ("",))] = None

    @field_validator("value")
    @classmethod
    def _unless_secret(cls, value: str | None, info: ValidationInfo) -> str | None:
        return None if info.data.get("secret_name") else value


class Mount(WholeBlock):
    name: Annotated[Name, Cloud("volumeName")]
    """One of the template's volumes."""
    path: Annotated[Name, Cloud("mountPath")]
    sub_path: Text = None
    """Mounts this part of the volume instead of its root."""


class Header(Block):
    name: Name
    value: str


class Probe(WholeBlock):
    transport: Literal["HTTP", "HTTPS", "TCP"]
    port: Port
    host: Text = None
    """Default: the replica's own address."""
    path: Text = None
    header: Annotated[list[Header] | None, Cloud("httpHeaders")] = None
    initial_delay: Annotated[_Delay, Reset(0)] = None
    """Seconds from the container's start to the first probe."""
    interval_seconds: Annotated[_Seconds, Cloud("periodSeconds"), Reset(10)] = None
    timeout: Annotated[_Seconds, Cloud("timeoutSeconds"), Reset(1)] = None
    """In seconds."""

    @field_validator("transport", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        """As Crossplane takes a readiness probe's."""
        return value.upper() if isinstance(value, str) else value

    def field_errors(self) -> Iterator[FieldError]:
        if self.transport == "TCP":
            yield from (
                FieldError((name,), "needs HTTP or HTTPS") for name in ("path", "header") if getattr(self, name)
            )


class LivenessProbe(Probe):
    initial_delay: Annotated[_Delay, Reset(1)] = None
    """Seconds from the container's start to the first probe."""
    failure_count_threshold: Annotated[_Failures, Field(le=30)] = None
    """After so many failures in a row, the container is restarted."""


class ReadinessProbe(Probe):
    failure_count_threshold: Annotated[_Failures, Field(le=48)] = None
    """After so many failures in a row, the replica gets no traffic."""
    success_count_threshold: Annotated[int | None, Field(ge=1, le=10), Cloud("successThreshold"), Reset(3)] = None
    """After so many successes in a row, it gets traffic again."""


class StartupProbe(Probe):
    failure_count_threshold: Annotated[_Failures, Field(le=240)] = None
    """After so many failures in a row, the start has failed."""


class _AnyContainer(WholeBlock):
    name: Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9.-]{0,44}[a-z0-9])?$", max_length=46, examples=["web"])]
    image: Annotated[str, Field(pattern=r"^\S+$", examples=["registry.example/shop:1"])]
    command: list[str] | None = None
    """Replaces the image's entry point."""
    args: list[str] | None = None
    env: Annotated[list[Variable] | None, BY_NAME] = None
    volume_mounts: Annotated[list[Mount] | None, Unordered("path", shared=True)] = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from repeats(entry_keys(self, "name", "env"))
        yield from repeats(entry_keys(self, "path", "volume_mounts"))


class InitContainer(_AnyContainer):
    cpu: Annotated[_Cpu | None, Reset(None, (0.5, 0.25), partial(default_init_size, "cpu"))] = None
    """At most what the app's containers have together. The default is 0.5, or 0.25 in a smaller app."""
    memory: Annotated[_Memory | None, Reset(None, ("1Gi", "0.5Gi"), partial(default_init_size, "memory"))] = None
    """The default is 1Gi, or 0.5Gi in an app of less than 0.5 cpu."""


class Container(_AnyContainer):
    cpu: _Cpu
    """In the Consumption profile, all containers together take a multiple of 0.25, up to 4."""
    memory: _Memory
    """In the Consumption profile, all containers together take 2Gi for each cpu."""
    liveness_probe: Annotated[list[LivenessProbe] | None, _ONE_PROBE, _BY_TRANSPORT] = None
    readiness_probe: Annotated[list[ReadinessProbe] | None, _ONE_PROBE, _BY_TRANSPORT] = None
    startup_probe: Annotated[list[StartupProbe] | None, _ONE_PROBE, _BY_TRANSPORT] = None


_Storage = Annotated[str | None, Cloud("resources.ephemeralStorage")]


class LivenessStatus(LivenessProbe):
    termination_grace_period_seconds: int | None = None


class StartupStatus(StartupProbe):
    termination_grace_period_seconds: int | None = None


class InitContainerStatus(InitContainer):
    ephemeral_storage: _Storage = None


class ContainerStatus(Container):
    ephemeral_storage: _Storage = None
    liveness_probe: list[LivenessStatus] | None = None  # type: ignore[assignment]
    startup_probe: list[StartupStatus] | None = None  # type: ignore[assignment]
