"""The one deep merge. Its callers differ only in how they combine lists, and in what None means."""

from collections.abc import Callable
from typing import Any

ListStrategy = Callable[[list[Any], list[Any], str], list[Any]]
"""Given the base's list (empty if it has none), the overlay's, and the key that they are under."""


def replace_list(base: list[Any], overlay: list[Any], key: str) -> list[Any]:
    return overlay


def deep_merge(base: Any, overlay: Any, *, lists: ListStrategy = replace_list, none_deletes: bool = False) -> Any:
    """Maps merge key by key, and `lists` combines lists. Any other value of `overlay` wins.

    Neither input is changed, but the result may share parts with them.
    """

    def merge(old: Any, new: Any, key: str) -> Any:
        if isinstance(new, list):
            return lists(old if isinstance(old, list) else [], new, key)
        if not isinstance(new, dict):
            return new
        merged = dict(old) if isinstance(old, dict) else {}
        for name, value in new.items():
            if value is None and none_deletes:
                merged.pop(name, None)
            else:
                merged[name] = merge(merged.get(name), value, name)
        return merged

    return merge(base, overlay, "")
