"""What Batch holds in one account and region."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from moto.core.base_backend import BackendDict, BaseBackend

from sailplane.sandbox.call import AwsError, Json

TRANSITIONAL = {"CREATING", "UPDATING", "DELETING"}


class Refusal(AwsError):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__("ClientException", message, status)


@dataclass
class Collection:
    """The objects of one type, each stored as Batch describes it."""

    noun: str
    arn_prefix: str
    by_name: dict[str, Json] = field(default_factory=dict)

    def live(self) -> list[Json]:
        return [item for item in self.by_name.values() if item.get("status") != "DELETED"]

    def find(self, name_or_arn: str) -> Json | None:
        item = self.by_name.get(name_or_arn.removeprefix(self.arn_prefix))
        return None if item is None or item.get("status") == "DELETED" else item

    def get(self, name_or_arn: str) -> Json:
        item = self.find(name_or_arn)
        if item is None:
            raise Refusal(f"{self.noun} {name_or_arn} does not exist")
        return item

    def get_settled(self, name_or_arn: str, verb: str) -> Json:
        item = self.get(name_or_arn)
        if item["status"] in TRANSITIONAL:
            raise Refusal(f"Cannot {verb}, {self.noun.lower()} {name_or_arn} is being modified.")
        return item

    def new_arn(self, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,127}", name, re.ASCII):
            raise Refusal(f"{self.noun} name should match a valid pattern.")
        if self.find(name):
            raise Refusal("Object already exists", 409)
        return self.arn_prefix + name


class Launched(NamedTuple):
    """What an environment's instances have from its launch template. Batch never shows it."""

    version: int
    image: str | None


class Region(BaseBackend):
    def __init__(self, region_name: str, account_id: str) -> None:
        super().__init__(region_name, account_id)
        prefix = f"arn:aws:batch:{region_name}:{account_id}"
        self.environments = Collection("Compute environment", f"{prefix}:compute-environment/")
        self.queues = Collection("Job queue", f"{prefix}:job-queue/")
        self.policies = Collection("Scheduling policy", f"{prefix}:scheduling-policy/")
        self.definitions = Collection("Job definition", f"{prefix}:job-definition/")
        """Each revision goes by `name:revision`."""
        self.jobs = Collection("Job", f"{prefix}:job/")
        """By id."""
        self.launched: dict[str, Launched] = {}
        """By environment."""

    def tags_of(self, arn: str) -> dict[str, str]:
        for collection in (self.environments, self.queues, self.policies, self.definitions):
            if arn.startswith(collection.arn_prefix):
                tags: dict[str, str] = collection.get(arn)["tags"]
                return tags
        raise Refusal(f"{arn} is not the ARN of a Batch resource in this account and region")

    def networks_in_use(self) -> set[str]:
        """The subnets and security groups of the instances that environments would keep running."""
        running = [
            resources
            for environment in self.environments.live()
            if (resources := environment.get("computeResources", {})).get("desiredvCpus")
        ]
        return {id_ for resources in running for id_ in (*resources["subnets"], *resources["securityGroupIds"])}


regions = BackendDict(Region, "batch")


def check_tags(tags: dict[str, str]) -> dict[str, str]:
    if len(tags) > 50:
        raise Refusal("A resource can have at most 50 tags.")
    for key, value in tags.items():
        if key.lower().startswith("aws:") or not 1 <= len(key) <= 128 or len(value) > 256:
            raise Refusal(f"The tag {key} is not valid.")
    return tags
