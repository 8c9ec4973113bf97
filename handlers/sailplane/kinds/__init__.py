"""A module per kind, named after it, that lists its spellings in `KINDS`."""

from pathlib import Path

from sailplane.manifests.catalog import Catalog
from sailplane.manifests.keys import KindKey

CATALOG = Catalog.of_package(__name__, Path(__file__).parent)

_CONFIGS = ("ClusterProviderConfig", "ProviderConfig", "StoreConfig")


def lives_in_azure(kind: KindKey) -> bool:
    """Whether reconciling it calls Azure. It goes by the name alone, so that routing loads no model."""
    return "azure" in kind.group.split(".") and kind.kind not in _CONFIGS
