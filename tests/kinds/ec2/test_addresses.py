"""Elastic IP addresses."""

import pytest

from tests.kinds.ec2.lag import lag
from tests.kinds.ec2.manifests import errors, tags
from tests.kinds.ec2.nat import ADDRESS, address, live_addresses
from tests.support.builders import named_externally

IP = "203.0.113.7"


def test_a_lost_reply_and_stale_reads_allocate_no_second_address(estate):
    estate.fail("ec2:AllocateAddress", after=True)
    lag(estate, "ec2:DescribeAddresses", behind="ec2:AllocateAddress", times=3)
    estate.apply(address())
    estate.assert_settled(1)
    [live] = live_addresses(estate)
    assert (estate.external_name(ADDRESS), estate.at_provider(ADDRESS)["publicIp"]) == (
        live["AllocationId"],
        live["PublicIp"],
    )


def test_a_clusters_export_is_adopted_and_only_its_tags_can_change(estate):
    made = estate.aws("ec2").allocate_address(Address=IP)["AllocationId"]
    late = {"address": IP, "domain": "vpc", "networkBorderGroup": "us-east-1", "publicIpv4Pool": "amazon"}
    estate.apply(named_externally(address(**late, tags=tags(team="a")), made))
    estate.assert_settled(1)
    estate.apply(named_externally(address(**late | {"address": "203.0.113.8"}), made))
    assert "spec.forProvider.address cannot change" in estate.message(ADDRESS)
    assert set(estate.cloud_writes()) == {"ec2:CreateTags"}
    assert [live["PublicIp"] for live in live_addresses(estate)] == [IP]


def test_an_address_that_was_released_by_hand_is_recovered(estate):
    estate.apply(address(address=IP))
    estate.aws("ec2").release_address(AllocationId=estate.external_name(ADDRESS))
    estate.advance(600)
    estate.sweep()
    estate.assert_settled(1)
    assert [(a["AllocationId"], a["PublicIp"]) for a in live_addresses(estate)] == [(estate.external_name(ADDRESS), IP)]


def test_an_address_is_never_taken_from_its_user_though_a_default_vpc_would_allow_it(estate):
    ec2 = estate.aws("ec2")
    estate.apply(address())
    home = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    made = ec2.create_network_interface(SubnetId=home, Description="bastion")["NetworkInterface"]["NetworkInterfaceId"]
    association = ec2.associate_address(AllocationId=estate.external_name(ADDRESS), NetworkInterfaceId=made)
    estate.apply()
    assert estate.message(ADDRESS, "Ready").startswith(f"still associated with network interface {made} (bastion); ")
    assert [live["NetworkInterfaceId"] for live in live_addresses(estate)] == [made]

    ec2.disassociate_address(AssociationId=association["AssociationId"])
    estate.fail("ec2:ReleaseAddress", "AuthFailure", 400)
    estate.run(600)
    assert (estate.records(), live_addresses(estate), estate.events("Failed")) == ({}, [], [])


def test_an_address_that_a_service_manages_is_neither_tagged_nor_released(estate):
    managed = {"AllocationId": "eipalloc-1", "PublicIp": IP, "Domain": "vpc", "ServiceManaged": "alb"}

    def show(call, proceed):
        return call.reply({"Addresses": [managed]}) if call.name == "ec2:DescribeAddresses" else proceed(call)

    estate.cloud.application.interceptors.append(show)
    estate.apply(named_externally(address(tags=tags(team="a")), "eipalloc-1"))
    assert "belongs to the AWS service alb" in estate.message(ADDRESS)
    estate.apply()
    assert (estate.records(), estate.cloud_writes()) == ({}, [])


@pytest.mark.parametrize(
    ("document", "path", "message"),
    [
        (address(domain="standard"), "domain", "EC2-Classic"),
        (address(address=f"{IP}/32"), "address", "one IPv4 address"),
    ],
)
def test_an_address_that_cannot_be_had_is_refused(document, path, message):
    assert list(errors(document)) == [path]
    assert message in errors(document)[path]
