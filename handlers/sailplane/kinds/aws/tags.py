"""The two ways in which manifests write AWS tags, and AWS's rules for them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from sailplane.kinds.aws.driver import tag_list, tag_map
from sailplane.manifests.blocks import Block
from sailplane.manifests.markers import Cloud, Coded, Unordered

MAX_TAGS = 48
"""AWS allows 50, and two mark the owner."""


def _unreserved(key: str) -> str:
    if key.lower().startswith(("aws:", "sailplane:")):
        raise ValueError("may not start with aws: or sailplane:, which are reserved")
    return key


TagKey = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_unreserved)]
TagValue = Annotated[str, Field(max_length=256)]


class Tag(Block):
    key: TagKey
    value: TagValue = ""


def _agreeing(tags: list[Any] | None) -> list[Any] | None:
    seen: dict[str, dict[str, object]] = {}
    for tag in tags or ():
        settings = {name: value for name, value in tag.values().items() if value}
        if tag.key and seen.setdefault(tag.key, settings) != settings:
            raise ValueError(f"the key {tag.key!r} appears twice, with different values")
    return tags


ONE_VALUE_EACH = AfterValidator(_agreeing)
"""For a list of tags. Merged patches often repeat one, which then counts once."""

TagList = Annotated[list[Tag], Field(max_length=MAX_TAGS), ONE_VALUE_EACH, Unordered("key", shared=True)]
TagMap = Annotated[dict[TagKey, TagValue], Field(max_length=MAX_TAGS)]
ObjectTagMap = Annotated[dict[TagKey, TagValue], Field(max_length=8)]
"""S3 allows an object only 10."""
ListedTagMap = Annotated[TagMap, Coded(tag_list, tag_map)]
"""A map in the manifest, for a service that holds tags as a list."""
AllTags = Annotated[ListedTagMap | None, Cloud("Tags")]
"""The `tagsAll` of an upbound.io status."""
