"""What IAM's resources have in common: names that ignore case, tags, and the choice between reading and listing."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from sailplane.engine.api.driver import Observation, Place, Target
from sailplane.engine.api.errors import tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.driver import AwsDriver, tag_list, tag_map
from sailplane.manifests.values import Values, pascal_case

ABSENT = "NoSuchEntity"
ROLE = "Role.iam.aws.crossplane.io"
POLICY = "Policy.iam.aws.crossplane.io"
PAGE_SIZE = 1000

AWS = "AWS"
_AWS_ROLE_NAMES = ("awsservicerolefor", "awsreservedsso_")
_AWS_ROLE_PATHS = ("/aws-service-role/", "/aws-reserved/")
"""Of service-linked roles, and of those that IAM Identity Center makes."""

LISTING_THRESHOLD = 20
"""From this many names on, listing the account is likely to take fewer calls than reading each."""


class IamDriver(AwsDriver):
    regional = False

    entity: ClassVar[str]
    """As in the names of operations: `tag_<entity>`."""

    def locate(self, value: str, place: Place) -> tuple[Place, str]:
        # IAM's names ignore case.
        place, name = super().locate(value, place)
        return place, name.lower()

    def identity(self, target: Target, observed: Observation) -> Values:
        """The parameter that names the resource in a call."""
        return {f"{pascal_case(self.entity)}Name": target.name}

    def add_tags(self, api: AwsApi, target: Target, observed: Observation, tags: dict[str, str]) -> None:
        api.call("iam", f"tag_{self.entity}", Tags=tag_list(tags), **self.identity(target, observed))

    def remove_tags(self, api: AwsApi, target: Target, observed: Observation, keys: list[str]) -> None:
        api.call("iam", f"untag_{self.entity}", TagKeys=keys, **self.identity(target, observed))


def is_aws_role(role: Values) -> bool:
    return bool(role["Path"].startswith(_AWS_ROLE_PATHS))


def names_aws_role(api: AwsApi, name: str) -> bool:
    """Only a name like AWS's own costs a call."""
    role = read(api, "get_role", "Role", RoleName=name) if name.lower().startswith(_AWS_ROLE_NAMES) else None
    return role is not None and is_aws_role(role)


def observation_of(fields: Values, id_field: str) -> Observation:
    return Observation(fields, exports={"arn": fields["Arn"], "id": fields[id_field]}, tags=tag_map(fields.get("Tags")))


def read(api: AwsApi, operation: str, key: str, **parameters: str) -> Values | None:
    with tolerating(ABSENT):
        found: Values = api.call("iam", operation, **parameters)[key]
        return found
    return None


def account_details(api: AwsApi, entity_type: str, key: str) -> Iterator[Values]:
    """Unlike IAM's other listings, this one has documents, attachments and the tags of roles."""
    return api.pages("iam", "get_account_authorization_details", key, Filter=[entity_type], MaxItems=PAGE_SIZE)


def besides(names: Iterable[str], others: Iterable[str]) -> list[str]:
    """The names or ARNs that are not among the others, whatever their case."""
    known = {name.lower() for name in others}
    return [name for name in names if name.lower() not in known]
