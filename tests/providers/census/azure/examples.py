"""Reads the examples of provider-upjet-azure, and fills in what upstream's tests take from their own tenant."""

import base64
import re
import uuid

from sailplane.kinds.azure.terraform import ARCHIVE
from sailplane.sandbox.identity import AZURE_TENANT
from tests.providers.census.examples import ACCOUNT_PLACEHOLDER, Checkout, kind_of, links_of

SUBSCRIPTION_ID = f"/subscriptions/{ACCOUNT_PLACEHOLDER}"
_PLACEHOLDERS = {
    r"\$\{[^}]*\.tenant_id\}|<tenant-id>": AZURE_TENANT,
    r"\$\{[^}]*\.(object|principal)_id\}|<object-id>": lambda found: str(uuid.uuid5(uuid.NAMESPACE_URL, found[0])),
    r"\$\{data\.[^}]*\.subscription_id\}|038f2b7c-3265-43b8-8624-c9ad5da610a8": ACCOUNT_PLACEHOLDER,
    r"\$\{data\.[^}]*\.(subscription_resource_id|primary\.id)\}|/subscriptions/\.\.\.": SUBSCRIPTION_ID,
    r"\$\{data\.azurerm_role_definition\.example\.id\}": (
        "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7"
    ),
}
_GROUP_FIELDS = ("resourceGroupName", "resourceGroupNameRef", "resourceGroupNameSelector")
# It passes for a password, and for a key in base64.
_PASSWORD = "Census+Passw0rd/"


class AzureCheckout(Checkout):
    # Many of Azure's names take no hyphen. The older versions differ only in shape, which both clouds handle alike.
    archive, random_prefix, runs_oldest = ARCHIVE, "op", False

    def completed(self, example):
        """Also with a value for each key of a Secret that upstream leaves to its tests."""
        example = super().completed(example)
        specs = [each.get("spec") or {} for each in example.documents]
        published = {(spec.get("writeConnectionSecretToRef") or {}).get("name") for spec in specs}
        example.documents = [
            each
            for each in example.documents
            if kind_of(each) != "Secret.v1" or each["metadata"]["name"] not in published
        ]
        for document in list(example.documents):
            for kind, link in links_of(document, set(map(kind_of, example.documents))):
                is_generated = document["spec"]["forProvider"].get("autoGeneratePassword")
                if kind == "Secret.v1" and link.get("name") not in {None, *published} and not is_generated:
                    secret = _secret(example, link["name"], link.get("namespace") or _namespace(document))
                    if not _is_text((secret.get("data") or {}).get(key := link.get("key", "key"), "")):
                        secret["stringData"] = {key: _PASSWORD} | (secret.get("stringData") or {})
        return example

    def _borrowed(self, example, user, kind, link, present):
        """It joins its user's resource group."""
        borrowed = super()._borrowed(example, user, kind, link, present)
        group = next(filter(None, map(_group_of, [user, *present])), None)
        for document in filter(_group_of, borrowed if group else ()):
            parameters = document["spec"]["forProvider"]
            document["spec"]["forProvider"] = {k: v for k, v in parameters.items() if k not in _GROUP_FIELDS} | group
        return borrowed

    def _is_emulated(self, service):
        return True

    def _filled_in(self, text):
        for pattern, value in _PLACEHOLDERS.items():
            text = re.sub(pattern, value, text)
        return text


def _is_text(encoded):
    """Some examples have an access key in `data` without encoding it again."""
    try:
        return bool(base64.b64decode(encoded).decode())
    except ValueError:
        return False


def _group_of(document):
    parameters = (document.get("spec") or {}).get("forProvider") or {}
    return {name: parameters[name] for name in _GROUP_FIELDS if name in parameters}


def _secret(example, name, namespace):
    for each in example.documents:
        if (kind_of(each), each["metadata"]["name"], _namespace(each)) == ("Secret.v1", name, namespace):
            return each
    example.documents.append({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}})
    return example.documents[-1]


def _namespace(document):
    return document["metadata"].get("namespace", "default")
