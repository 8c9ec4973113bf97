"""A ContainerApp's `forProvider` and `atProvider`."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.azure.containerapp._container_model import gibibytes
from sailplane.kinds.azure.containerapp._fields import (
    USER_IDENTITY,
    IdentityName,
    Name,
    Port,
    SecretName,
    entry_keys,
    repeats,
)
from sailplane.kinds.azure.containerapp._ingress_model import Ingress, IngressStatus
from sailplane.kinds.azure.containerapp._template_model import Template, TemplateStatus
from sailplane.kinds.azure.ids import ANY_CASE, ArmId, ResourceId
from sailplane.kinds.azure.models import InGroup, ManagedIdentity, Tags
from sailplane.kinds.fields import BLANK_IS_UNSET, ZERO_IS_UNSET, Text
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.markers import Cloud, Coded, Excludes, Immutable, Refers, Reset, Unordered
from sailplane.manifests.secret import SecretKeyReference

_CONSUMPTION = "Consumption"
_ENVIRONMENT = "Microsoft.App/managedEnvironments"
_MOST_CPU = 4
_CPU_STEP = Decimal("0.25")


def _configured(name: str) -> Cloud:
    return Cloud(f"properties.configuration.{name}")


class Dapr(WholeBlock):
    app_id: Name
    app_port: Annotated[Port | None, ZERO_IS_UNSET] = None
    """Where the sidecar reaches the app."""
    app_protocol: Annotated[Literal["grpc", "http", ""] | None, BLANK_IS_UNSET, Reset("http")] = None


class Identity(ManagedIdentity):
    identity_ids: Annotated[
        list[Annotated[str, Field(pattern=f"(?i)^{USER_IDENTITY}$")]] | None, Unordered(shared=True)
    ] = None
    """The ids of user-assigned identities."""

    def field_errors(self) -> Iterator[FieldError]:
        yield from super().field_errors()
        yield from repeats((("identityIds", index), id_.lower()) for index, id_ in enumerate(self.identity_ids or ()))


class Registry(WholeBlock):
    server: Name
    identity: Annotated[IdentityName, Excludes("username", "passwordSecretName")] = None
    """What pulls the images: `System`, or the id of one of the app's identities."""
    username: Text = None
    password_secret_name: Annotated[SecretName, Cloud("passwordSecretRef")] = None
    """One of the app's secrets."""

    def field_errors(self) -> Iterator[FieldError]:
        if not (self.identity or (self.username and self.password_secret_name)):
            yield FieldError((), "takes either an identity, or a username and a passwordSecretName")


class VaultedSecret(Block):
    key_vault_secret_id: Annotated[
        str | None,
        Field(pattern=r"^(https://[^/]+/secrets/[^/]+(/[^/]*)?)?$", examples=["https://a.vault.azure.net/secrets/b"]),
        BLANK_IS_UNSET,
        Cloud("keyVaultUrl"),
        ANY_CASE,
    ] = None
    """With or without a version. It beats `valueSecretRef`."""
    identity: IdentityName = None
    """What reads the Key Vault: `System`, or the id of one of the app's identities."""


class AppSecret(VaultedSecret):
    name_secret_ref: SecretKeyReference
    """Holds the name by which the app knows the secret."""
    value_secret_ref: SecretKeyReference | None = None
    """A new value restarts the active revisions."""

    def field_errors(self) -> Iterator[FieldError]:
        if bool(self.key_vault_secret_id) != bool(self.identity):
            yield FieldError((), "keyVaultSecretId and identity come together")
        elif not (self.key_vault_secret_id or self.value_secret_ref):
            yield FieldError((), "needs a valueSecretRef, or a keyVaultSecretId and an identity")


