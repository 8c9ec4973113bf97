"""One difference between a resource and what it should be."""

import re
from dataclasses import dataclass, field
from typing import Any

from sailplane.manifests.values import Values


@dataclass(frozen=True)
class Change:
    path: str
    before: Any
    after: Any
    refusal: str = ""
    """Why the change needs replacement, if it does."""
    resets: bool = field(default=False, compare=False)
    """The field or entry was declared, and no longer is."""

    @property
    def top_level_field(self) -> str:
        return top_level_field(self.path)

    def as_json(self) -> Values:
        return {"path": self.path, "from": self.before, "to": self.after}


def top_level_field(path: str) -> str:
    return re.split(r"[.\[]", path.removeprefix("spec.forProvider."))[0]


VANISHED = Change("resource", "absent", "present")
"""The drift of a resource that someone else has deleted."""
