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
Loaders = Callable[[], Iterable[tuple[str, KindLoader]]]
Counterparts = Callable[[KindKey], Iterable[KindKey]]
"""For a kind that the catalog lacks, those that it may have in its place."""


class Catalog:
    def __init__(self, loaders: Loaders, counterparts: Counterparts = lambda _: ()) -> None:
        """`loaders` pairs a kind's name, in lower case, with what defines a kind of that name in all its versions."""
        self._list_loaders, self._counterparts = loaders, counterparts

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
        by_name: dict[str, list[Kind]] = {}
        for kind in kinds:
            by_name.setdefault(kind.name.lower(), []).append(kind)
        return cls(lambda: ((name, named.copy) for name, named in by_name.items()))

    def extended(self, loaders: Loaders, counterparts: Counterparts | None = None) -> Catalog:
        return Catalog(lambda: chain(self._list_loaders(), loaders()), counterparts or self._counterparts)

    def named(self, name: str) -> list[Kind]:
        """Every spelling of every kind of this name, in any case."""
        return [kind for load in self._loaders.get(name.lower(), ()) for kind in load()]

    def spellings(self, key: KindKey) -> list[Kind]:
        """A kind's API versions, the preferred one first. It loads none of the namesakes that are listed after it."""
        found = ([kind for kind in load() if kind.key == key] for load in self._loaders.get(key.kind.lower(), ()))
        return next(filter(None, found), [])

    def find(self, api_version: str, name: str) -> Kind | None:
        return next(
            (k for k in self.spellings(KindKey(group_of(api_version), name)) if k.api_version == api_version), None
        )

    def counterpart(self, lacking: KindKey) -> KindKey | None:
        """Another provider's kind for the same cloud resource."""
        keys = self._counterparts(lacking)
        return next((kind.key for key in keys for kind in self.named(key.kind) if kind.key.group == key.group), None)

    def all(self, wanted: Callable[[str], bool] = lambda name: True) -> list[Kind]:
        """It loads only the kinds whose names, in lower case, are `wanted`."""
        return [kind for name in sorted(filter(wanted, self._loaders)) for kind in self.named(name)]


def _kinds_in(module: str) -> Sequence[Kind]:
    kinds: Sequence[Kind] = getattr(import_module(module), "KINDS", ())
    return kinds
