"""One launch template and its versions."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sailplane.sandbox.call import AwsError, Json

ALIASES = ("$Latest", "$Default")


def _this_second() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True)
class Version:
    number: int
    data: Json
    description: str | None
    creator: str
    created: datetime = field(default_factory=_this_second)


@dataclass
class Template:
    id: str
    name: str
    creator: str
    created: datetime = field(default_factory=_this_second)
    versions: dict[int, Version] = field(default_factory=dict)
    operator: str | None = None
    """The service that manages it."""
    default: int = 1
    versions_made: int = 0
    """A deleted version's number is never given again."""

    @property
    def latest(self) -> int:
        return max(self.versions)

    def add_version(self, data: Json, description: str | None, creator: str) -> Version:
        self.versions_made += 1
        version = self.versions[self.versions_made] = Version(self.versions_made, data, description, creator)
        return version

    def find_version(self, spelling: str) -> Version | None:
        """By `$Latest`, `$Default` or its number."""
        aliases = {"$Latest": self.latest, "$Default": self.default}
        return self.versions.get(int(spelling) if spelling.isdecimal() else aliases.get(spelling, 0))

    def version(self, spelling: str) -> Version:
        if version := self.find_version(spelling):
            return version
        message = f"Could not find launch template version {parse_number(spelling)} for template {self.id}."
        raise AwsError("InvalidLaunchTemplateId.VersionNotFound", message)


def parse_number(spelling: str) -> int:
    if not spelling.isdecimal():
        raise AwsError("InvalidParameterValue", f"The launch template version '{spelling}' is not valid.")
    return int(spelling)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9().\-/_]{3,128}", name):
        message = "A launch template name has 3 to 128 characters: letters, numbers and - ( ) . / _"
        raise AwsError("InvalidLaunchTemplateName.MalformedException", message)
    return name
