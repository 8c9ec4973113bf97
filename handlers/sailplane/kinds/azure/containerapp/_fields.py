"""What the parts of a ContainerApp's model share."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from sailplane.kinds.azure.ids import ANY_CASE
from sailplane.kinds.fields import BLANK_IS_UNSET
from sailplane.manifests.blocks import Block, FieldError, fields_of
from sailplane.manifests.markers import Unordered
from sailplane.manifests.values import FieldPath

SECRET_NAME = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"
USER_IDENTITY = r"/subscriptions/[^/]+/resourcegroups/[^/]+/providers/microsoft\.managedidentity/[^/]+/[^/]+"

BY_NAME = Unordered("name", shared=True)

Name = Annotated[str, Field(min_length=1)]
Port = Annotated[int, Field(ge=1, le=65535)]
SecretName = Annotated[
    str | None, Field(pattern=f"^({SECRET_NAME})?$", max_length=253, examples=["db-password"]), BLANK_IS_UNSET
]
Suffix = Annotated[
    str | None, Field(pattern=r"^([a-z0-9]+(-[a-z0-9]+)*)?$", max_length=64, examples=["v2"]), BLANK_IS_UNSET
]
IdentityName = Annotated[
    str | None,
    Field(pattern=f"(?i)^(system|system-environment|{USER_IDENTITY})?$", examples=["System"]),
    BLANK_IS_UNSET,
    ANY_CASE,
]


def repeats(keys: Iterable[tuple[FieldPath, str | None]]) -> Iterator[FieldError]:
    seen = set()
    for path, key in keys:
        if key and key in seen:
            yield FieldError(path, f"{key} appears twice")
        seen.add(key)


def entry_keys(block: Block, key: str, *attributes: str) -> Iterator[tuple[FieldPath, str | None]]:
    """The path and value of the field `key`, for each entry of these lists."""
    for field in fields_of(type(block)):
        if field.attribute in attributes:
            for index, entry in enumerate(getattr(block, field.attribute) or ()):
                yield (field.name, index, key), entry.values().get(key)
