"""Generates the passwords that manifests ask for, as with `autoGeneratePassword`."""

import string

from sailplane.engine.api.errors import Terminal
from sailplane.engine.ownership.tags import owner_tags
from sailplane.engine.runtime.context import ReconcileContext
from sailplane.engine.store.services import SecretLabel
from sailplane.manifests.blocks import fields_with
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.markers import Generates
from sailplane.manifests.secret import secret_named_by

_LENGTH = 27


def generate_passwords(ctx: ReconcileContext, manifest: ManagedResource) -> None:
    """It never replaces a value. The secret outlives the resource, as a final snapshot still needs the password."""
    spec, store = manifest.spec, ctx.services.secrets
    for switch, rule in fields_with(type(spec.parameters), Generates):
        values = spec.written_values
        if not (values.get(switch.name) and (reference := values.get(rule.sibling)) and spec.sends_parameters):
            continue
        key = secret_named_by(reference, ctx.key.namespace)
        if key == spec.written_secret(ctx.key.namespace):
            raise Terminal(f"spec.forProvider.{rule.sibling} must name another Secret than the connection details' one")
        entries = store.read(key) or {}
        if not entries.get(reference["key"]):
            ctx.require_right_to_write()
            present = store.describe(key)
            if present and present.deleted:
                store.purge(key)  # Restoring it would show its last owner's values.
            if present is None or present.deleted:
                store.relabel(key, SecretLabel(owner_tags(ctx.services.settings, ctx.key)), None)
            password = "".join(ctx.services.random.choices(string.ascii_letters + string.digits, k=_LENGTH))
            store.write(key, {**entries, reference["key"]: password})
