"""A running, configured Terraform provider, as its driver sees it."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sailplane.engine.api.errors import ReconcileError
from sailplane.kinds.terraform.schema import ResourceSchema
from sailplane.manifests.values import FieldPath, Values

ALREADY_EXISTS = "AlreadyExists"
"""The code of a create that the provider refused, as the resource was there before."""


@dataclass(frozen=True)
class Instance:
    """A resource instance, as in a Terraform state file. It may hold secrets."""

    attributes: Values = field(repr=False)
    private: bytes = field(default=b"", repr=False)
    identity: Values | None = None


class Diagnostic(NamedTuple):
    """An error. Its text may quote a secret."""

    text: str
    path: FieldPath = ()


class Planned(NamedTuple):
    instance: Instance
    requires_replace: list[FieldPath]


class Diagnostics(Exception):
    """The provider answered with errors. A failed apply may still have made or changed the `instance`."""

    def __init__(self, errors: list[Diagnostic], instance: Instance | None = None) -> None:
        super().__init__()
        self.errors, self.instance = errors, instance


class Provider(Protocol):
    """The plugin protocol's calls. Each raises `Diagnostics`, or a `ReconcileError` if the provider gave no answer."""

    def validate(self, schema: ResourceSchema, config: Values) -> None: ...

    def upgrade(self, schema: ResourceSchema, attributes: Values, version: int) -> Values:
        """Converts a state that was stored under an earlier version of the schema."""

    def import_state(self, schema: ResourceSchema, id_or_identity: str | Values) -> Instance | None: ...

    def read(self, schema: ResourceSchema, prior: Instance) -> Instance | None:
        """None if the resource does not exist."""

    def plan(self, schema: ResourceSchema, prior: Instance | None, proposed: Values, config: Values) -> Planned: ...

    def apply(
        self, schema: ResourceSchema, prior: Instance | None, planned: Instance | None, config: Values, deadline: float
    ) -> Instance | None:
        """Creates without `prior`, and deletes without `planned`. It is stopped shortly before the deadline."""

    def classified(self, message: str, *, writes: bool) -> ReconcileError:
        """The error for a diagnostic's text, which says whether trying again may help."""


class ProviderApi(Protocol):
    @property
    def terraform(self) -> Provider:
        """Starts the provider of this identity, unless it is running."""

    def stack_resource_in(self, text: str) -> str | None:
        """The name of one of the stack's own resources, if the text has one."""