class AppParameters(InGroup):
    """Containers, variables, volumes, scale rules, registries, secrets and domains that others add are kept."""

    container_app_environment_id: Annotated[
        ResourceId,
        Field(min_length=1),
        Cloud("properties.environmentId"),
        Refers("Environment.containerapp", export="id"),
        Immutable(),
    ]
    """The app takes its location from there."""
    template: Annotated[Template, Cloud("properties.template")]
    """Any change here makes a new revision."""
    revision_mode: Annotated[Literal["Single", "Multiple"], _configured("activeRevisionsMode"), ANY_CASE]
    """In `Single`, a new revision retires the one before it."""
    max_inactive_revisions: Annotated[
        int | None, Field(ge=0, le=100), _configured("maxInactiveRevisions"), Reset(100)
    ] = None
    workload_profile_name: Annotated[
        Text, Cloud("properties.workloadProfileName"), ANY_CASE, Reset(None, (_CONSUMPTION,))
    ] = None
    """One of the environment's profiles. Default: Consumption."""
    ingress: Annotated[Ingress | None, _configured("ingress"), Reset(None)] = None
    dapr: Annotated[Dapr | None, _configured("dapr"), Reset(None)] = None
    identity: Annotated[Identity | None, Reset(None)] = None
    registry: Annotated[list[Registry] | None, _configured("registries"), Unordered("server", shared=True)] = None
    secret: Annotated[list[AppSecret] | None, Cloud("declaredSecrets")] = None
    """A dropped secret is removed once no active revision uses it."""
    tags: Tags | None = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from repeats((path, str(name).lower()) for path, name in entry_keys(self, "server", "registry"))
        names = [secret.name_secret_ref for secret in self.secret or ()]
        for index, name in enumerate(names):
            if name in names[:index]:
                yield FieldError(("secret", index, "nameSecretRef"), "appears twice")
        weights = self.ingress.traffic_weight if self.ingress else None
        if self.revision_mode == "Single" and sum(weight.percentage > 0 for weight in weights or ()) > 1:
            yield FieldError(("ingress", "trafficWeight"), "splitting traffic needs the revisionMode Multiple")
        if (self.workload_profile_name or _CONSUMPTION).lower() == _CONSUMPTION.lower():
            yield from self._size_errors()

    def errors_among(self, others: Mapping[ResourceKey, Manifest]) -> Iterator[FieldError]:
        yield from super().errors_among(others)
        if (home := ArmId.parse(self.container_app_environment_id or "")) and not home.is_a(_ENVIRONMENT):
            yield FieldError(("containerAppEnvironmentId",), f"this id is of the type {home.type}, not {_ENVIRONMENT}")
        # Unlike `field_errors`, this sees `forProvider` without `initProvider`.
        for index, secret in enumerate(self.secret or ()):
            if not secret.gives("name_secret_ref"):
                yield FieldError(
                    ("secret", index), "needs nameSecretRef in forProvider, as that tells the entries apart"
                )

    def _size_errors(self) -> Iterator[FieldError]:
        cpu = sum((Decimal(str(container.cpu)) for container in self.template.container), Decimal())
        memory = sum((gibibytes(container.memory) for container in self.template.container), Decimal())
        if cpu > _MOST_CPU or cpu % _CPU_STEP or memory != 2 * cpu:
            yield FieldError(
                ("template", "container"),
                f"these total {cpu.normalize():f} cpu and {memory.normalize():f}Gi; the Consumption profile takes a "
                f"multiple of {_CPU_STEP} cpu, up to {_MOST_CPU}, with 2Gi for each cpu",
            )
        for index, container in enumerate(self.template.init_container or ()):
            if Decimal(str(container.cpu or 0)) > cpu:
                message = f"cannot exceed the {cpu.normalize():f} cpu that the app's containers have together"
                yield FieldError(("template", "initContainer", index, "cpu"), message)


class IdentityStatus(Identity):
    principal_id: str | None = None
    """The system-assigned identity's."""
    tenant_id: str | None = None


class AppStatus(AppParameters):
    id: str | None = None
    location: str | None = None
    latest_revision_name: Annotated[str | None, Cloud("properties.latestRevisionName")] = None
    latest_revision_fqdn: Annotated[str | None, Cloud("properties.latestRevisionFqdn")] = None
    outbound_ip_addresses: Annotated[list[str] | None, Cloud("properties.outboundIpAddresses"), Coded(list, sorted)] = (
        None
    )
    template: Annotated[TemplateStatus, Cloud("properties.template")]
    ingress: Annotated[IngressStatus | None, _configured("ingress")] = None
    identity: IdentityStatus | None = None
    secret: Annotated[list[VaultedSecret] | None, _configured("secrets")] = None  # type: ignore[assignment]
    """One entry for each of the app's secrets, without its name."""
