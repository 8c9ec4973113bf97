"""Manifests of provider kinds, in the namespace `apps`."""

from tests.support.builders import ref


def managed(kind, resource, /, **parameters):
    """`kind` is `Kind.service`."""
    name, service = kind.split(".")
    region = {} if service in ("cloudfront", "iam", "route53") else {"region": "us-east-1"}
    return {
        "apiVersion": f"{service}.aws.m.upbound.io/v1beta1",
        "kind": name,
        "metadata": {"name": resource, "namespace": "apps"},
        "spec": {"forProvider": {k: v for k, v in (region | parameters).items() if v is not None}},
    }


def publishing(document, secret):
    return document | {"spec": document["spec"] | {"writeConnectionSecretToRef": {"name": secret}}}


def repository(name="shop", **parameters):
    return managed("Repository.ecr", name, **parameters)


def log_group(name="shop", **parameters):
    return managed("Group.cloudwatchlogs", name, **parameters)


def bucket(name="shop-assets", **parameters):
    return managed("Bucket.s3", name, **parameters)


def network():
    return managed("VPC.ec2", "net", cidrBlock="10.4.0.0/16")


def route_table(name="net", **parameters):
    return managed("RouteTable.ec2", name, vpcIdRef=ref("net"), **parameters)
