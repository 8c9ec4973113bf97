"""Turns pydantic's errors into plain causes, each at the place where the field was written."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from sailplane.manifests.documents import MAX_ERRORS
from sailplane.manifests.metadata import Name, Namespace
from sailplane.manifests.nodes import Finding, Node, Spot
from sailplane.manifests.patterns import wrong_character, wrong_length
from sailplane.manifests.scalars import Unusable
from sailplane.manifests.secret import Secret
from sailplane.manifests.suggestions import closest, did_you_mean, either, fields_at, proper_place
from sailplane.manifests.syntax import HARD_SPACE, UNRENDERED
from sailplane.manifests.values import FieldPath

# IAM's policy variables, such as ${aws:username}, are no templates.
_TEMPLATE = re.compile(r"\{\{|\$\{[\w. ]++(?:\}|:[-=?])")
_HARD_SPACE_AS_SYNTAX = re.compile(rf"(?:[\w./-]+:|-)?{HARD_SPACE}")
_REPLACE_SPACE = "replace the non-breaking space"

_TEXT, _BOOLEAN, _WHOLE, _NUMBER = "text", "true or false", "a whole number", "a number"
_WANTED = {
    "bool_type": _BOOLEAN,
    "dict_type": "a mapping",
    "float_type": _NUMBER,
    "int_type": _WHOLE,
    "list_type": "a list",
    "model_attributes_type": "a mapping",
    "model_type": "a mapping",
    "string_type": _TEXT,
}
_CAUSES = {
    "assertion_error": "{error}",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "missing": "is required",
    "multiple_of": "must be a multiple of {multiple_of}",
    "string_too_long": "must have at most {max_length} characters",
    "string_too_short": "must have at least {min_length} characters",
    "too_long": "takes at most {max_length} entries",
    "too_short": "needs at least {min_length} entries",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}",
    "union_tag_not_found": "needs {discriminator}",
    "value_error": "{error}",
}


def explain(error: ValidationError, model: type[BaseModel], root: Node) -> Iterator[Finding]:
    spots: dict[FieldPath, Spot] = {}
    details: dict[FieldPath, list[ErrorDetails]] = {}
    for detail in error.errors(include_url=False, include_input=False):
        spot = _spot_of(detail, root)
        spots[spot.path] = spot
        details.setdefault(spot.path, []).append(detail)
        if len(spots) > 2 * MAX_ERRORS:
            break

    # An unknown field that is a misspelt or misplaced one already explains why that one is missing.
    unknown = {
        path: _unknown_field(model, path) for path, found in details.items() if found[0]["type"] == "extra_forbidden"
    }
    explained = {meant for _, meant in unknown.values()}
    enclosing = {path[:length] for path in spots for length in range(len(path))}

    for path, spot in spots.items():
        # A union gives an error for each of its options. One that fits the value's type says the most.
        specific = next((detail for detail in details[path] if detail["type"] not in _WANTED), None)
        if path in unknown:
            yield spot.finding(unknown[path][0])
        elif specific is None and path not in enclosing:
            wanted = list(dict.fromkeys(_WANTED[detail["type"]] for detail in details[path]))
            cause = _wrong_type(wanted, spot.node, may_quote=not issubclass(model, Secret))
            yield spot.finding(with_hint(cause, spot.node))
        elif specific and not (specific["type"] == "missing" and path in explained):
            yield spot.finding(with_hint(_cause(specific, model, spot), spot.node))


def with_hint(message: str, node: Node) -> str:
    """A template or an odd space is mentioned only where it breaks something: elsewhere it may well be meant."""
    if _HARD_SPACE_AS_SYNTAX.match(node.text):
        return f"{message}; {_REPLACE_SPACE}"
    if re.search(HARD_SPACE, node.text):
        return f"{message}; it has a non-breaking space"
    if not unicodedata.is_normalized("NFC", node.text):
        return f"{message}; it has an accent that is a character of its own, so type that letter again"
    return f"{message}; it {UNRENDERED}" if "\n" not in node.text and _TEMPLATE.search(node.text) else message


def _spot_of(detail: ErrorDetails, root: Node) -> Spot:
    spot, location = Spot((), root), detail["loc"]
    is_missing = detail["type"] == "missing" and bool(location)
    for step in location[:-1] if is_missing else location:
        # A step that was never written is pydantic's label for a validator, or for an option of a union.
        spot = spot.child(step) or spot
    return (spot.child(location[-1]) or spot.absent_child(location[-1])) if is_missing else spot


def _unknown_field(model: type[BaseModel], path: FieldPath) -> tuple[str, FieldPath | None]:
    """The message, and the path of the field that was probably meant."""
    parent, name = path[:-1], str(path[-1])
    if re.search(HARD_SPACE, name):
        return f"unknown field; {_REPLACE_SPACE}", (*parent, name.strip())
    siblings = [sibling for sibling in fields_at(model, parent) if sibling != name]
    if (reference := f"{name}SecretRef") in siblings:
        return f"unknown field; put the value into a Secret, and name that in {reference}", (*parent, reference)
    near = closest(name, siblings, cutoff=0.85)
    if not near and (place := proper_place(model, parent, name)):
        return f"unknown field here; it belongs {place[0]}", place[1]
    if near := near or closest(name, siblings):
        return f"unknown field; did you mean {near}?", (*parent, near)
    return "unknown field", None


def _wrong_type(wanted: list[str], node: Node, may_quote: bool) -> str:
    wanted = [each for each in wanted if each != _WHOLE or _NUMBER not in wanted]
    value, must = node.value, f"must be {either(wanted)}"
    if isinstance(value, dict | list):
        return f"{must}, not {'a mapping' if isinstance(value, dict) else 'a list'}"
    if _TEXT in wanted:
        reading = "a boolean" if isinstance(value, bool) else "a number"
        if may_quote and len(node.text) <= 40:
            return f'{must}, but unquoted {node.text} is {reading}: write "{node.text}"'
        return f"{must}: put the value in quotes"
    if _WHOLE in wanted or _NUMBER in wanted:
        if value is Unusable.LEADING_ZERO or re.fullmatch(r"[-+]?0[0-9]+", node.text):
            return "is ambiguous, since a leading zero can mean octal: write the number without it"
        if value is Unusable.OUT_OF_RANGE:
            return "is out of range"
        if isinstance(value, str) and re.fullmatch(r"-?[0-9]+" + (r"(\.[0-9]+)?" if _NUMBER in wanted else ""), value):
            return f"{must}: remove the quotes"
    if _BOOLEAN in wanted and value in ("true", "false"):
        return f"{must}: remove the quotes"
    return must


def _cause(detail: ErrorDetails, model: type[BaseModel], spot: Spot) -> str:
    context = detail.get("ctx", {})
    if detail["type"] == "literal_error":
        cause = _not_an_option(context["expected"], spot.node)
    elif detail["type"] == "string_pattern_mismatch":
        cause = _not_in_form(context["pattern"], model, spot)
    elif detail["type"] in _CAUSES:
        cause = _CAUSES[detail["type"]].format_map(context)
        cause = cause.replace(" 1 entries", " 1 entry").replace(" 1 characters", " 1 character")
    else:
        cause = re.sub(r"^\w+ should ", "must ", detail["msg"])
    return f"the key {cause}" if detail["loc"][-1:] == ("[key]",) else cause


def _not_an_option(expected: str, node: Node) -> str:
    options = re.findall(r"'([^']*)'", expected)
    if not options:
        return f"must be {expected}"
    if node.text in options and not isinstance(node.value, str):
        return f'must be text: write "{node.text}"'
    listed = either(option if option[:1].isalpha() else f'"{option}"' for option in options)
    return f"must be {listed}{did_you_mean(node.text, options) if len(options) > 1 else ''}"


def _not_in_form(pattern: str, model: type[BaseModel], spot: Spot) -> str:
    if words := _name_forms().get(pattern):
        return f"must be {words}, and start and end with a letter or digit"
    path = spot.path
    fields = fields_at(model, path[:-1]).get(str(path[-1]), []) if path else []
    example = next((example for field in fields for example in _examples_in(field)), None)
    form = f"must look like {example}" if example else f"must match the pattern {pattern}"
    text = spot.node.value if not issubclass(model, Secret) else None
    if not isinstance(text, str):
        return form
    return wrong_length(pattern, text) or (f"{cause}; it {form}" if (cause := wrong_character(pattern, text)) else form)


def _examples_in(annotation: object) -> Iterator[object]:
    """A pattern's examples may sit inside an optional type, or on a list's entries."""
    if isinstance(annotation, FieldInfo):
        yield from annotation.examples or ()
        annotation = annotation.annotation
    for argument in get_args(annotation):
        yield from _examples_in(argument)


@cache
def _name_forms() -> dict[str, str]:
    return {
        TypeAdapter(Name).json_schema()["pattern"]: "lower-case letters, digits, hyphens and dots",
        TypeAdapter(Namespace).json_schema()["pattern"]: "lower-case letters, digits and hyphens",
    }
