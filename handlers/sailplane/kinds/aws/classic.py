"""The `*.aws.crossplane.io` dialect."""

from collections.abc import Iterator

from pydantic import create_model

from sailplane.engine.api.driver import ManagedKind
from sailplane.kinds.aws.driver import AwsDriver
from sailplane.kinds.aws.regions import Region
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ClusterSpec, ManagedResource, Parameters
from sailplane.manifests.references import Reference, refused_references

GROUP = "aws.crossplane.io"


class RegionalParameters(Parameters):
    region: Region | None = None
    """Default: the stack's region."""

    @property
    def home_region(self) -> str | None:
        return self.region


class ClassicSpec(ClusterSpec):
    provider_ref: Reference | None = None
    """Deprecated: the older name of `providerConfigRef`."""

    @property
    def config_group(self) -> str:
        return GROUP

    def provider_config(self, namespace: str) -> ResourceKey:
        named = super().provider_config(namespace)
        # A cluster fills in `providerConfigRef: default`, so an export can hold that beside the older field.
        return named._replace(name=self.provider_ref.name) if self.provider_ref and named.name == "default" else named

    def field_errors(self) -> Iterator[FieldError]:
        yield from super().field_errors()
        if self.provider_ref and self.provider_config("").name != self.provider_ref.name:
            yield FieldError(("providerRef",), "names another ProviderConfig than providerConfigRef does; remove it")
        if self.sends_parameters:
            yield from (field_error.below("forProvider") for field_error in refused_references(self.parameters))


def classic_kind(
    service: str, version: str, name: str, parameters: type[Parameters], at_provider: type[Block], driver: AwsDriver
) -> ManagedKind:
    spec = create_model(f"{name}Spec", __base__=ClassicSpec, for_provider=(parameters, ...))
    model = create_model(name, __base__=ManagedResource, spec=(spec, ...))
    return ManagedKind(f"{service}.{GROUP}/{version}", name, model, parameters, at_provider, driver)
