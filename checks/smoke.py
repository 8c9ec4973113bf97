"""Takes free resources through their whole life in a deployed stack, and removes them.

See docs/how-to/deploy-aws.md.
"""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import boto3
import yaml
from botocore.exceptions import BotoCoreError, ClientError

Manifest = dict[str, Any]


class Failed(Exception):
    pass


def aws_manifests(name: str, region: str, zone: str, image: str, priority: int) -> list[Manifest]:
    """None of it is billed: the Batch queue gets no job, and the group has room for no instance."""
    ref, space = {"name": name}, {"namespace": "default"}

    def classic(api: str, kind: str, **fields: Any) -> Manifest:
        spec = {"providerConfigRef": ref, "forProvider": {"region": region, **fields}}
        return {"apiVersion": api, "kind": kind, "metadata": ref, "spec": spec}

    def namespaced(service: str, kind: str, **fields: Any) -> Manifest:
        spec = {"providerConfigRef": ref | {"kind": "ProviderConfig"}, "forProvider": {"region": region, **fields}}
        return {
            "apiVersion": f"{service}.aws.m.upbound.io/v1beta1",
            "kind": kind,
            "metadata": ref | space,
            "spec": spec,
        }

    def config(api: str, source: str, metadata: Manifest) -> Manifest:
        """The stack's `default` may lead to another account."""
        spec = {"credentials": {"source": source}}
        return {"apiVersion": api, "kind": "ProviderConfig", "metadata": metadata, "spec": spec}

    ec2, batch = "ec2.aws.crossplane.io/v1beta1", "batch.aws.crossplane.io/v1alpha1"
    return [
        config("aws.crossplane.io/v1beta1", "InjectedIdentity", ref),
        config("aws.m.upbound.io/v1beta1", "IRSA", ref | space),
        classic(ec2, "VPC", cidrBlock="10.251.0.0/24", tags=[{"key": "Name", "value": name}]),
        classic(ec2, "Subnet", cidrBlock="10.251.0.0/28", availabilityZone=zone, vpcIdRef=ref),
        classic(ec2, "SecurityGroup", groupName=name, description="Smoke test", vpcIdRef=ref),
        classic(
            batch,
            "ComputeEnvironment",
            type_="MANAGED",
            computeResources={"type_": "FARGATE", "maxvCPUs": 1},
            subnetIdRefs=[ref],
            securityGroupIdRefs=[ref],
        ),
        classic(
            batch, "JobQueue", priority=priority, computeEnvironmentOrder=[{"order": 1, "computeEnvironmentRef": ref}]
        ),
        namespaced("ec2", "VPC", cidrBlock="10.251.1.0/24", tags={"Name": name}),
        namespaced("ec2", "Subnet", cidrBlock="10.251.1.0/28", availabilityZone=zone, vpcIdRef=ref),
        namespaced("ec2", "LaunchTemplate", name=name, imageId=image, instanceType="t3.micro"),
        namespaced(
            "autoscaling",
            "AutoscalingGroup",
            minSize=0,
            maxSize=0,
            vpcZoneIdentifierRefs=[ref],
            launchTemplate={"idRef": ref, "version": "$Latest"},
        ),
    ]


def azure_manifests(name: str, location: str) -> list[Manifest]:
    head = {"apiVersion": "azure.upbound.io/v1beta1", "metadata": {"name": name}}
    group = {"providerConfigRef": {"name": name}, "forProvider": {"location": location}}
    return [
        head | {"kind": "ProviderConfig", "spec": {"credentials": {"source": "SystemAssignedManagedIdentity"}}},
        head | {"kind": "ResourceGroup", "spec": group},
    ]


