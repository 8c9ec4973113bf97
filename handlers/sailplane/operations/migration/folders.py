"""Lays manifests out as files, and writes them as a new folder: whole, or not at all."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sailplane.manifests.documents import MAX_DOCUMENTS, MAX_FILE_BYTES
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.values import Values
from sailplane.operations import inputs
from sailplane.query.errors import Failure
from sailplane.query.formats import as_yaml

_FIRST = {"": ("apiVersion", "kind", "metadata"), "metadata": ("name", "namespace", "labels", "annotations")}
_SEPARATOR = "---\n"


def manifest_text(body: Values) -> str:
    """Equal manifests give equal text, however their fields were ordered."""
    return as_yaml(_ordered(body, ""))


def new_folder(name: str) -> Path:
    if name in ("yaml", "json", "-"):
        raise Failure(f"-o takes a folder here, and not a format; for a folder of that name, write ./{name}")
    folder = inputs.path_of(name)
    try:
        if folder.is_symlink() or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
            raise Failure(f"{folder} exists, and nothing is overwritten; name a new or an empty folder")
        if folder.resolve() == Path.cwd():
            raise Failure("name a folder other than the current one, which would be replaced")
    except OSError as error:
        raise Failure(f"cannot write {folder}: {error.strerror}") from None
    return folder


def write_folder(folder: Path, texts: Mapping[ResourceKey, str]) -> list[Path]:
    """A file for each kind, in a folder for each namespace. Only their owner can read those that hold Secrets."""
    written = []
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".sailplane-") as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            for name, text, is_private in _files(texts):
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).touch(0o600 if is_private else 0o666, exist_ok=False)
                (draft / name).write_text(text, encoding="utf-8")
                written.append(folder / name)
            draft.rename(folder)  # It fails if the folder has been filled meanwhile.
    except OSError as error:
        raise Failure(f"cannot write {folder}: {error.strerror}") from None
    return written


def _files(texts: Mapping[ResourceKey, str]) -> Iterator[tuple[Path, str, bool]]:
    groups = defaultdict(list)
    for key in sorted(texts):
        groups[key.namespace, key.kind_key].append(texts[key])
    for (namespace, kind), documents in sorted(groups.items()):
        for number, part in enumerate(_parts(documents), 1):
            name = f"{str(kind).lower()}{f'-{number}' if number > 1 else ''}.yaml"
            yield Path(namespace, name), _SEPARATOR.join(part), kind == SECRET


def _parts(documents: list[str]) -> Iterator[list[str]]:
    """Each is within a file's limits, with as much room again for edits."""
    part: list[str] = []
    size = 0
    for document in documents:
        if part and (len(part) == MAX_DOCUMENTS // 2 or size + len(document.encode()) > MAX_FILE_BYTES // 2):
            yield part
            part, size = [], 0
        part.append(document)
        size += len(document.encode())
    yield part


def _ordered(value: Any, path: str) -> Any:
    if isinstance(value, list):
        return [_ordered(entry, f"{path}[]") for entry in value]
    if not isinstance(value, dict):
        return value
    first = [name for name in _FIRST.get(path, ()) if name in value]
    names = [*first, *sorted(value.keys() - first)]
    return {name: _ordered(value[name], f"{path}.{name}" if path else name) for name in names}
