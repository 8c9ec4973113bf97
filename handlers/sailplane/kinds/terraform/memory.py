"""The part of a resource's Terraform state that its record may hold: all but the secrets."""

import json
from collections.abc import Collection
from contextlib import suppress

from sailplane.kinds.terraform.api import Instance, Provider
from sailplane.kinds.terraform.schema import ResourceSchema, filtered
from sailplane.manifests.values import Values

# What the plugin SDK keeps in an instance's private data: its timeouts and its version. Other data may be secret.
_PRIVATE_KEYS = ("e2bfb730-ecaa-11e6-8f88-34363bc7c4c0", "schema_version")


def stored_form(schema: ResourceSchema, instance: Instance, volatile: Collection[str]) -> Values:
    public = filtered(schema.type, instance.attributes, lambda each: not (each.sensitive or each.write_only))
    private = {}
    with suppress(ValueError, TypeError):
        private = {key: value for key, value in dict(json.loads(instance.private)).items() if key in _PRIVATE_KEYS}
    return {
        "version": schema.version,
        "attributes": {name: value for name, value in sorted(public.items()) if name not in volatile},
        "private": private,
        "identity": instance.identity,
    }


def restored(provider: Provider, schema: ResourceSchema, stored: Values) -> Instance:
    """A later release of Sailplane may pin a provider whose schema has changed."""
    if stored["version"] != schema.version:
        return Instance(provider.upgrade(schema, stored["attributes"], stored["version"]))
    attributes = filtered(schema.type, stored["attributes"], lambda _: True)
    return Instance(
        attributes, json.dumps(stored["private"]).encode() if stored["private"] else b"", stored["identity"]
    )
