"""The tags that say which stack and which manifest a cloud resource or a secret belongs to."""

from collections.abc import Mapping

from sailplane.engine.api.digests import digest
from sailplane.engine.store.services import Settings
from sailplane.manifests.keys import ResourceKey

STACK_TAG = "sailplane:stack"
RESOURCE_TAG = "sailplane:resource"
KEY_CHARACTERS_KEPT = 200
_MAX_VALUE = 255  # A tag takes one more, but a filter that looks for it may not.


def owner_tags(settings: Settings, key: ResourceKey) -> dict[str, str]:
    name = str(key)
    return {
        STACK_TAG: settings.stack_id,
        RESOURCE_TAG: name if len(name) <= _MAX_VALUE else f"{name[:KEY_CHARACTERS_KEPT]}:{digest(name)}",
    }


def bears(tags: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= tags.items()


def other_stack(settings: Settings, tags: Mapping[str, str]) -> str | None:
    stack = tags.get(STACK_TAG)
    return stack if stack != settings.stack_id else None
