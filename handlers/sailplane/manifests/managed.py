"""The part of a managed resource's manifest that Crossplane defines for every kind."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.keys import SECRET, KindKey, ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.merging import deep_merge
from sailplane.manifests.metadata import Name, Namespace
from sailplane.manifests.references import Reference
from sailplane.manifests.secret import LocalSecretReference, SecretReference, secret_named_by

Action = Literal["Observe", "Create", "Update", "Delete", "LateInitialize", "*"]
_WRITES: frozenset[Action] = frozenset({"Create", "Update", "Delete"})


class Parameters(Block):
    """A kind's `forProvider`."""

    @property
    def home_region(self) -> str | None:
        return None

    def errors_among(self, others: Mapping[ResourceKey, Manifest]) -> Iterator[FieldError]:
        """Errors that show only together with the other manifests of the same file or message."""
        return iter(())


def layered(initial: Any, declared: Any) -> Any:
    """`initProvider` beneath `forProvider`. A declared list keeps its length, and its entries merge by index."""
    return deep_merge(initial, declared, lists=lambda old, new, _: [*map(layered, old, new), *new[len(old) :]])


class SecretMetadata(Block):
    labels: dict[str, str] | None = None
    """Become the secret's tags."""
    annotations: dict[str, str] | None = None
    """Go into the secret's description, with `type`."""
    type: str | None = None


class PublishedSecret(Block):
    name: Name
    metadata: SecretMetadata | None = None
    config_ref: Reference | None = None
    """The StoreConfig whose `defaultScope` is the secret's namespace."""


class StoreSpec(Block):
    default_scope: Namespace
    """The namespace of published secrets."""


class StoreConfig(Manifest):
    spec: StoreSpec


class ManagedSpec(Block):
    for_provider: Parameters
    management_policies: Annotated[list[Action], Field(default_factory=lambda: ["*"])]

    @property
    def parameters(self) -> Parameters:
        """`forProvider` in the kind's own model, however this version spells it."""
        return self.for_provider

    @property
    def initial_parameters(self) -> Parameters | None:
        """What applies at creation only."""
        return None

    @property
    def written_values(self) -> dict[str, Any]:
        """`forProvider` over `initProvider`, with the references as they are written."""
        values: dict[str, Any] = layered(
            self.initial_parameters and self.initial_parameters.values(), self.parameters.values()
        )
        return values

    @property
    def keeps_on_removal(self) -> bool:
        return False

    @abstractmethod
    def provider_config(self, namespace: str) -> ResourceKey: ...

    def written_secret(self, namespace: str) -> ResourceKey | None:
        return None

    def published_secret(self) -> tuple[PublishedSecret, ResourceKey] | None:
        """The secret to publish, and its StoreConfig."""
        return None

    def allows(self, action: Action) -> bool:
        if self.management_policies == ["*"]:
            return not (action == "Delete" and self.keeps_on_removal)
        return action in self.management_policies

    @property
    def observes_only(self) -> bool:
        return not any(map(self.allows, _WRITES))

    def field_errors(self) -> Iterator[FieldError]:
        policies = set(self.management_policies)
        path = ("managementPolicies",)
        if "*" in policies:
            if len(self.management_policies) > 1:
                yield FieldError(path, '"*" stands alone')
        elif policies and "Observe" not in policies:
            yield FieldError(path, "must include Observe")
        elif "Delete" in policies and "Create" not in policies and policies & {"Update", "LateInitialize"}:
            yield FieldError(path, "Delete without Create goes only with Observe")

    @property
    def sends_parameters(self) -> bool:
        """Parameters that are never sent need not be complete."""
        return self.allows("Create") or self.allows("Update")

    def all_errors(self) -> Iterator[FieldError]:
        return super().all_errors() if self.sends_parameters else self.field_errors()


class ClusterSpec(ManagedSpec):
    """The spec of a cluster-scoped kind. A dialect's subclass says which group its configs are in."""

    deletion_policy: Literal["Delete", "Orphan"] = "Delete"
    provider_config_ref: Reference | None = None
    write_connection_secret_to_ref: SecretReference | None = None
    publish_connection_details_to: PublishedSecret | None = None

    @property
    @abstractmethod
    def config_group(self) -> str: ...

    @property
    def keeps_on_removal(self) -> bool:
        return self.deletion_policy == "Orphan"

    def provider_config(self, namespace: str) -> ResourceKey:
        return self._config("ProviderConfig", self.provider_config_ref)

    def written_secret(self, namespace: str) -> ResourceKey | None:
        secret = self.write_connection_secret_to_ref
        return SECRET.named(secret.name, secret.namespace) if secret else None

    def published_secret(self) -> tuple[PublishedSecret, ResourceKey] | None:
        secret = self.publish_connection_details_to
        return (secret, self._config("StoreConfig", secret.config_ref)) if secret else None

    def _config(self, kind: str, reference: Reference | None) -> ResourceKey:
        return KindKey(self.config_group, kind).named(reference.name if reference else "default")


class ManagedResource(Manifest):
    spec: ManagedSpec

    @property
    def paused(self) -> bool:
        return self.metadata.paused or not self.spec.management_policies

    @property
    def is_kept(self) -> bool:
        return super().is_kept or not self.spec.allows("Delete")

    @property
    def provider_config(self) -> ResourceKey:
        return self.spec.provider_config(self.key.namespace)

    def needs(self) -> list[ResourceKey]:
        published = self.spec.published_secret()
        halves = filter(None, (self.spec.parameters, self.spec.initial_parameters))
        keys = (block for half in halves for _, block in half.blocks() if isinstance(block, LocalSecretReference))
        secrets = dict.fromkeys(secret_named_by(key.values(), self.key.namespace) for key in keys)
        return [self.provider_config, *([published[1]] if published else []), *secrets]

    def errors_among(self, others: Mapping[ResourceKey, Manifest]) -> Iterator[FieldError]:
        return (field_error.below("spec", "forProvider") for field_error in self.spec.parameters.errors_among(others))
