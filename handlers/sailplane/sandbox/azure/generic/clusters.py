"""AKS clusters, whose node pools are both children and part of the cluster's body."""

import base64
from functools import cached_property

import yaml
from werkzeug import Response

from sailplane.sandbox.azure.bodies import dig
from sailplane.sandbox.azure.call import ArmCall, Json, json_reply, require
from sailplane.sandbox.azure.generic.network import named_items
from sailplane.sandbox.azure.generic.stored import Stored
from sailplane.sandbox.azure.tls import Authority

_USERS = {"listclusterusercredential": "clusterUser", "listclusteradmincredential": "clusterAdmin"}


class Cluster(Stored):
    type = "Microsoft.ContainerService/managedClusters"

    def view(self) -> Json:
        view = super().view()
        properties = view["properties"]
        pools = [pool.view() for pool in self.store.children(self.path.child("agentPools"))]
        properties["agentPoolProfiles"] = [{"name": pool["name"]} | pool["properties"] for pool in pools]
        properties["currentKubernetesVersion"] = _with_patch(properties["kubernetesVersion"])
        if dig(properties, "oidcIssuerProfile.enabled"):
            properties["oidcIssuerProfile"]["issuerURL"] = (
                f"https://{self.location}.oic.prod-aks.azure.com/{self.guid}/"
            )
        return view

    def write(self, sent: Json) -> None:
        """A pool that the body omits stays: only its own DELETE removes it."""
        body = self.read(sent)
        pools = named_items(body.get("properties", {}).pop("agentPoolProfiles", []), "agentPoolProfiles")
        require(pools or self.body, "InvalidParameter", "A new cluster needs a node pool.")
        super().write(body)
        for profile in pools:
            path = self.path.child("agentPools", profile.pop("name"))
            (self.store.find(NodePool, path) or NodePool(self.store, path)).write({"properties": profile})

    def act(self, call: ArmCall, route: list[str]) -> Response | None:
        if route == ["GET", "availableagentpoolversions"]:
            version = str(self.properties["kubernetesVersion"])
            versions = [{"kubernetesVersion": name} for name in {version, _with_patch(version)}]
            return json_reply({"properties": {"agentPoolVersions": versions}})
        if route[0] != "POST" or route[-1] not in _USERS:
            return super().act(call, route)
        user = _USERS[route[-1]]
        allowed = user != "clusterAdmin" or not self.properties.get("disableLocalAccounts")
        require(allowed, "BadRequest", "The cluster's local accounts are disabled.")
        return json_reply({"kubeconfigs": [{"name": user, "value": _encoded(self._kubeconfig(user).encode())}]})

    @cached_property
    def _certificates(self) -> dict[str, tuple[bytes, bytes, bytes]]:
        authority = Authority()
        return {user: (authority.certificate, *authority.issue(user)) for user in _USERS.values()}

    def _kubeconfig(self, role: str) -> str:
        name, user = self.path.name, f"{role}_{self.path.scope.name}_{self.path.name}"
        authority, certificate, key = map(_encoded, self._certificates[role])
        cluster = {
            "server": f"https://{self.view()['properties']['fqdn']}:443",
            "certificate-authority-data": authority,
        }
        token = self.keys.get(0, role)
        credentials = {"client-certificate-data": certificate, "client-key-data": key, "token": token}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": user}}],
            "current-context": name,
        }
        return yaml.safe_dump(config)


class NodePool(Stored):
    type = "Microsoft.ContainerService/managedClusters/agentPools"
    name_pattern = r"[a-z][a-z0-9]{0,11}"
    invalid_name_code = "InvalidParameter"

    def admit(self, body: Json) -> None:
        super().admit(body)
        properties, cluster = body["properties"], self.store.find(Cluster, self.path.parent)
        assert cluster
        version = properties.get("orchestratorVersion") or cluster.properties["kubernetesVersion"]
        properties |= {"orchestratorVersion": version, "currentOrchestratorVersion": _with_patch(version)}


def _with_patch(version: object) -> str:
    return f"{version}.0" if str(version).count(".") == 1 else str(version)


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
