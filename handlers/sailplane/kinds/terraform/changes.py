"""A provider's plan, as changes to a manifest's fields."""

from collections.abc import Iterator
from typing import Any

from sailplane.engine.api.changes import Change
from sailplane.kinds.terraform.definition import Field, Fields
from sailplane.kinds.terraform.schema import Type, known, same
from sailplane.kinds.terraform.translation import field_value
from sailplane.manifests.secret import HIDDEN
from sailplane.manifests.values import Values


def changes(
    fields: Fields, type_: Type, path: str, before: Values, after: Values, declared: Values
) -> Iterator[Change]:
    for name, item in fields.items():
        if attribute := type_.attributes.get(item.attribute):
            old, new, wanted = (values.get(item.attribute) for values in (before, after, declared))
            if not same(attribute.type, old, new):
                yield from _changes(item, attribute.type, f"{path}.{name}", old, new, wanted)


def _changes(item: Field, type_: Type, path: str, old: Any, new: Any, wanted: Any) -> Iterator[Change]:
    if item.type == "object" and not item.collections and old and new:
        blocks = (value[0] if isinstance(value, list) and value else value or {} for value in (old, new, wanted))
        yield from changes(item.fields, type_.element or type_, path, *blocks)
    elif item.collections == ("map",) and not item.is_secret:
        old, new = old or {}, known(new or {})
        for key in (key for key in old | new if old.get(key) != new.get(key)):
            yield Change(f"{path}.{key}", old.get(key), new.get(key), resets=key not in (wanted or {}))
    else:
        before, after = field_value(item, old), field_value(item, known(new))
        if before == after:  # The difference is in a secret.
            before = after = HIDDEN
        yield Change(path, before, after, resets=wanted is None)
