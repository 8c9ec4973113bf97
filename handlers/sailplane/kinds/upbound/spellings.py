"""Makes every spelling of an upbound.io kind."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from pydantic import Field, create_model

from sailplane.engine.api.driver import Driver, ManagedKind
from sailplane.kinds.upbound._models import Scope, scoped, wrap, wrapped
from sailplane.kinds.upbound._specs import ClusterScopedSpec, NamespacedSpec, Spelling, Version
from sailplane.manifests.blocks import Block
from sailplane.manifests.managed import ManagedResource, Parameters
from sailplane.manifests.values import Values

__all__ = ["Version", "upbound_kinds"]

_FIRST = Version("v1beta1")
_INIT_PROVIDER = "Fields of `forProvider` that apply at creation only. Afterwards, others may change them."


class _NamespacedResource(ManagedResource):
    namespaced: ClassVar[bool] = True


class _BuiltOnUse:
    """A dataclass field that may be given a `partial` in place of its value. A process needs few of the spellings."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, kind: object, value: object) -> None:
        vars(kind)[self._name] = value

    def __get__(self, kind: object, owner: type) -> Any:
        if kind is None:
            return self
        if isinstance(value := vars(kind)[self._name], partial):
            vars(kind)[self._name] = value = value()
        return value


class _UpboundKind(ManagedKind):
    model: Any = _BuiltOnUse()
    parameters: Any = _BuiltOnUse()


class _WrappingKind(_UpboundKind):
    def as_spelt(self, at_provider: Values) -> Values:
        return wrap(self.at_provider, at_provider)


def upbound_kinds(
    service: str,
    name: str,
    parameters: type[Parameters],
    at_provider: type[Block],
    driver: Driver[Any],
    versions: Sequence[Version] = (_FIRST,),
) -> list[ManagedKind]:
    """The namespaced spelling, and the cluster-scoped ones in `versions`, newest first."""
    kinds: list[ManagedKind] = []
    for is_namespaced, version in [(True, _FIRST), *((False, version) for version in versions)]:
        scope = Scope(driver.cloud, is_namespaced)
        group = f"{service}.{scope.group}" if service else scope.group
        kind = _WrappingKind if version.wraps else _UpboundKind
        model: Any = partial(_manifest_model, name, scope, version, parameters)
        in_scope: Any = partial(scoped, parameters, scope)
        kinds.append(kind(f"{group}/{version.name}", name, model, in_scope, at_provider, driver))
    return kinds


def _manifest_model(name: str, scope: Scope, version: Version, parameters: type[Parameters]) -> type[ManagedResource]:
    spelling = Spelling(scope, version, scoped(parameters, scope))
    written: Any = scoped(version.model or parameters, scope)
    if version.wraps:
        written = wrapped(written)
    spec = create_model(
        f"{name}Spec",
        __base__=NamespacedSpec if spelling.scope.namespaced else ClusterScopedSpec,
        for_provider=(written, ...),
        init_provider=(written | None, Field(None, description=_INIT_PROVIDER)),
    )
    spec.spelling = spelling  # type: ignore[attr-defined]
    base = _NamespacedResource if spelling.scope.namespaced else ManagedResource
    return create_model(name, __base__=base, spec=(spec, ...))
