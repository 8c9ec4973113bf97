"""Manifests of Azure's kinds, in the namespace `apps`."""

from sailplane.sandbox.identity import AZURE_SUBSCRIPTION
from tests.support.builders import ref

GROUP_ID = f"/subscriptions/{AZURE_SUBSCRIPTION}/resourceGroups/shop"
NETWORK_ID = f"{GROUP_ID}/providers/Microsoft.Network/virtualNetworks/net"
IN_GROUP = {"resourceGroupNameRef": ref("shop")}
PLACE = {"location": "North Europe", **IN_GROUP}


def managed(kind, resource, /, **parameters):
    """`kind` is `Kind.service`, or `Kind` in the provider's own group."""
    name, _, group = f"{kind}.azure.m.upbound.io".partition(".")
    return {
        "apiVersion": f"{group}/v1beta1",
        "kind": name,
        "metadata": {"name": resource, "namespace": "apps"},
        "spec": {"forProvider": {key: value for key, value in parameters.items() if value is not None}},
    }


def group(name="shop"):
    return managed("ResourceGroup", name, location="North Europe")


def network(name="net", **parameters):
    return managed("VirtualNetwork.network", name, **{"addressSpace": ["10.5.0.0/16"], **PLACE, **parameters})


def subnet(name="apps", number=1, **parameters):
    usual = {"addressPrefixes": [f"10.5.{number}.0/24"], "virtualNetworkNameRef": ref("net"), **IN_GROUP}
    return managed("Subnet.network", name, **usual | parameters)


def identity(name="shop", **parameters):
    return managed("UserAssignedIdentity.managedidentity", name, **{"name": name, **PLACE, **parameters})


def account(name="shopfiles", **parameters):
    usual = {"accountTier": "Standard", "accountReplicationType": "LRS", **PLACE}
    return managed("Account.storage", name, **usual | parameters)
