"""Recognises kustomize's own file, and the files that it uses. Only the real program builds one."""

import posixpath
from collections.abc import Callable, Iterator

from sailplane.manifests.keys import group_of
from sailplane.manifests.nodes import Finding, Node
from sailplane.manifests.parsing import parse

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_GROUP = "kustomize.config.k8s.io"
_HEADER = ("apiVersion", "kind", "metadata")
_LISTS = ("resources", "bases")
_PATH_FIELDS = (
    *_LISTS,
    *("components", "configurations", "crds", "generators", "patchesStrategicMerge", "transformers", "validators"),
    *("env", "envs", "files", "path"),  # Within patches, replacements and generators.
)
_BUILD_IT = "give its folder to `sailplane sync` or `-f`, which build it with kustomize"


def is_kustomization(root: Node, file: str) -> bool:
    """Flux has a kind of the same name, in a group of its own."""
    group, kind = group_of(root.at("apiVersion").text), root.at("kind").text
    if group:
        return group == _GROUP
    # Kustomize knows its own file by name, so that file often has no kind.
    return kind == "Kustomization" or (not kind and is_named_kustomization(file))


def is_named_kustomization(file: str) -> bool:
    return posixpath.basename(file).lower() in map(str.lower, FILE_NAMES)


def beyond_listing(root: Node) -> Iterator[Finding]:
    """Whatever would make a build differ from the listed files as they are written."""
    for name, node in root.fields.items():
        if name in _LISTS:
            for entry in filter(_is_remote, node.entries):
                message = f"is remote, and takes effect only in a build; {_BUILD_IT}"
                yield Finding(entry.line, (name, entry.position), message)
        elif name not in _HEADER and node.value not in (None, "", [], {}):
            yield Finding(node.line, (name,), f"takes effect only in a build; {_BUILD_IT}")


def read_kustomization(content: bytes) -> Node:
    """A null if there is none to read."""
    trees, _ = parse(content)
    return trees[0].root if trees else Node(1, None)


def used_files(file: str, is_file: Callable[[str], bool], read: Callable[[str], bytes]) -> list[str]:
    """The kustomization and every file that it names, through bases and components too. Paths have slashes."""
    used = {file: None}
    pending = [file]
    while pending:
        current = pending.pop()
        for name in _paths_in(read_kustomization(read(current))):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(current), name))
            if is_file(path):
                used[path] = None
            for base in (posixpath.normpath(posixpath.join(path, own)) for own in FILE_NAMES):
                if base not in used and is_file(base):
                    used[base] = None
                    pending.append(base)
    return list(used)


def _paths_in(node: Node, field: str = "") -> Iterator[str]:
    for name, child in node.fields.items():
        yield from _paths_in(child, name)
    for entry in node.entries:
        yield from _paths_in(entry, field)
    if field in _PATH_FIELDS and node.text and node.text.isprintable():
        yield node.text.rpartition("=")[2] if field == "files" else node.text


def _is_remote(entry: Node) -> bool:
    return "://" in entry.text or "?ref=" in entry.text or entry.text.startswith(("git@", "github.com/"))
