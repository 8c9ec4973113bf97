"""A CustomDomain declares what a ContainerApp can too, so that a domain can move between them and stay bound."""

from collections.abc import Collection

from sailplane.engine.api.driver import Entry
from sailplane.kinds.azure.containerapp.domains import DOMAIN_KINDS, entry_for
from sailplane.kinds.azure.terraform.driver import AzureProviderDriver
from sailplane.manifests.values import Values


class AppDomainDriver(AzureProviderDriver):
    shares_entries_with = DOMAIN_KINDS
    consists_of_entries = True

    def entries(self, name: str, values: Values, unresolved: Collection[str] = ()) -> set[Entry]:
        return {entry_for(values.get("containerAppId", ""), name)}
