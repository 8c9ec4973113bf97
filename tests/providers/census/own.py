"""Examples of our own, for common kinds whose upstream examples cannot run."""

import json

from tests.providers.census.examples import Example
from tests.providers.manifests import bucket, managed, network
from tests.support.builders import ref

_PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDCrg0b4mMTDTUX3/ZGoHXhvGgvJqWe7bUa1WvkKXcTQ"


def _policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def _role(service):
    trust = _policy(Principal={"Service": f"{service}.amazonaws.com"}, Action="sts:AssumeRole")
    return managed("Role.iam", service, assumeRolePolicy=trust)


def _part(kind, of, **parameters):
    return managed(f"Bucket{kind}.s3", of, bucketRef=ref(of), **parameters)


def _versioned(name):
    return [bucket(name), _part("Versioning", name, versioningConfiguration={"status": "Enabled"})]


_SUBNET = managed("Subnet.ec2", "a", vpcIdRef=ref("net"), cidrBlock="10.4.1.0/24", availabilityZone="us-east-1a")
_RULE = {"id": "all", "status": "Enabled", "destination": {"bucketRef": ref("copies")}}

_DOCUMENTS = {
    "s3/bucketacl": [_part("ACL", "private-files", acl="private"), bucket("private-files")],
    "s3/bucketlogging": [
        _part("Logging", "uploads", targetBucketRef=ref("access-logs"), targetPrefix="s3/"),
        bucket("access-logs", forceDestroy=True),
        bucket("uploads"),
    ],
    "s3/bucketreplicationconfiguration": [
        _part("ReplicationConfiguration", "originals", roleRef=ref("s3"), rule=[_RULE]),
        *_versioned("originals"),
        *_versioned("copies"),
        _role("s3"),
    ],
    "ec2/keypair": [managed("KeyPair.ec2", "deploy", publicKey=_PUBLIC_KEY)],
    "ec2/ebsvolume": [managed("EBSVolume.ec2", "data", availabilityZone="us-east-1a", size=8)],
    "ec2/eipassociation": [
        managed("EIPAssociation.ec2", "web", allocationIdRef=ref("web"), instanceIdRef=ref("web")),
        managed("EIP.ec2", "web", domain="vpc"),
        managed("Instance.ec2", "web", ami="ami-12c6146b", instanceType="m5.large", subnetIdRef=ref("a")),
        _SUBNET,
        network(),
    ],
}
EXAMPLES = {name: Example(f"{name}.own", documents) for name, documents in _DOCUMENTS.items()}
