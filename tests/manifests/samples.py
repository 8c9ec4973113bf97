"""Manifests as text, since these tests are about lines, and a kind with a field of every shape."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sailplane.kinds import CATALOG
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.catalog import Catalog, Kind
from sailplane.manifests.loading import load_file, load_message
from sailplane.manifests.manifest import Manifest


def unwrapped(value):
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class Wing(Block):
    span: Annotated[int, Field(ge=1, le=30)]

    def field_errors(self):
        if self.span == 13:
            yield FieldError(("span",), "is unlucky")


class GliderSpec(Block):
    note: str | None = None
    seats: int | None = None
    ratio: float | None = None
    towed: bool | None = None
    launch: Literal["Winch", "Aerotow", "Off"] | None = None
    callsign: Annotated[str | None, Field(pattern=r"^D-[0-9]{4}$", examples=["D-1234"])] = None
    club: Annotated[str | None, Field(pattern=r"^[A-Z]+$")] = None
    pilots: Annotated[list[str] | None, Field(max_length=1)] = None
    tags: dict[Annotated[str, Field(max_length=300)], str] | None = None
    wings: list[Wing] | None = None
    tail: Annotated[Wing | None, BeforeValidator(unwrapped)] = None
    fin: Wing | list[Wing] | None = None
    port: int | str | None = None
    extras: Any = None


class Glider(Manifest):
    spec: GliderSpec

    def notices(self):
        if self.spec.towed:
            yield FieldError(("spec", "towed"), "means nothing here")


KINDS = Catalog.of_kinds(
    [
        Kind("club.example.org/v1", "Glider", Glider),
        Kind("club.example.org/v1beta1", "Glider", Glider),
        *(kind for name in ("Secret", "JobQueue", "ComputeEnvironment") for kind in CATALOG.named(name)),
    ]
)

QUEUE = """\
apiVersion: batch.aws.crossplane.io/v1alpha1
kind: JobQueue
metadata:
  name: jobs
spec:
  forProvider:
    region: us-east-1
    priority: 1
    computeEnvironmentOrder:
      - order: 1
        computeEnvironmentRef:
          name: pool
"""

SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: apps
stringData:
  password: hunter2
"""


def glider(*spec, name="ask", metadata=()):
    """Each entry of `metadata` is a line, from line 5 on. Without any, `spec` starts on line 6."""
    header = ["apiVersion: club.example.org/v1", "kind: Glider", "metadata:", f"  name: {name}"]
    lines = [*header, *(f"  {line}" for line in metadata), "spec:", *(f"  {line}" for line in spec or ["seats: 2"])]
    return "\n".join(lines) + "\n"


def stream(*documents):
    return "---\n".join(documents)


def as_list(*documents):
    """As kubectl writes it, with the kind last. The first item starts on line 3."""
    items = "".join("- " + document.rstrip("\n").replace("\n", "\n  ") + "\n" for document in documents)
    return f'apiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  resourceVersion: ""\n'


def load(content):
    return load_file(content if isinstance(content, bytes) else content.encode(), "a.yaml", KINDS)


def receive(text):
    return load_message(text.encode(), "a.yaml", KINDS)


def bodies(content):
    loaded = load(content)
    assert loaded.errors == []
    return [document.body for document in loaded.documents]


def errors(content, loader=load):
    """Each error as (line, path, message), having checked that nothing was accepted."""
    loaded = loader(content)
    assert (loaded.documents, loaded.deletions) == ([], [])
    assert {error.file for error in loaded.errors} == {"a.yaml"}
    return [(error.line, error.path, error.message) for error in loaded.errors]


def assert_one_error(content, line, path, cause, loader=load):
    found = errors(content, loader)
    assert [error[:2] for error in found] == [(line, path)], found
    assert cause in found[0][2]
