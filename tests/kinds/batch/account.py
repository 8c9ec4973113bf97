"""An estate in an account that already has what Batch resources need, so that a test declares only those."""

import json
import re

from sailplane.sandbox.aws.batch.state import regions
from sailplane.sandbox.identity import ACCOUNT, REGION
from tests.support.builders import trust_policy

POOL, JOBS = "ComputeEnvironment/pool", "JobQueue/jobs"
CREATE, UPDATE, DELETE = (f"batch:{verb}ComputeEnvironment" for verb in ("Create", "Update", "Delete"))


class BatchAccount:
    """Also has everything that an `Estate` has. A value such as `<subnet-a>` stands for a resource made by hand."""

    def __init__(self, estate):
        self.estate, self.api = estate, estate.aws("batch")
        self._made = {}
        for name in ("profile-a", "profile-b"):
            estate.aws("iam").create_instance_profile(InstanceProfileName=name)

    def __getattr__(self, name):
        return getattr(self.estate, name)

    def filled(self, value):
        return json.loads(re.sub(r"<([a-z]+-[a-z])>", lambda match: self._id_of(match[1]), json.dumps(value)))

    def apply(self, *documents, **options):
        """Returns the names of the writes that followed."""
        documents, start = self.filled(documents), len(self.log)
        self.estate.apply(*documents, **options)
        return self.cloud_writes(start)

    def converge(self, *documents, **options):
        """Returns the parameters of each update that it took."""
        start = len(self.log)
        self.apply(*documents, **options)
        self.assert_settled()
        return self.updates(start)

    def updates(self, since):
        return [call.params for call in self.log[since:] if call.name.startswith("batch:Update")]

    def refusal(self, label, *documents):
        """Why the resource does not follow its manifest, once it is certain that nothing was written."""
        assert self.apply(*documents) == []
        assert self.condition(label, "Synced")["status"] == "False"
        return self.message(label)

    def by_hand(self, operation, **request):
        getattr(self.api, operation)(**request)
        self.advance(1)

    def environment(self, name="pool"):
        [found] = self.api.describe_compute_environments(computeEnvironments=[name])["computeEnvironments"]
        return found

    def resources(self, name="pool"):
        return self.environment(name)["computeResources"]

    def launched(self, name="pool"):
        """The template's version and image that the instances have, which Batch itself never shows."""
        return regions[ACCOUNT][REGION].launched[name]

    def queue(self, name="jobs"):
        [found] = self.api.describe_job_queues(jobQueues=[name])["jobQueues"]
        return found

    def attached(self, name="jobs"):
        """The names of the queue's environments, in order."""
        entries = sorted(self.queue(name)["computeEnvironmentOrder"], key=lambda entry: entry["order"])
        return [entry["computeEnvironment"].rpartition("/")[2] for entry in entries]

    def assert_all_deleted(self):
        assert self.records() == {}
        listed = self.api.describe_compute_environments()["computeEnvironments"]
        listed += self.api.describe_job_queues()["jobQueues"]
        assert {item["status"] for item in listed} <= {"DELETED"}

    def _id_of(self, name):
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def _make(self, name):
        ec2 = self.aws("ec2")
        match name.split("-"):
            case "vpc", _:
                return ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
            case "subnet", letter:
                cidr = f"10.0.{ord(letter)}.0/24"
                return ec2.create_subnet(VpcId=self._id_of("vpc-a"), CidrBlock=cidr)["Subnet"]["SubnetId"]
            case "group", _:
                reply = ec2.create_security_group(VpcId=self._id_of("vpc-a"), GroupName=name, Description=name)
                return reply["GroupId"]
            case "template", _:
                reply = ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData={"EbsOptimized": True})
                return reply["LaunchTemplate"]["LaunchTemplateId"]
            case "role", _:
                reply = self.aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust_policy("batch"))
                return reply["Role"]["Arn"]
            case "policy", _:
                return self.api.create_scheduling_policy(name=name)["arn"]
        raise LookupError(name)
