"""StoreConfig: the namespace of the secrets that `publishConnectionDetailsTo` writes."""

from collections.abc import Iterator
from typing import Any, Literal

from sailplane.manifests.blocks import FieldError
from sailplane.manifests.catalog import Kind
from sailplane.manifests.managed import StoreConfig, StoreSpec


class ClusterStoreSpec(StoreSpec):
    type: Literal["Kubernetes", "Vault", "Plugin"] = "Kubernetes"
    """Whatever it says, the store is Secrets Manager."""
    kubernetes: dict[str, Any] | None = None
    vault: dict[str, Any] | None = None
    plugin: dict[str, Any] | None = None


class ClusterStoreConfig(StoreConfig):
    spec: ClusterStoreSpec

    def notices(self) -> Iterator[FieldError]:
        declared = self.spec.model_dump(exclude_defaults=True)
        for name in ("type", "kubernetes", "vault", "plugin"):
            if name in declared:
                yield FieldError(("spec", name), "is not used: secrets are published to Secrets Manager")


_GROUPS = ("aws.crossplane.io", "aws.upbound.io", "azure.upbound.io")

KINDS = [Kind(f"{group}/v1alpha1", "StoreConfig", ClusterStoreConfig) for group in _GROUPS]
