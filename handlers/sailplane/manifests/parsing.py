"""From bytes to trees of nodes. It works on the parser's events, so a limit stops it before anything expands."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import yaml
from yaml.reader import ReaderError

from sailplane.manifests import syntax
from sailplane.manifests.documents import MAX_DEPTH, MAX_DOCUMENT_BYTES, MAX_DOCUMENTS, MAX_ERRORS, MAX_FILE_BYTES
from sailplane.manifests.nodes import Finding, Node
from sailplane.manifests.scalars import read_unquoted
from sailplane.manifests.syntax import Unreadable

_FILE_LIMIT = f"the limit of {MAX_FILE_BYTES // 2**20} MiB"
_DOCUMENT_TOO_LARGE = f"this document exceeds the limit of {MAX_DOCUMENT_BYTES // 1024} KiB, aliases expanded"
_PUNCTUATION = 2
"""What each value adds to a document's size besides its text. Comments and indentation add nothing."""

_TEXT_TAGS = {"!", "tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp"}
_VALUE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null")}
_KNOWN_TAGS = {None, *_TEXT_TAGS, *_VALUE_TAGS, *(f"tag:yaml.org,2002:{name}" for name in ("map", "merge", "seq"))}

# PyYAML's stubs leave most of an event's attributes untyped or optional.
_Event = Any


@dataclass
class Tree:
    root: Node
    flaws: list[Finding] = field(default_factory=list)
    """Errors that make the document ambiguous, such as a duplicate key."""
    items: "list[Tree]" = field(default_factory=list)
    """The entries under `items`. In a List, each is a document with limits of its own."""

    @property
    def is_list(self) -> bool:
        return self.root.at("kind").value == "List"


class Parsed(NamedTuple):
    trees: list[Tree]
    """The documents that are not empty, up to a syntax error. There are none if a limit was exceeded."""
    failure: Unreadable | None


class _OverLimit(Unreadable):
    pass


class _Anchored(NamedTuple):
    node: Node
    size: int
    height: int


def parse(content: bytes) -> Parsed:
    trees: list[Tree] = []
    try:
        for tree in _trees_in(content):
            trees.append(tree)
    except _OverLimit as failure:
        return Parsed([], failure)
    except Unreadable as failure:
        return Parsed(trees, failure)
    return Parsed(trees, None)


def has_only_comments(content: bytes) -> bool:
    try:
        return syntax.is_commentary(syntax.text_of(content)) and not any(_trees_in(content))
    except Unreadable:
        return False


def _trees_in(content: bytes) -> Iterator[Tree]:
    if len(content) > MAX_FILE_BYTES:
        raise _OverLimit(None, f"the file exceeds {_FILE_LIMIT}: split it")
    text = syntax.text_of(content)
    syntax.refuse_json_comment(text)
    if in_json := syntax.is_json(text):
        text = syntax.json_as_yaml(text)
    builder = _Builder(yaml.CSafeLoader(text).get_event, in_json)
    try:
        yield from builder.trees()
    except yaml.MarkedYAMLError as error:
        raise syntax.explain_syntax(error, text) from None
    except ReaderError as error:
        raise syntax.explain_character(error, text) from None
    except UnicodeDecodeError:
        # PyYAML fails like this on a tag whose %-escapes are no text, and gives no position.
        raise Unreadable(builder.line, "a value that starts with !, on or after this line, needs quotes") from None


