"""Manifests for NAT gateways and their addresses, and what EC2 shows of them."""

from tests.support.builders import classic, ref, subnet, vpc

NAT, ADDRESS = "NATGateway/main", "Address/main"


def address(name="main", **fields):
    return classic("ec2", "Address", name, **fields)


def nat(name="main", **overrides):
    """An override of None leaves the field out."""
    fields = {"subnetIdRef": ref("main"), "allocationIdRef": ref("main")} | overrides
    return classic("ec2", "NATGateway", name, **{key: value for key, value in fields.items() if value is not None})


def private_nat(name="main", **overrides):
    return nat(name, connectivityType="private", allocationIdRef=None, **overrides)


def internet_gateway():
    return classic("ec2", "InternetGateway", "main", vpcIdRef=ref("main"))


def public_network():
    return [vpc(), subnet(), internet_gateway()]


def live_nats(estate):
    """Each one's state, by its id."""
    return {found["NatGatewayId"]: found["State"] for found in estate.aws("ec2").describe_nat_gateways()["NatGateways"]}


def live_addresses(estate):
    return estate.aws("ec2").describe_addresses()["Addresses"]
