"""Keeps a Secret's values out of field paths. A stray brace or a lost indent turns part of a value into a key."""

from sailplane.manifests.nodes import Node
from sailplane.manifests.secret import HIDDEN
from sailplane.manifests.suggestions import closest
from sailplane.manifests.values import FieldPath

_TOP_FIELDS = ("apiVersion", "data", "immutable", "items", "kind", "metadata", "spec", "status", "stringData", "type")


def may_be_secret(root: Node) -> bool:
    """Errs towards yes: a Secret's kind may be misspelt, or a missing `---` may have joined it to another document."""
    return bool(
        closest(root.at("kind").text, ["Secret"]) or "data" in root.fields or closest("stringData", root.fields)
    )


def discreet(path: FieldPath) -> FieldPath:
    """The part of a field path in a Secret that cannot contain a secret value."""
    if not path:
        return path
    if not closest(str(path[0]), _TOP_FIELDS, cutoff=0.75):
        return (HIDDEN,)
    return path[:3] if path[0] == "metadata" else path[:2]
