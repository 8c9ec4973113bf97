"""Makes every spelling of an upbound.io kind."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from pydantic import Field, create_model

from sailplane.engine.api.driver import Driver, ManagedKind
from sailplane.kinds.upbound._models import Scope, scoped, wrap, wrapped
from sailplane.kinds.upbound._specs import ClusterScopedSpec, NamespacedSpec, Spelling, Version
from sailplane.manifests.blocks import Block
from sailplane.manifests.managed import ManagedResource, Parameters
from sailplane.manifests.values import Values

__all__ = ["Version", "lazy_upbound_kinds", "upbound_kinds"]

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
    at_provider: Any = _BuiltOnUse()
    driver: Any = _BuiltOnUse()

    @property
    def namespaced(self) -> bool:
        return ".m.upbound.io/" in f".{self.api_version}"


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
    by_name = {(version.name, version.wraps): partial(_itself, version) for version in versions}
    return lazy_upbound_kinds(
        driver.cloud, service, name, lambda: parameters, lambda: at_provider, lambda: driver, versions=by_name
    )


def lazy_upbound_kinds(
    cloud: str,
    service: str,
    name: str,
    parameters: Callable[[], type[Parameters]],
    at_provider: Callable[[], type[Block]],
    driver: Callable[[], Driver[Any]],
    *,
    versions: Mapping[tuple[str, bool], Callable[[], Version]],
) -> list[ManagedKind]:
    """The same, from parts that are made on first use. `versions` goes by each one's name, and whether it wraps."""
    kinds: list[ManagedKind] = []
    # A kind that never left alpha is no further along in its namespaced group.
    namespaced = _FIRST if any("alpha" not in named for named, _ in versions) else Version(min(versions)[0])
    spellings = [(True, (namespaced.name, False), lambda: namespaced), *((False, *pair) for pair in versions.items())]
    for is_namespaced, (version_name, wraps), version in spellings:
        scope = Scope(cloud, is_namespaced)
        group = f"{service}.{scope.group}" if service else scope.group
        parts: list[Any] = [
            partial(lambda scope, version: _manifest_model(name, scope, version(), parameters()), scope, version),
            partial(lambda scope: scoped(parameters(), scope), scope),
            partial(at_provider),
            partial(driver),
        ]
        kinds.append((_WrappingKind if wraps else _UpboundKind)(f"{group}/{version_name}", name, *parts))
    return kinds


def _itself(value: Any) -> Any:
    return value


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