class _Builder:
    def __init__(self, next_event: Callable[[], _Event], in_json: bool) -> None:
        self.line = 1
        self._next_event = next_event
        self._in_json = in_json
        self._anchors: dict[str, _Anchored] = {}
        self._texts: dict[str, str] = {}
        """One copy of each, as most keys and values repeat in a large file."""
        self._documents = 0
        self._flaws = 0
        self._size = 0
        """Of the file so far, with aliases expanded."""

        # The rest describes the document, or the item of a List, that is being built.
        self._tree = Tree(Node(1, None))
        self._path: list[str | int] = []
        self._size_ceiling = 0
        self._deepest = 0
        self._is_item = False

    def trees(self) -> Iterator[Tree]:
        while not isinstance(event := self._next_event(), yaml.StreamEndEvent):
            if not isinstance(event, yaml.NodeEvent):
                continue
            self._anchors.clear()
            size_before = self._size
            tree = self._document(event, is_item=False)
            if not tree.is_list and self._size - size_before > MAX_DOCUMENT_BYTES:
                raise _OverLimit(tree.root.line, _DOCUMENT_TOO_LARGE)
            if tree.root.value is not None or tree.flaws:
                yield tree

    def _document(self, event: _Event, is_item: bool) -> Tree:
        tree = self._tree = Tree(Node(event.start_mark.line + 1, None))
        self._path, self._is_item = [], is_item
        self._size_ceiling = self._size + MAX_DOCUMENT_BYTES
        tree.root = self._node(event, depth=0)
        if not (tree.is_list and tree.items):  # Its items have been counted.
            self._count(tree.root)
        return tree

    def _count(self, root: Node) -> None:
        self._documents += 1
        # A full file may still end in `---`, which opens an empty document.
        if self._documents > MAX_DOCUMENTS + (root.value is None):
            message = f"the file exceeds the limit of {MAX_DOCUMENTS:,} documents, empty ones included: split it"
            raise _OverLimit(root.line, message)

    def _items(self) -> None:
        # kubectl writes `kind: List` after the items, so they are taken for documents before that is known.
        outer, path, room = self._tree, self._path, self._size_ceiling - self._size
        while not isinstance(event := self._next_event(), yaml.SequenceEndEvent):
            item = self._document(event, is_item=True)
            if item.root.value is not None or item.flaws:
                outer.items.append(item)
        self._tree, self._path, self._is_item, self._size_ceiling = outer, path, False, self._size + room

    def _node(self, event: _Event, depth: int) -> Node:
        """`depth` counts the lists and mappings around the node."""
        line = self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line, depth)
        if event.tag not in _KNOWN_TAGS:
            self._flaw(line, "YAML tags are not supported: quote a value that starts with !")
        if event.anchor is None:
            return self._content(event, line, depth)

        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._anchors.pop(event.anchor, None)
        node = self._content(event, line, depth)
        if node.value is None and not node.text:
            self._flaw(line, "is an anchor with no value: quote a value that starts with &")
        self._anchors[event.anchor] = _Anchored(replace(node), self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _alias(self, name: str, line: int, depth: int) -> Node:
        anchored = self._anchors.get(name)
        if anchored is None:
            self._grow(_PUNCTUATION)
            self._flaw(line, "is an alias of no earlier anchor in this document: quote a value that starts with *")
            return Node(line, {})
        self._grow(anchored.size)
        self._reach(depth + anchored.height)
        return replace(anchored.node, line=line)

    def _content(self, event: _Event, line: int, depth: int) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            text = self._texts.setdefault(event.value, event.value)
            self._grow(len(text.encode()) + _PUNCTUATION)
            is_text = event.tag in _TEXT_TAGS or (event.style and event.tag not in _VALUE_TAGS)
            return Node(line, text if is_text else read_unquoted(text, self._in_json), text)
        self._grow(_PUNCTUATION)
        self._reach(depth + 1)
        if isinstance(event, yaml.MappingStartEvent):
            return Node(line, self._fields(depth + 1, in_braces=bool(event.flow_style)))
        if self._path == ["items"] and not self._is_item:
            self._items()
            return Node(line, [])
        return Node(line, self._entries(depth + 1))

    def _entries(self, depth: int) -> list[Node]:
        entries = []
        position = 0
        while not isinstance(event := self._next_event(), yaml.SequenceEndEvent):
            self._path.append(position)
            entry = self._node(event, depth)
            self._path.pop()
            if entry.value is not None:
                entry.position = position
                entries.append(entry)
            position += 1
        return entries

    def _fields(self, depth: int, in_braces: bool) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while not isinstance(key_event := self._next_event(), yaml.MappingEndEvent):
            line = key_event.start_mark.line + 1
            name = self._key(key_event, depth)
            value_event = self._next_event()
            if name is None:
                self._node(value_event, depth)
                continue
            if in_braces and _lacks_colon(key_event, value_event):
                self._flaw(line, "has a key with no value: put a space after each colon, and quote text with commas")
                name = ""

            self._path.append(name)
            node = self._node(value_event, depth)
            node.line = line
            if name == "<<" and not getattr(key_event, "style", None):
                self._merge(node, merged)
            elif name and name in fields:
                self._duplicate(name, line, fields[name].line)
            else:
                fields[name] = node
            self._path.pop()
        return merged | fields if merged else fields

    def _key(self, event: _Event, depth: int) -> str | None:
        """A key is text as it was spelt, even one such as `on` or `012`."""
        flaws_before = len(self._tree.flaws)
        key = self._node(event, depth)
        if not isinstance(key.value, dict | list):
            return key.text
        # To YAML, `{{ name }}` is a mapping whose key is a mapping. What is odd inside that is beside the point.
        self._flaws -= len(self._tree.flaws) - flaws_before
        del self._tree.flaws[flaws_before:]
        is_template = isinstance(event, yaml.MappingStartEvent) and event.flow_style
        self._flaw(key.line, syntax.UNRENDERED if is_template else "has a key that is not text")
        return None

    def _merge(self, source: Node, merged: dict[str, Node]) -> None:
        for mapping in source.value if isinstance(source.value, list) else [source]:
            if not isinstance(mapping.value, dict):
                self._flaw(source.line, "can merge only a mapping, or a list of mappings")
            for name, node in mapping.fields.items():
                merged.setdefault(name, node)

    def _duplicate(self, name: str, line: int, first_line: int) -> None:
        starts_document = self._path == [name] and name in ("apiVersion", "kind")
        hint = "; is a --- missing between two documents?" if starts_document else ""
        self._flaw(line, f"duplicate key, first given on line {first_line}{hint}")

    def _flaw(self, line: int, message: str) -> None:
        if self._flaws <= MAX_ERRORS:
            self._flaws += 1
            self._tree.flaws.append(Finding(line, tuple(self._path), message))

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > self._size_ceiling:
            raise _OverLimit(self._tree.root.line, _DOCUMENT_TOO_LARGE)
        if self._size > MAX_FILE_BYTES:
            raise _OverLimit(self.line, f"the file exceeds {_FILE_LIMIT}, aliases expanded: split it")

    def _reach(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _OverLimit(self.line, syntax.TOO_DEEP)
        self._deepest = max(self._deepest, depth)


def _lacks_colon(key: _Event, value: _Event) -> bool:
    """`{team:data}` and `{note: one, two}` each hold a key with a null, which would vanish without a word."""
    if not isinstance(key, yaml.ScalarEvent) or not isinstance(value, yaml.ScalarEvent) or value.value or value.style:
        return False
    key_end: Any = key.end_mark
    value_start: Any = value.start_mark
    touches = (key_end.line, key_end.column) == (value_start.line, value_start.column)
    return touches or (":" in key.value and not key.style)
