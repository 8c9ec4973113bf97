"""Markers describe a field in its `Annotated`, as kubebuilder's do in comments.

Validation, the diff, the plan, the JSON Schema and the reference pages are all derived from them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_Resource = dict[str, Any]


@dataclass(frozen=True)
class Cloud:
    """The field's dotted path in the cloud's shape, where that is not its attribute in the driver's casing."""

    path: str


@dataclass(frozen=True)
class Coded:
    """The cloud holds the field's whole value in another form. None means that the field is absent there."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


@dataclass(frozen=True)
class Required:
    """The field is required in `forProvider` or `initProvider`, so the model of neither can require it."""


@dataclass(frozen=True)
class Locates:
    """The field says where the resource is. An observe-only manifest needs it too, and `initProvider` cannot set it."""


@dataclass(frozen=True)
class DriverOption:
    """The field configures the driver, like `forceDelete`. It is never diffed, and arrives in `target.options`."""


@dataclass(frozen=True)
class Immutable:
    """A change needs replacement, so it is refused. On a block, this covers everything inside."""

    when: Callable[[_Resource, _Resource], str | None] | None = None
    """Given the whole observed and desired resource in the cloud's shape, says why the field cannot change now."""
    why: str = "it is fixed at creation"
    """The same, for a field that can never change."""


@dataclass(frozen=True)
class Reset:
    """What to send when the field is removed from the manifest. Without this marker, the cloud keeps its value.

    A field has none if going back to the default would destroy data, or give up what cannot be had again.
    """

    value: Any
    """None removes the field."""
    reads_as: tuple[Any, ...] = ()
    """What else the cloud may show after that, besides the value itself or nothing."""
    default_for: Callable[[_Resource, _Resource], Any] | None = None
    """Picks the expected one of `reads_as`, given the whole observed and desired resource in the cloud's shape."""


@dataclass(frozen=True)
class KeepsEmpty:
    """The cloud tells an empty text, list, map or block from an absent one. Otherwise the two compare as equal.

    Zero and false always differ from absent, unless they are the field's `Reset`. They need this marker only to
    displace a sibling that they exclude.
    """


@dataclass(frozen=True, init=False)
class Excludes:
    """The cloud takes either this field or the siblings of these manifest names. It is said on one side only.

    A manifest that gives both is refused, but an empty or zero value beside the other side counts as never declared.
    An update that sets one side removes the other, whoever set that.
    """

    siblings: tuple[str, ...]
    refused: bool
    """False if the cloud lets a request have both, so that a manifest may too."""

    def __init__(self, *siblings: str, refused: bool = True) -> None:
        vars(self).update(siblings=siblings, refused=refused)


@dataclass(frozen=True)
class Unordered:
    """The list is a set."""

    key: str | None = None
    """The manifest name of the field that identifies an entry."""
    shared: bool = False
    """Others may add entries, as with tags. Otherwise a declared list is the whole list."""
    unless: Callable[[_Resource, _Resource], bool] | None = None
    """Given the whole observed and desired resource in the cloud's shape, says that order matters after all."""


@dataclass(frozen=True)
class Normalise:
    """Maps every spelling of a value to one, for comparing. What is sent is still what was declared."""

    function: Callable[[Any], Any]


@dataclass(frozen=True)
class Implied:
    """Says when the field is redundant, so that `sailplane import` leaves it out."""

    by: str = ""
    """When the sibling field of this name is set."""
    ending: str = ""
    """When its text ends in this, as the cloud's default does."""
    value: Any = None
    """When it has this value, which is the cloud's default."""


@dataclass(frozen=True)
class WriteOnly:
    """The cloud never shows the field, so it is compared with what was last sent."""


@dataclass(frozen=True)
class Ignores:
    """A switch: while it is true, the sibling field of this manifest name counts as never declared."""

    sibling: str


@dataclass(frozen=True)
class Generates:
    """A switch: while it is true, the Secret's key that this sibling names gets a random password if it has none."""

    sibling: str


@dataclass(frozen=True)
class Refers:
    """The field names another resource, by a literal value or through its Ref, Refs and Selector siblings."""

    target: str
    """`Kind.group`."""
    export: str = "name"
    """Which of the target's exports becomes the value; `name` is its external name."""
    stem: str | None = None
    """The siblings' attributes are `<stem>_ref`, `<stem>_refs` and `<stem>_selector`. Default: this attribute."""
    after_creation: bool = False
    """Only a later update needs the value, and only the target's id. Such references may form a cycle."""
    completes: bool = False
    """This resource is a part of the target, as a policy attachment is of a role. The target's users wait for it."""
    refusal: str = ""
    """Why only a literal value is accepted."""
    literal: bool = True
    """False if a literal value does not say alone which resource it means."""
    linked: bool = True
    """False if the field has no Ref or Selector. Its literal value still orders creation and deletion."""
