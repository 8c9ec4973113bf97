"""A Policy's parameters and status, in both dialects."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from sailplane.kinds.aws.iam._documents import canonical_document, managed_policy_errors
from sailplane.kinds.aws.iam._field_errors import MAX_NAME, name_rule_broken, tag_errors
from sailplane.kinds.aws.tags import AllTags, ListedTagMap, TagList
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.managed import Parameters
from sailplane.manifests.markers import Cloud, DriverOption, Immutable, Implied, Normalise

DOCUMENT = "PolicyDocument"


class PolicyParameters(Parameters):
    name: Annotated[str, Cloud("PolicyName"), Normalise(str.lower), Immutable()]
    """Unique in the account, whatever the path and the case."""
    path: Annotated[str | None, Field(max_length=512), Immutable(), Implied(value="/")] = None
    """Default: /. It is a part of the external name, so it cannot be dropped either."""
    description: Annotated[str | None, Field(max_length=1000), Immutable()] = None
    document: Annotated[str, Cloud(DOCUMENT), Normalise(canonical_document)]
    """The permissions, as JSON. A change adds a version, and the oldest makes room once there are five."""
    tags: TagList | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if rule := name_rule_broken(self.name, MAX_NAME):
            yield FieldError(("name",), rule)
        yield from _path_errors(self.path)
        yield from (FieldError(("document",), error) for error in managed_policy_errors(self.document))
        yield from tag_errors(self.tags)


class PolicyStatus(Block):
    arn: str | None = None
    policy_id: str | None = None
    default_version_id: str | None = None
    """The version in force."""
    is_attachable: bool | None = None
    attachment_count: int | None = None
    permissions_boundary_usage_count: int | None = None


class UpboundPolicyParameters(Parameters):
    policy: Annotated[str, Cloud(DOCUMENT), Normalise(canonical_document)]
    """The permissions, as JSON. A change adds a version, and the oldest makes room once there are five."""
    path: Annotated[str | None, Field(max_length=512), Immutable(), Implied(value="/")] = None
    """Default: /."""
    description: Annotated[str | None, Field(max_length=1000), Immutable()] = None
    delay_after_policy_creation_in_ms: Annotated[int | None, Field(ge=0, le=86_400_000), DriverOption()] = None
    """The least time between adding a version and putting it in force. The first version is in force at once."""
    tags: ListedTagMap | None = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from _path_errors(self.path)
        yield from (FieldError(("policy",), error) for error in managed_policy_errors(self.policy))
        yield from tag_errors(self.tags)


class UpboundPolicyStatus(UpboundPolicyParameters):
    id: Annotated[str | None, Cloud("Arn")] = None
    arn: str | None = None
    policy_id: str | None = None
    attachment_count: int | None = None
    tags_all: AllTags = None


def _path_errors(path: str | None) -> Iterator[FieldError]:
    if path is not None and not re.fullmatch(r"(/[\w+=,.@-]+)*/", path, re.ASCII):
        yield FieldError(
            ("path",), "must start and end with /, and have only letters, digits and _+=,.@- between slashes"
        )
