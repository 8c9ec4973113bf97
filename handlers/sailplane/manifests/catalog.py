"""The kinds that Sailplane knows, each loaded when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sailplane.manifests.keys import KindKey, group_of

if TYPE_CHECKING:
    from sailplane.manifests.blocks import FieldError
    from sailplane.manifests.manifest import Manifest


@dataclass(frozen=True)
class Kind:
    """One spelling of a kind: an API version and its model."""

    api_version: str
    name: str
    model: type[Manifest]
    controller: str = field(default="config", kw_only=True)
    """The name of the engine's controller for it."""

    def parse(self, body: Mapping[str, object]) -> Manifest:
        """The engine gets its manifests only from here, so a kind may check them against data instead of a class."""
        return self.model.model_validate(body)

    @property
    def key(self) -> KindKey:
        return KindKey(group_of(self.api_version), self.name)

    @property
    def namespaced(self) -> bool:
        return self.model.namespaced

    def field_errors(self, manifest: Manifest) -> Iterator[FieldError]:
        """Everything that is wrong with a manifest that fits the model."""
        return manifest.all_errors()


KindLoader = Callable[[], Sequence[Kind]]


class Catalog:
    def __init__(self, loaders: Callable[[], Iterable[tuple[str, KindLoader]]]) -> None:
        """`loaders` pairs a kind's name, in lower case, with whatever defines kinds of that name."""
        self._list_loaders = loaders

    @cached_property
    def _loaders(self) -> dict[str, list[KindLoader]]:
        loaders: dict[str, list[KindLoader]] = {}
        for name, loader in self._list_loaders():
            loaders.setdefault(name, []).append(loader)
        return loaders

    @classmethod
    def of_package(cls, package: str, folder: Path) -> Self:
        """Indexes a package without importing it: `job_queue.py`, at any depth, lists JobQueue in its `KINDS`."""

        def loaders() -> Iterator[tuple[str, KindLoader]]:
            for file in sorted(folder.rglob("[!_]*.py")):
                module = ".".join((package, *file.relative_to(folder).with_suffix("").parts))
                yield file.stem.replace("_", ""), partial(_kinds_in, module)

        return cls(loaders)

    @classmethod
    def of_kinds(cls, kinds: Iterable[Kind]) -> Self:
        loaders = [(kind.name.lower(), partial(list[Kind], [kind])) for kind in kinds]
        return cls(lambda: loaders)

    def extended(self, loaders: Callable[[], Iterable[tuple[str, KindLoader]]]) -> Catalog:
        return Catalog(lambda: chain(self._list_loaders(), loaders()))

    def named(self, name: str) -> list[Kind]:
        """Every spelling of every kind of this name, in any case."""
        return [kind for load in self._loaders.get(name.lower(), ()) for kind in load()]

    def spellings(self, key: KindKey) -> list[Kind]:
        """A kind's API versions, the preferred one first."""
        return [kind for kind in self.named(key.kind) if kind.key == key]

    def find(self, api_version: str, name: str) -> Kind | None:
        return next((k for k in self.named(name) if (k.api_version, k.name) == (api_version, name)), None)

    def all(self) -> list[Kind]:
        return [kind for name in sorted(self._loaders) for kind in self.named(name)]


def _kinds_in(module: str) -> Sequence[Kind]:
    kinds: Sequence[Kind] = getattr(import_module(module), "KINDS", ())
    return kinds
