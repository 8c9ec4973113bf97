"""Label selectors, in kubectl's syntax."""

import re
from collections.abc import Mapping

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


class LabelSelector:
    def __init__(self, text: str) -> None:
        self._requirements: list[re.Match[str]] = []
        rest = text.strip()
        while rest:
            found = _REQUIREMENT.match(rest)
            if found is None:
                raise Failure(f"cannot read the selector at {rest!r}; write one such as a=b,c!=d,e in (f,g),!h")
            self._requirements.append(found)
            rest = rest[found.end() :]

    def __bool__(self) -> bool:
        return bool(self._requirements)

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(_is_met(requirement, labels) for requirement in self._requirements)


def _is_met(requirement: re.Match[str], labels: Mapping[str, str]) -> bool:
    if requirement["absent"]:
        return requirement["absent"] not in labels
    value = labels.get(requirement["key"])
    if requirement["equality"]:
        return (value == requirement["value"]) == (requirement["equality"] in ("=", "=="))
    if requirement["membership"]:
        values = [entry.strip() for entry in requirement["values"].split(",")]
        return (value in values) == (requirement["membership"] == "in")
    if requirement["order"]:
        if value is None or not re.fullmatch(r"-?[0-9]{1,18}", value):
            return False
        number, bound = int(value), int(requirement["bound"])
        return number < bound if requirement["order"] == "<" else number > bound
    return value is not None
