"""Generated manifests that both the native driver and the provider take, and that give every field between them."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

from sailplane.manifests.blocks import FieldError
from tests.providers.azure.comparison.requests import CONSUMPTION
from tests.registry.drawing import Drawing
from tests.registry.editing import changed, shrinking
from tests.registry.fields import DIALECTS, dotted, edited, given, value_at
from tests.registry.generator import Generator, spelt
from tests.registry.world import NAMESPACE, SECRET_VALUES, World

KINDS = {kind.name: kind for kind in DIALECTS if kind.driver.cloud == "azure"}
SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "world", "namespace": NAMESPACE},
    "stringData": SECRET_VALUES,
}
NATIVE_ONLY = ("ingress.customDomain", "template.customScaleRule.identityId")
"""Crossplane's schema lacks them."""

# What the provider asks of a manifest, beyond the native model.
_CHOICES = {"template.customScaleRule.customRuleType": ["azure-servicebus", "redis"]}
_UNKNOWN = ("SystemAssigned,UserAssigned", "Flex", "none")
_REQUIRED = {
    "authentication": ["triggerParameter"],
    "azureQueueScaleRule": ["authentication"],
    "customScaleRule": ["metadata"],
    "ingress": ["trafficWeight"],
    "initContainer": ["cpu", "memory"],
}
_NEEDS = {
    "infrastructureResourceGroupName": "workloadProfile",
    "internalLoadBalancerEnabled": "infrastructureSubnetId",
    "zoneRedundancyEnabled": "infrastructureSubnetId",
}
_BEYOND_EXPRESS = ("logsDestination", "mutualTlsEnabled", "zoneRedundancyEnabled")
_BEATEN_BY = {"secretName": "value", "keyVaultSecretId": "valueSecretRef", "latestRevision": "revisionSuffix"}

_KEPT = {
    "ContainerApp": ["workloadProfileName"],
    "Environment": ["logAnalyticsWorkspaceId", "workloadProfile", "daprApplicationInsightsConnectionStringSecretRef"],
    "ResourceGroup": ["managedBy"],
    "Workspace": ["sku", "reservationCapacityInGbPerDay"],
}
"""The provider fails at dropping these, or at declaring them again."""


class AzureWorld(World):
    secret = "world"

    def __init__(self, live):
        self.cloud, self._counts = SimpleNamespace(arm=live.arm, advance=lambda seconds: None), Counter()


class _Drawing(Drawing):
    def block(self, block, path, *, sparse=False):
        values = super().block(block, path, sparse=sparse)
        return {name: value for name, value in values.items() if dotted((*path, name)) not in NATIVE_ONLY}

    def field(self, block, field, path, *, sparse=False):
        choices = _CHOICES.get(dotted(path))
        return self.random.choice(choices) if choices else super().field(block, field, path, sparse=sparse)


class Cases(Generator):
    def __init__(self, kind, world, seed=0):
        super().__init__(kind, world, seed)
        self.drawing = _Drawing(self.kind, world, self.random)

    @property
    def leaves(self):
        return {leaf for leaf in super().leaves if not leaf.startswith(NATIVE_ONLY)}

    def field_errors(self, values, spelling=None):
        return super().field_errors(values, spelling) or list(self._refused_by_the_provider(values))

    def runs(self):
        """Each is a list of `forProvider`s: one to create, and then its edits."""
        fullest, *others = ([values, changed(self, values)] for values in self.covering())
        smaller = list(shrinking(self, fullest[-1]))
        yield list(self._followable([*fullest, *smaller, fullest[-1]]))
        yield from (list(self._followable(pair)) for pair in others)
        if self.kind.name != "ResourceGroup":  # The provider sleeps for 20 seconds after making one.
            yield from ([_as_read_back(values)] for values in smaller[-2:])

    def _followable(self, stages):
        """With what the provider needs to get from each stage to the next."""
        kept = {}
        for number, (earlier, values) in enumerate(pairwise([{}, *stages])):
            values = kept | values
            kept = {name: values[name] for name in _KEPT[self.kind.name] if name in values}
            if self.kind.name == "Environment" and "identity" in values:
                values["identity"] = stages[0]["identity"]
            if profiles := values.get("workloadProfile"):
                values["workloadProfile"] = [CONSUMPTION, *(each for each in profiles if each != CONSUMPTION)]
            if "secret" in earlier and "secret" not in values:  # Its users go first.
                yield _as_read_back(
                    values | {name: earlier[name] for name in ("secret", "identity") if name in earlier}
                )
            for path, _, value in list(given(self.model, values)):
                if path[-1] == "revisionSuffix":
                    values = edited(values, path, f"{value}-{number}")
            yield _as_read_back(values)

    def _refused_by_the_provider(self, values):
        for path, _, value in given(self.model, values):
            if value in _UNKNOWN:
                yield FieldError(path, "is unknown to the provider")
            entries = [(*path, index) for index in range(len(value))] if isinstance(value, list) else [path]
            needed = ((*entry, name) for entry in entries for name in _REQUIRED.get(path[-1], ()))
            yield from (FieldError(each, "is required") for each in needed if value_at(values, each) is None)
        for name, other in _NEEDS.items():
            if name in values and other not in values:
                yield FieldError((name,), f"needs {other}")
        if not any(profile.get("maximumCount") for profile in values.get("workloadProfile", ())):
            for name in (name for name in _BEYOND_EXPRESS if name in values):
                yield FieldError((name,), "needs a dedicated workloadProfile")
        if {"localAuthenticationEnabled", "localAuthenticationDisabled"} <= values.keys():
            yield FieldError(("localAuthenticationEnabled",), "conflicts with localAuthenticationDisabled")


def manifest(kind, values):
    document = spelt(KINDS[kind], "case", values)
    document["spec"]["writeConnectionSecretToRef"] = {"name": "details"}
    return document


def _as_read_back(value, name=""):
    """The provider never converges on a list that Azure has sorted, or on a field that another beats."""
    if isinstance(value, list):
        entries = [_as_read_back(entry) for entry in value]
        is_sorted = name == "registry" or name.endswith("ScaleRule")
        return sorted(entries, key=lambda entry: entry.get("name") or entry["server"]) if is_sorted else entries
    if not isinstance(value, dict):
        return value
    beaten = {loser for winner, loser in _BEATEN_BY.items() if value.get(winner)}
    return {key: _as_read_back(entry, key) for key, entry in value.items() if key not in beaten}
