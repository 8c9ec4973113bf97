"""YAML that kubectl reads back unchanged."""

import re
from typing import Any

import yaml

_MISREAD_BY_KUBECTL = re.compile(r"[yYnN]|[-+]?(0[oOxXbB][0-9a-fA-F_]+|[0-9_.]*[0-9][0-9_.]*[eE][-+]?[0-9]+|[0-9_]+)")
"""PyYAML takes some of these for text and leaves them bare, where Go's parser sees a boolean or a number."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=_style(text))


def _style(text: str) -> str | None:
    if not text.replace("\n", "").isprintable():
        return '"'
    if _MISREAD_BY_KUBECTL.fullmatch(text):
        return "'"
    return "|" if "\n" in text else None


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(data: Any) -> str:
    def dumped(allow_unicode: bool) -> str:
        return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=allow_unicode, width=2**30)

    # Only YAML's own escapes keep the meaning of a character that a terminal must not be sent.
    text = dumped(allow_unicode=True)
    return text if text.replace("\n", "").isprintable() else dumped(allow_unicode=False)


def as_list(items: list[Any]) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": "List", "items": items}