class Trial:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self._options = options
        self._configs, self._resources = folder / "bucket/configs.yaml", folder / "resources.yaml"
        self._name = f"sailplane-smoke-{secrets.token_hex(4)}"
        self._ec2, self._batch = boto3.client("ec2"), boto3.client("batch")

        [stack] = boto3.client("cloudformation").describe_stacks(StackName=options.stack)["Stacks"]
        if (account := stack["StackId"].split(":")[4]) != options.account:
            raise Failed(f"these credentials are for the account {account}, not {options.account}")
        [self._bucket] = (output["OutputValue"] for output in stack["Outputs"] if output["OutputKey"] == "Bucket")
        zones = self._ec2.describe_availability_zones(Filters=_filter("zone-type", "availability-zone"))
        self._zone = zones["AvailabilityZones"][0]["ZoneName"]
        images = self._ec2.describe_images(Owners=["amazon"], Filters=_filter("name", "al2023-ami-2*-x86_64"))["Images"]
        self._image = max(images, key=lambda image: image["CreationDate"])["ImageId"]

    def run(self) -> None:
        """Only the configs go through the bucket. What leaves a file counts towards the stack's mass-removal hold."""
        self._write(priority=1)
        try:
            _say(f"Creating {self._name}")
            self._sailplane("sync", self._configs.parent, "--prefix", self._name, "--wait")
            self._sailplane("apply", "-f", self._resources, "--wait")
            _expect("what exists", self._existing(), ["VPC", "VPC", "environment", "queue", "template", "group"])

            _say("Editing")
            self._write(priority=2)
            self._sailplane("apply", "-f", self._resources, "--wait")
            _expect("the edited priority", self._priority(), 2)

            _say("Changing it by hand")
            self._batch.update_job_queue(jobQueue=self._name, priority=3)
            self._sailplane("drift", "--wait")
            _expect("the repaired priority", self._priority(), 2)
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        _say(f"Removing {self._name}")
        self._sailplane("delete", "-f", self._resources, "--ignore-not-found")
        s3 = boto3.client("s3")
        for version in s3.list_object_versions(Bucket=self._bucket, Prefix=f"{self._name}/").get("Versions", ()):
            s3.delete_object(Bucket=self._bucket, Key=version["Key"], VersionId=version["VersionId"])
        _say("From here on, the stack finishes the removal even if you stop")
        self._sailplane("wait", "--for=delete", "-f", self._resources, "-f", self._configs)
        _expect("what is left", self._existing(), [])

    def _write(self, priority: int) -> None:
        manifests = aws_manifests(self._name, self._ec2.meta.region_name, self._zone, self._image, priority)
        if self._options.azure_location:
            manifests += azure_manifests(self._name, self._options.azure_location)
        self._configs.parent.mkdir(exist_ok=True)
        self._configs.write_text(yaml.safe_dump_all(m for m in manifests if m["kind"] == "ProviderConfig"))
        self._resources.write_text(yaml.safe_dump_all(m for m in manifests if m["kind"] != "ProviderConfig"))

    def _sailplane(self, *arguments: str | Path) -> None:
        program = Path(sys.executable).with_name("sailplane")
        settings = ("--stack", self._options.stack, "--timeout", self._options.timeout)
        if subprocess.run([program, *arguments, *settings]).returncode:
            raise Failed(f"`sailplane {arguments[0]}` failed")

    def _priority(self) -> int:
        return int(self._batch.describe_job_queues(jobQueues=[self._name])["jobQueues"][0]["priority"])

    def _existing(self) -> list[str]:
        """Asks AWS itself. Subnets and security groups cannot outlive their VPC."""
        names, ec2, batch = [self._name], self._ec2, self._batch
        groups = boto3.client("autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=names)
        templates = ec2.describe_launch_templates(Filters=_filter("launch-template-name", self._name))
        found = {
            "VPC": ec2.describe_vpcs(Filters=_filter("tag:Name", self._name))["Vpcs"],
            "environment": batch.describe_compute_environments(computeEnvironments=names)["computeEnvironments"],
            "queue": batch.describe_job_queues(jobQueues=names)["jobQueues"],
            "template": templates["LaunchTemplates"],
            "group": groups["AutoScalingGroups"],
        }
        return [kind for kind, entries in found.items() for entry in entries if entry.get("status") != "DELETED"]


def _filter(name: str, value: str) -> list[dict[str, Any]]:
    return [{"Name": name, "Values": [value]}]


def _say(text: str) -> None:
    print(f"== {text}", flush=True)


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failed(f"AWS shows {found} for {what}, not {wanted}")


def is_allowed(environment: Mapping[str, str]) -> bool:
    """A pipeline's credentials are nobody's choice to run this."""
    return not environment.get("CI") or urlsplit(environment.get("AWS_ENDPOINT_URL", "")).hostname == "127.0.0.1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--account", required=True, help="the id of the AWS account, as consent to work in it")
    parser.add_argument("--stack", default=os.environ.get("SAILPLANE_STACK", "sailplane"))
    parser.add_argument("--azure-location", help="also take a resource group there through the Azure half")
    parser.add_argument("--timeout", default="30m", help="for each step; removal includes the stack's grace period")
    options = parser.parse_args()
    if not is_allowed(os.environ):
        sys.exit("error: in CI, the smoke test runs only against the sandbox")
    try:
        with tempfile.TemporaryDirectory() as folder:
            Trial(options, Path(folder)).run()
    except (Failed, BotoCoreError, ClientError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    _say("Passed")


if __name__ == "__main__":
    main()
