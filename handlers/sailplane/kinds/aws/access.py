"""What an AWS ProviderConfig of any dialect comes down to: an identity to start from, and roles to assume."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.secret import SecretKeyReference

ROLE_EXAMPLE = "arn:aws:iam::111122223333:role/ops"
RoleArn = Annotated[str, Field(pattern=r"^arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+$", max_length=2048)]
ExternalId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_+=,.@:/-]{2,1224}$")]
OptionalExternalId = Annotated[ExternalId | None, Field(alias="externalID", examples=["team-7f3a"])]
SessionName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_+=,.@-]{2,64}$")]

ENDPOINT_REFUSAL = "is refused: a manifest may not redirect the reconciler's calls"
LOCAL_REFUSAL = "is refused: a manifest may not read the reconciler's files or environment"
TRUST_NOTICE = "there is no token file here, so the role must trust the reconciler's own role for sts:AssumeRole"


class RoleHop(NamedTuple):
    arn: str
    external_id: str | None = None
    session_name: str | None = None
    tags: tuple[tuple[str, str], ...] = ()
    transitive_tag_keys: tuple[str, ...] = ()


class Access(NamedTuple):
    keys: SecretKeyReference | None = None
    """Where the access keys are. None means the function's own identity."""
    roles: tuple[RoleHop, ...] = ()
    token: SecretKeyReference | None = None
    """Where a web identity token is. It takes the place of an identity in assuming the first role."""


class SessionTag(Block):
    key: str
    value: str


class AssumedRole(Block):
    role_arn: Annotated[RoleArn, Field(alias="roleARN", examples=[ROLE_EXAMPLE])]
    external_id: OptionalExternalId = None
    tags: list[SessionTag] | None = None
    transitive_tag_keys: list[str] | None = None

    @property
    def hop(self) -> RoleHop:
        tags = tuple(dict.fromkeys((tag.key, tag.value) for tag in self.tags or ()))
        return RoleHop(self.role_arn, self.external_id, None, tags, tuple(self.transitive_tag_keys or ()))

    def field_errors(self) -> Iterator[FieldError]:
        keys: dict[str, SessionTag] = {}
        for index, tag in enumerate(self.tags or ()):
            if (first := keys.setdefault(tag.key.lower(), tag)) != tag:
                cause = ", with different values" if first.key == tag.key else ": the keys of session tags ignore case"
                yield FieldError(("tags", index, "key"), f"appears twice{cause}")
        for index, key in enumerate(self.transitive_tag_keys or ()):
            if key.lower() not in keys:
                yield FieldError(("transitiveTagKeys", index), "must be the key of one of this role's tags")


class WebIdentity(Block):
    """Without a token, the role is assumed with the function's own identity, which it must trust."""

    role_arn: Annotated[RoleArn, Field(alias="roleARN", examples=[ROLE_EXAMPLE])]
    role_session_name: Annotated[SessionName | None, Field(examples=["deploy-prod"])] = None

    @property
    def hop(self) -> RoleHop:
        return RoleHop(self.role_arn, session_name=self.role_session_name)


class Credentials(Block):
    source: str
    secret_ref: SecretKeyReference | None = None
    """With the source `Secret`: a key that holds an AWS credentials file with a `[default]` profile."""
    env: dict[str, Any] | None = None
    """Refused."""
    fs: dict[str, Any] | None = None
    """Refused."""

    @property
    def keys(self) -> SecretKeyReference | None:
        return self.secret_ref if self.source == "Secret" else None

    def field_errors(self) -> Iterator[FieldError]:
        if self.source in ("Environment", "Filesystem"):
            yield FieldError(("source",), f"{self.source} {LOCAL_REFUSAL}")
        else:
            yield from (FieldError((name,), LOCAL_REFUSAL) for name in ("env", "fs") if getattr(self, name) is not None)
        if self.source == "Secret" and self.secret_ref is None:
            yield FieldError(("secretRef",), "is required with the source Secret")
        if self.source != "Secret" and self.secret_ref is not None:
            yield FieldError(("secretRef",), f"would not be used with the source {self.source}; set source: Secret")


class AwsProviderConfig(Manifest):
    @property
    @abstractmethod
    def access(self) -> Access: ...

    def needs(self) -> list[ResourceKey]:
        return [reference.secret for reference in (self.access.keys, self.access.token) if reference]
