"""Kinds as people type them, and resources as commands print them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sailplane.kinds import CATALOG, needs_provider
from sailplane.manifests.catalog import Kind
from sailplane.manifests.keys import KindKey, ResourceKey
from sailplane.manifests.suggestions import did_you_mean, either
from sailplane.query.errors import Failure

KindT = TypeVar("KindT", bound=Kind)

_PLURAL_ENDINGS = {"": "", "s": "", "es": "", "ies": "y"}
_MOST_OPTIONS = 8


@dataclass(frozen=True)
class KindName:
    """In any case, singular or plural, and perhaps with its group or the start of it: `Subnets.ec2`."""

    text: str

    def matches(self, kind: KindKey) -> bool:
        group = self.text.lower().partition(".")[2]
        return kind.kind.lower() in self._singulars and (not group or f"{kind.group}.".startswith(f"{group}."))

    def lookup(self) -> list[Kind]:
        """Every API version of the kinds with this name. It imports their models, which is slow."""
        named = [kind for name in self._singulars for kind in CATALOG.named(name)]
        if matching := [kind for kind in named if self.matches(kind.key)]:
            return matching
        if named:
            raise Failure(f"unknown kind {self.text}; use {_either_kind(kind.key for kind in named)}")
        hint = did_you_mean(self._singulars[0], (kind.name.lower() for kind in CATALOG.all()))
        raise Failure(f"unknown kind {self.text}{hint or '; `sailplane schema --list` shows them all'}")

    def preferred(self, kinds: Iterable[KindKey]) -> set[KindKey]:
        """Which of several matching kinds it means, as `kubectl get events` means the built-in ones.

        A native kind beats a provider kind, so a release that adds a namesake changes no command's meaning.
        """
        ranks = {kind: (needs_provider(kind), kind.kind.lower() != self._singulars[0]) for kind in kinds}
        return {kind for kind, rank in ranks.items() if rank == min(ranks.values())}

    def one_of(self, kinds: Sequence[KindT]) -> KindT:
        """The first API version of the one kind that it means."""
        keys = self.preferred(kind.key for kind in kinds)
        if len(keys) > 1:
            raise self.ambiguity(keys)
        return next(kind for kind in kinds if kind.key in keys)

    def ambiguity(self, kinds: Iterable[KindKey]) -> Failure:
        return Failure(f"{self.text} is ambiguous; use {_either_kind(kinds)}")

    @property
    def _singulars(self) -> list[str]:
        word = self.text.lower().partition(".")[0]
        return [word.removesuffix(end) + stem for end, stem in _PLURAL_ENDINGS.items() if word.endswith(end)]


def full_name(key: ResourceKey) -> str:
    """As `kubectl -o name` prints it."""
    return f"{str(key.kind_key).lower()}/{key.name}"


def labels_of(keys: Iterable[ResourceKey]) -> dict[ResourceKey, str]:
    """`Subnet/web`, with the group only where these keys have that kind in several."""
    keys = list(keys)
    kinds = [kind.kind for kind in {key.kind_key for key in keys}]
    return {key: key.label if kinds.count(key.kind) == 1 else label_with_group(key) for key in keys}


def label_with_group(key: ResourceKey) -> str:
    return f"{key.kind_key}{key.label.removeprefix(key.kind)}"


def _either_kind(kinds: Iterable[KindKey]) -> str:
    names = sorted({str(kind).lower() for kind in kinds})
    services = sorted({".".join(name.split(".")[:2]) for name in names})
    # A dozen services have a Cluster, each in two groups.
    return either(services if len(names) > _MOST_OPTIONS and len(services) > 1 else names)
