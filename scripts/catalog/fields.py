"""Joins a kind's Go fields to the provider's attributes, as the blocks that `Definition` reads."""

import re
from dataclasses import replace

from schemas import Interned
from upjet import Field

from sailplane.kinds.terraform.schema import Type

# The fields that upjet's fork of the provider calls otherwise.
_ATTRIBUTES = {"rule_json": "rules_json"}


def block_of(fields: dict[str, Field], type_: Type | None, blocks: Interned, *, declared: bool) -> int:
    """With `declared`, the fields are parameters. Otherwise they only show a status."""
    attributes = type_.attributes if type_ else {}
    by_name = {attribute.replace("_", ""): attribute for attribute in attributes}
    members = {}
    for name, item in fields.items():
        wanted = item.attribute or by_name.get(name.removesuffix("SecretRef").lower(), "")
        wanted = wanted if wanted in attributes else _ATTRIBUTES.get(wanted, "")
        attribute = attributes.get(wanted)
        if not declared and (attribute is None or attribute.sensitive):
            continue
        member = {"attribute": wanted if attribute else "", "type": item.type, "collections": item.collections}
        if item.type == "object":
            inner = attribute and (attribute.type.element or attribute.type)
            member["block"] = block_of(item.fields, inner, blocks, declared=declared)
        if declared:
            member |= {"required": bool(attribute and attribute.required), "refers": _refers(item)}
        members[name] = {key: value for key, value in member.items() if value or key in ("block", "attribute")}
    return blocks.add(members)


def _refers(item: Field) -> list[str] | None:
    if item.refers is None:
        return None
    stem = item.refers["selector"].removesuffix("Selector")
    assert re.fullmatch(f"{stem}Refs?", item.refers["ref"]), item.refers
    return [item.refers["target"], item.refers["export"], stem]


def wraps(old: dict[str, Field], new: dict[str, Field]) -> bool:
    """Whether an older version writes single blocks as lists of one."""
    pairs = ((item, new[name]) for name, item in old.items() if name in new and item.type == "object")
    return any(one.collections != other.collections or wraps(one.fields, other.fields) for one, other in pairs)


def older_fields(old: dict[str, Field], new: dict[str, Field]) -> dict[str, Field]:
    """The fields in which an older version differs, other than by its wrapping."""
    found = {}
    for name, item in old.items():
        if name not in new or item.type != new[name].type:
            found[name] = replace(item, attribute="")
        elif inner := older_fields(item.fields, new[name].fields):
            found[name] = replace(new[name], fields=new[name].fields | inner)
    return found
