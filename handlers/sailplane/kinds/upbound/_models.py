"""Derives a spelling's models from the one that a kind's module writes.

That one has single blocks, no Ref or Selector fields, and targets without their provider: `Refers("Subnet.ec2")`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from pydantic import Field, create_model

from sailplane.manifests.blocks import Block, BlockField, Shape, fields_of
from sailplane.manifests.markers import Refers, Required
from sailplane.manifests.metadata import Namespace
from sailplane.manifests.references import Link, Reference, Selector
from sailplane.manifests.secret import LocalKeyReference, LocalSecretReference, SecretKeyReference, SecretReference
from sailplane.manifests.values import Values

BlockT = TypeVar("BlockT", bound=Block)
_Definition = tuple[str, Any]
_LOCAL_FORMS: dict[type[Block], type[Block]] = {
    SecretKeyReference: LocalKeyReference,
    SecretReference: LocalSecretReference,
}


@dataclass(frozen=True)
class Scope:
    provider: str
    """`aws` or `azure`."""
    namespaced: bool

    @property
    def group(self) -> str:
        return f"{self.provider}.m.upbound.io" if self.namespaced else f"{self.provider}.upbound.io"


class _AcrossNamespaces(Link):
    namespace: Namespace | None = None
    """Default: this resource's own."""

    def target_namespace(self, own: str) -> str:
        return self.namespace or own


class NamespacedReference(_AcrossNamespaces, Reference):
    pass


class NamespacedSelector(_AcrossNamespaces, Selector):
    pass


@cache
def scoped(block: type[BlockT], scope: Scope) -> type[BlockT]:
    """Adds the Refs and Selectors. No field is required, as each may be in `forProvider` or in `initProvider`."""
    if block in _LOCAL_FORMS:
        return cast(type[BlockT], _LOCAL_FORMS[block]) if scope.namespaced else block
    definitions: dict[str, Any] = {}
    for field in fields_of(block):
        info = block.model_fields[field.attribute]
        markers: list[object] = [Required()] if info.is_required() else []
        if refers := field.marker(Refers):
            markers.append(replace(refers, target=f"{refers.target}.{scope.group}"))
            definitions.update(_links(field, refers, scope) if refers.linked else ())
        annotation = _with_blocks(info.annotation, lambda inner: scoped(inner, scope))
        if markers or annotation != info.annotation:
            settings: Values = info.asdict()["attributes"] | ({"default": None} if info.is_required() else {})
            definitions[field.attribute] = Annotated[(annotation | None, *info.metadata, *markers, Field(**settings))]
    return _derived(block, definitions)


@cache
def wrapped(block: type[BlockT]) -> type[BlockT]:
    """The model of an older version, in which a single block is a list of one. It serves only to check and describe."""
    definitions: dict[str, Any] = {}
    for field in _holding_blocks(block):
        info, inner = block.model_fields[field.attribute], wrapped(field.block)
        limit = 1 if field.shape is Shape.BLOCK else None
        settings = Field(None, alias=field.name, description=info.description, max_length=limit)
        definitions[field.attribute] = Annotated[list[inner] | None, settings]  # type: ignore[valid-type]
    return _derived(block, definitions)


def unwrap(block: type[Block], values: Values) -> Values:
    """Takes values from the wrapped spelling of `block` to its own."""
    result = dict(values)
    for field in _holding_blocks(block):
        if field.block and field.name in values:
            entries = [unwrap(field.block, entry) for entry in result.pop(field.name)]
            if field.shape is Shape.LIST or entries:
                result[field.name] = entries if field.shape is Shape.LIST else entries[0]
    return result


def wrap(block: type[Block], values: Values) -> Values:
    result = dict(values)
    for field in _holding_blocks(block):
        if field.block and field.name in values:
            entries = values[field.name] if field.shape is Shape.LIST else [values[field.name]]
            result[field.name] = [wrap(field.block, entry) for entry in entries]
    return result


def _holding_blocks(block: type[Block]) -> Iterator[BlockField]:
    # Crossplane's own blocks, such as a reference to a Secret, were never wrapped.
    return (f for f in fields_of(block) if f.block and not issubclass(f.block, Link | LocalSecretReference))


def _links(field: BlockField, refers: Refers, scope: Scope) -> Iterator[_Definition]:
    reference, selector = (NamespacedReference, NamespacedSelector) if scope.namespaced else (Reference, Selector)
    stem, kind = refers.stem or field.attribute, refers.target.partition(".")[0]
    about = f"Refused: set `{field.name}` instead." if refers.refusal else f"Takes `{field.name}` from a {kind}."
    if field.shape is Shape.LIST:
        yield f"{stem}_refs", (list[reference] | None, Field(None, description=about))  # type: ignore[valid-type]
    else:
        yield f"{stem}_ref", (reference | None, Field(None, description=about))
    yield f"{stem}_selector", (selector | None, Field(None, description=about))


def _with_blocks(annotation: Any, derive: Callable[[type[Block]], type[Block]]) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return Annotated[(_with_blocks(arguments[0], derive), *arguments[1:])]
    if origin in (Union, UnionType):
        return reduce(or_, (_with_blocks(option, derive) for option in arguments))
    if origin is list:
        return list[_with_blocks(arguments[0], derive)]  # type: ignore[misc]
    return derive(annotation) if isinstance(annotation, type) and issubclass(annotation, Block) else annotation


def _derived(block: type[BlockT], definitions: dict[str, Any]) -> type[BlockT]:
    if not definitions:
        return block
    return create_model(block.__name__, __base__=block, __doc__=block.__doc__, **definitions)
