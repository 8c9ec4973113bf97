"""How an Azure resource type is identified. The engine knows each resource by its whole Terraform id."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sailplane.engine.plan.unknowns import has_placeholder
from sailplane.kinds.azure.hosts import hosted_at
from sailplane.kinds.azure.ids import short_location
from sailplane.kinds.terraform.identifier import EXTERNAL, PLACEHOLDER, Identifier
from sailplane.manifests.values import Values

UNKNOWN_PART = "?"
_PARTS: dict[str, Callable[[str], str]] = {
    "name": lambda resource_id: resource_id.rpartition("/")[2],
    "group": lambda resource_id: "/".join(resource_id.split("/")[:5]),
    "root": lambda resource_id: "/".join(resource_id.split("/")[:9]),
    "api": lambda api_id: api_id.rpartition("/")[2].partition(";")[0],
    "short": short_location,
}


@dataclass(frozen=True)
class ArmIdentifier(Identifier):
    """In a template, `{a.name}` is the last name in the id `a`, and `{a.group}` and `{a.root}` are its ancestors.

    `{a.api}` is that name without a revision, and `{a.short}` is a location without spaces.
    """

    shown: str = ""
    """A template for the external name, where Crossplane's is not what the id suggests."""
    preferred: tuple[str, ...] = ()
    """Templates that take the place of `template` if a manifest has their attributes."""

    @property
    def templates(self) -> tuple[str, ...]:
        return (*self.preferred, self.template)

    @cached_property
    def attributes(self) -> set[str]:
        return {name for template in self.templates for name in _attributes(template)}

    @property
    def required_attributes(self) -> set[str]:
        return set.intersection(*(set(_attributes(each)) for each in self.templates)) - self.defaults.keys()

    def name(self, annotated: str | None, default: str, values: Values) -> str | None:
        if annotated and self.is_whole(annotated):
            return self.respelt(annotated)
        # Crossplane's external name of a key vault's item is NAME/VERSION.
        named = {"name": annotated.partition("/")[0]} if annotated else {}
        values = named | values | {EXTERNAL: annotated or (default if self.attribute else "")}
        return next(filter(None, (self._render(template, values) for template in self.templates)), None)

    def respelt(self, resource_id: str) -> str:
        """Azure shows the words between the names in any case, and the provider takes only one."""
        if found := next(self._matches(resource_id), None):
            template, parts = found
            return PLACEHOLDER.sub(lambda match: parts[match[1]], template)
        return resource_id

    def outline(self, annotated: str | None, default: str, values: Values) -> str | None:
        """The id as far as it can be known, if its last name can."""
        blanks = dict.fromkeys({"account", *_attributes(self.template)} - self.defaults.keys(), UNKNOWN_PART)
        name = self.name(annotated, default, blanks | {key: value for key, value in values.items() if value})
        return None if name is None or UNKNOWN_PART in name.rpartition("/")[2] else name

    def is_whole(self, text: str) -> bool:
        """A URL must be one of Azure's, as the provider would send its token there."""
        return text.startswith("/") or (text.startswith("https://") and bool(hosted_at(text)))

    def id(self, name: str, context: Values) -> str:
        return name

    def external_name(self, name: str, values: Values) -> str:
        if self.shown and (shown := super()._render(self.shown, self._parts(name) | values)):
            return shown
        parts = self._parts(name) if self.template != f"{{{EXTERNAL}}}" else {}
        return parts.get(EXTERNAL) or (name.rpartition("/")[2] if self.attribute else name)

    def attributes_in(self, name: str) -> dict[str, str]:
        return {attribute: value for attribute, value in self._parts(name).items() if attribute in self.attributes}

    def _parts(self, text: str) -> dict[str, str]:
        return next((parts for _, parts in self._matches(text)), {})

    def _matches(self, text: str) -> Iterator[tuple[str, dict[str, str]]]:
        for template in self.templates:
            pieces = PLACEHOLDER.split(template)
            if match := re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), text, re.IGNORECASE):
                yield template, dict(zip(pieces[1::2], match.groups(), strict=True))

    def _render(self, template: str, values: Values) -> str | None:
        text = super()._render(template, values)
        is_final = text and UNKNOWN_PART not in text and not has_placeholder(text)
        return None if text and is_final and not self.is_whole(text) else text

    def _value(self, placeholder: str, values: Values) -> str | None:
        attribute, _, part = placeholder.partition(".")
        value = super()._value(attribute, values)
        return _PARTS[part](value) if value and part else value


def _attributes(template: str) -> list[str]:
    names = (placeholder.partition(".")[0] for placeholder in PLACEHOLDER.findall(template))
    return [name for name in names if name not in ("account", EXTERNAL)]
