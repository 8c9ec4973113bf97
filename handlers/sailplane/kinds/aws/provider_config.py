"""ProviderConfig: the account that resources live in, and how to get there."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from sailplane.kinds.aws import classic
from sailplane.kinds.aws._upbound_config import NamespacedConfig, UpboundConfig
from sailplane.kinds.aws.access import (
    ENDPOINT_REFUSAL,
    ROLE_EXAMPLE,
    TRUST_NOTICE,
    Access,
    AssumedRole,
    AwsProviderConfig,
    Credentials,
    OptionalExternalId,
    RoleArn,
    RoleHop,
    WebIdentity,
)
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.catalog import Kind


class ClassicCredentials(Credentials):
    source: Literal["None", "Secret", "InjectedIdentity", "Environment", "Filesystem"]
    """`None` and `InjectedIdentity` mean the function's own identity. The last two are refused."""


class ClassicConfigSpec(Block):
    credentials: ClassicCredentials
    assume_role: AssumedRole | None = None
    assume_role_with_web_identity: WebIdentity | None = None
    assume_role_arn: Annotated[RoleArn | None, Field(alias="assumeRoleARN", examples=[ROLE_EXAMPLE])] = None
    """Deprecated: use `assumeRole.roleARN`."""
    external_id: OptionalExternalId = None
    """Deprecated: use `assumeRole.externalID`."""
    endpoint: dict[str, Any] | None = None
    """Refused."""

    @property
    def role(self) -> RoleHop | None:
        if self.assume_role:
            return self.assume_role.hop._replace(external_id=self.assume_role.external_id or self.external_id)
        if self.assume_role_arn:
            return RoleHop(self.assume_role_arn, self.external_id)
        return self.assume_role_with_web_identity.hop if self.assume_role_with_web_identity else None

    def field_errors(self) -> Iterator[FieldError]:
        if self.endpoint is not None:
            yield FieldError(("endpoint",), ENDPOINT_REFUSAL)
        if self.assume_role and self.assume_role_arn not in (None, self.assume_role.role_arn):
            yield FieldError(("assumeRoleARN",), "names another role than assumeRole does; remove it")
        names_role = self.assume_role or self.assume_role_arn
        if self.assume_role_with_web_identity and names_role:
            yield FieldError(("assumeRoleWithWebIdentity",), "cannot be combined with assumeRole")
        if self.external_id and not names_role:
            yield FieldError(("externalID",), "needs a role to assume")


class ClassicConfig(AwsProviderConfig):
    spec: ClassicConfigSpec

    @property
    def access(self) -> Access:
        return Access(self.spec.credentials.keys, (self.spec.role,) if self.spec.role else ())

    def notices(self) -> Iterator[FieldError]:
        if self.spec.assume_role_with_web_identity:
            yield FieldError(("spec", "assumeRoleWithWebIdentity"), TRUST_NOTICE)


KINDS = [
    Kind(f"{classic.GROUP}/v1beta1", "ProviderConfig", ClassicConfig),
    Kind("aws.upbound.io/v1beta1", "ProviderConfig", UpboundConfig),
    Kind("aws.m.upbound.io/v1beta1", "ProviderConfig", NamespacedConfig),
]
