"""Label selectors, in kubectl's syntax."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sailplane.query.errors import Failure

_WORD = r"[^\s=!<>(),]"
_REQUIREMENT = re.compile(
    rf"""\s*(?:
        !\s*(?P<absent>{_WORD}+)
      | (?P<key>{_WORD}+)(?:
            \s*(?P<equality>==?|!=)\s*(?P<value>{_WORD}*)
          | \s*(?P<order>[<>])\s*(?P<bound>-?[0-9]{{1,18}})
          | \s+(?P<membership>in|notin)\s*\((?P<values>[^=!<>()]*)\)
        )?
    )\s*(?:,(?!\s*\Z)|\Z)""",
    re.VERBOSE,
)


class _Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "exists" | "absent":
                return (value is None) == (self.operator == "absent")
            case "<" | ">":
                if value is None or not re.fullmatch(r"-?[0-9]{1,18}", value):
                    return False
                return int(value) < int(self.values[0]) if self.operator == "<" else int(value) > int(self.values[0])
            case _:
                return (value in self.values) == (self.operator in ("=", "==", "in"))


class LabelSelector:
    def __init__(self, text: str) -> None:
        self._requirements: list[_Requirement] = []
        rest = text.strip()
        while rest:
            found = _REQUIREMENT.match(rest)
            if found is None:
                raise Failure(f"cannot read the selector at {rest!r}; write one such as a=b,c!=d,e in (f,g),!h")
            self._requirements.append(_requirement(found))
            rest = rest[found.end() :]

    def __bool__(self) -> bool:
        return bool(self._requirements)

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self._requirements)


def _requirement(found: re.Match[str]) -> _Requirement:
    if found["absent"]:
        return _Requirement(found["absent"], "absent")
    operator = found["equality"] or found["order"] or found["membership"] or "exists"
    values = found["value"] or found["bound"] or found["values"] or ""
    return _Requirement(found["key"], operator, tuple(value.strip() for value in values.split(",")))
