"""Examples of our own: one for each class of identifier, and common kinds whose upstream examples cannot run."""

from sailplane.sandbox.identity import AZURE_TENANT
from tests.providers.azure.manifests import IN_GROUP, PLACE, account, group, identity, managed, network, subnet
from tests.providers.census.examples import ACCOUNT_PLACEHOLDER, Example
from tests.support.builders import ref

SUBSCRIPTION_ID = f"/subscriptions/{ACCOUNT_PLACEHOLDER}"
_PRINCIPAL = "00000000-0000-4000-8000-0000000000aa"
_SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "password", "namespace": "apps"},
    "stringData": {"value": "Our-own-Passw0rd"},
}
_PASSWORD = {"name": "password", "key": "value"}

_BUS = managed("ServiceBusNamespace.servicebus", "shop-bus", sku="Standard", **PLACE)
_TOPIC = managed("Topic.servicebus", "orders", namespaceIdRef=ref("shop-bus"))
_GATEWAY = managed("NATGateway.network", "out", **PLACE)
_IN_SERVICE = {"apiManagementNameRef": ref("shop"), **IN_GROUP}
_IN_API = {"apiNameRef": ref("orders"), **_IN_SERVICE}
_IN_MYSQL = {"serverNameRef": ref("shop"), **IN_GROUP}

QUICK = {
    "network/subnetnatgatewayassociation": [
        managed("SubnetNATGatewayAssociation.network", "out", subnetIdRef=ref("apps"), natGatewayIdRef=ref("out")),
        subnet(),
        network(),
        _GATEWAY,
    ],
    "network/natgatewaypublicipassociation": [
        managed(
            "NATGatewayPublicIPAssociation.network", "out", natGatewayIdRef=ref("out"), publicIpAddressIdRef=ref("out")
        ),
        managed("PublicIP.network", "out", allocationMethod="Static", **PLACE),
        _GATEWAY,
    ],
    "managedidentity/federatedidentitycredential": [
        managed(
            "FederatedIdentityCredential.managedidentity",
            "ci",
            parentIdRef=ref("shop"),
            subject="main",
            audience=["api://AzureADTokenExchange"],
            issuer="https://issuer.example",
            **IN_GROUP,
        ),
        identity(),
    ],
    "storage/queue": [managed("Queue.storage", "jobs", storageAccountNameRef=ref("shopfiles")), account()],
    "compute/diskencryptionset": [
        managed(
            "DiskEncryptionSet.compute",
            "disks",
            identity={"type": "SystemAssigned"},
            keyVaultKeyIdRef=ref("disks"),
            **PLACE,
        ),
        managed("Key.keyvault", "disks", name="disks", keyVaultIdRef=ref("shop"), keyType="EC", keyOpts=["sign"]),
        managed("Secret.keyvault", "token", name="token", keyVaultIdRef=ref("shop"), valueSecretRef=_PASSWORD),
        # The provider waits two minutes for a public vault's host.
        managed(
            "Vault.keyvault",
            "shop",
            skuName="standard",
            tenantId=AZURE_TENANT,
            publicNetworkAccessEnabled=False,
            **PLACE,
        ),
        _SECRET,
    ],
    "authorization/roleassignment": [
        managed(
            "RoleAssignment.authorization",
            "reader",
            scope=SUBSCRIPTION_ID,
            roleDefinitionName="Reader",
            principalId=_PRINCIPAL,
        ),
    ],
    "security/securitycenterassessmentpolicy": [
        managed("SecurityCenterAssessmentPolicy.security", "patched", displayName="Patched", description="Is it?"),
    ],
}
"""One for each class of identifier. CI runs them."""
_OTHERS = {
    "servicebus/subscriptionrule": [
        managed(
            "SubscriptionRule.servicebus",
            "big",
            subscriptionIdRef=ref("billing"),
            filterType="SqlFilter",
            sqlFilter="total > 9",
        ),
        managed("Subscription.servicebus", "billing", topicIdRef=ref("orders"), maxDeliveryCount=3),
        managed("TopicAuthorizationRule.servicebus", "send", topicIdRef=ref("orders"), send=True),
        managed("QueueAuthorizationRule.servicebus", "listen", queueIdRef=ref("jobs"), listen=True),
        managed("Queue.servicebus", "jobs", namespaceIdRef=ref("shop-bus")),
        _TOPIC,
        _BUS,
    ],
    "apimanagement/apipolicy": [
        managed("APIPolicy.apimanagement", "orders", xmlContent="<policies><inbound /></policies>", **_IN_API),
        managed("APIOperation.apimanagement", "list", displayName="List", method="GET", urlTemplate="/", **_IN_API),
        managed(
            "API.apimanagement",
            "orders",
            revision="1",
            displayName="Orders",
            path="orders",
            protocols=["https"],
            **_IN_SERVICE,
        ),
        managed(
            "Management.apimanagement",
            "shop",
            publisherName="Shop",
            publisherEmail="shop@example.com",
            skuName="Developer_1",
            **PLACE,
        ),
    ],
    "dbformysql/flexibleserver": [
        managed(
            "FlexibleServer.dbformysql",
            "shop",
            administratorLogin="shop",
            administratorPasswordSecretRef=_PASSWORD,
            skuName="B_Standard_B1ms",
            **PLACE,
        ),
        managed("FlexibleDatabase.dbformysql", "orders", charset="utf8", collation="utf8_unicode_ci", **_IN_MYSQL),
        managed(
            "FlexibleServerFirewallRule.dbformysql",
            "office",
            startIpAddress="192.0.2.1",
            endIpAddress="192.0.2.9",
            **_IN_MYSQL,
        ),
        _SECRET,
    ],
}
EXAMPLES = {name: Example(f"{name}.own", [*documents, group()]) for name, documents in (QUICK | _OTHERS).items()}
