"""Manifests for Azure's simplest kinds, and for its configs."""

import json

from sailplane.sandbox.functions.azure_host import StorageQueueSource
from sailplane.sandbox.identity import AZURE_TENANT
from tests.support.builders import manifest, secret, with_spec

CLIENT = "aaaaaaaa-0000-4000-8000-00000000000c"
OTHER_SUBSCRIPTION = "bbbbbbbb-0000-4000-8000-00000000000d"
FROM_SECRET = {"source": "Secret", "secretRef": {"namespace": "apps", "name": "azure", "key": "json"}}


def group(name="shop", config=None, **fields):
    document = manifest("azure.upbound.io/v1beta1", "ResourceGroup", name, **{"location": "eastus"} | fields)
    return with_spec(document, providerConfigRef={"name": config}) if config else document


def azure_config(name="default", kind="ProviderConfig", namespace=None, **spec):
    is_classic = kind == "ProviderConfig" and not namespace
    return {
        "apiVersion": "azure.upbound.io/v1beta1" if is_classic else "azure.m.upbound.io/v1beta1",
        "kind": kind,
        "metadata": {"name": name} | ({"namespace": namespace} if namespace else {}),
        "spec": {"credentials": {"source": "SystemAssignedManagedIdentity"}} | spec,
    }


def principal(**entries):
    return {"clientId": CLIENT, "tenantId": AZURE_TENANT, "subscriptionId": OTHER_SUBSCRIPTION} | entries


def principal_secret(namespace="apps", **entries):
    return secret("azure", namespace, json=json.dumps(principal(**entries)))


def identity(**fields):
    """A provider kind."""
    document = manifest("managedidentity.azure.upbound.io/v1beta1", "UserAssignedIdentity", "web")
    return with_spec(document, forProvider={"name": "web", "location": "eastus", "resourceGroupName": "shop"} | fields)


def app_of(estate):
    """The trigger of the work queue, whose `function` is the Function app."""
    sources = estate.cloud.application.services["lambda"].sources
    return next(source for source in sources if isinstance(source, StorageQueueSource))
