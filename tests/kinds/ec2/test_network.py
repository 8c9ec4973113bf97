from collections import Counter

import pytest

from tests.kinds.ec2.fields import user_tags
from tests.kinds.ec2.manifests import rule, tags
from tests.kinds.ec2.reading import group_id, ipv6_ranges, live_group, live_subnet, live_vpc, own_vpcs, vpc_attribute
from tests.support.builders import named_externally, network, ref, security_group, subnet, vpc

POOL = "ipv6pool-ec2-0123456789abcdef0"
DUAL_STACK = {"ipv6Pool": POOL, "ipv6CidrBlock": "2001:db8::/56"}


def test_a_network_comes_up_rests_and_goes_in_order(estate):
    estate.apply(*network())
    estate.assert_settled(3)
    estate.assert_at_rest()

    start = len(estate.log)
    estate.apply()
    writes = estate.cloud_writes(start)
    assert (sorted(writes[:2]), writes[2:]) == (["ec2:DeleteSecurityGroup", "ec2:DeleteSubnet"], ["ec2:DeleteVpc"])
    assert (own_vpcs(estate), estate.records()) == ([], {})


@pytest.mark.parametrize("kind", ["VPC", "Subnet", "SecurityGroup"])
def test_a_create_whose_reply_is_lost_is_found_by_its_tags(estate, kind):
    operation = "ec2:Create" + kind.replace("VPC", "Vpc")
    estate.fail(operation, after=True)
    estate.apply(*network())
    estate.assert_settled(3)
    assert estate.calls()[operation] == 1
    assert "Adopted" not in estate.reasons(f"{kind}/main")


def test_two_vpcs_that_look_alike_are_each_created_once(estate):
    estate.fail("ec2:CreateVpc", after=True, times=2)
    estate.upload("estate.yaml", [vpc("one"), vpc("two")])
    estate.apply(vpc("one"), vpc("two"))
    estate.assert_settled(2)
    ids = sorted(estate.external_name(f"VPC/{name}") for name in ("one", "two"))
    assert sorted(found["VpcId"] for found in own_vpcs(estate)) == ids


def test_ranges_compare_as_ec2_spells_them(estate):
    estate.apply(
        vpc(cidrBlock="10.20.3.4/16", ipv6Pool=POOL, ipv6CidrBlock="2001:0DB8:0:0::/56"),
        subnet(cidrBlock="10.20.1.9/24", ipv6CIDRBlock="2001:0db8:0000:0001::/64"),
    )
    estate.assert_settled(2)
    estate.assert_at_rest()


def test_a_zone_may_be_given_by_both_name_and_id(estate):
    zone = estate.aws("ec2").describe_availability_zones()["AvailabilityZones"][2]
    estate.apply(vpc(), subnet(availabilityZone=zone["ZoneName"], availabilityZoneId=zone["ZoneId"]))
    estate.assert_settled(2)
    assert live_subnet(estate)["AvailabilityZoneId"] == zone["ZoneId"]


def test_dns_support_comes_before_host_names_and_goes_after_them(estate):
    estate.apply(vpc(enableDnsSupport=False))
    estate.apply(vpc(enableDnsSupport=True, enableDnsHostNames=True))
    estate.apply(vpc(enableDnsSupport=False, enableDnsHostNames=False))
    estate.assert_settled()
    calls = [call.params for call in estate.log if call.name == "ec2:ModifyVpcAttribute"]
    order = [name.removeprefix("EnableDns") for params in calls for name in params if name != "VpcId"]
    assert order == ["Support", "Support", "Hostnames", "Hostnames", "Support"]


def test_a_vpc_takes_ranges_from_amazon_and_from_a_pool(estate):
    estate.apply(vpc(amazonProvidedIpv6CidrBlock=True, **DUAL_STACK))
    estate.assert_settled()
    assert [block["Ipv6Pool"] for block in ipv6_ranges(live_vpc(estate))] == ["Amazon", POOL]


def test_dropping_a_pool_releases_only_our_range(estate):
    estate.apply(vpc(**DUAL_STACK))
    theirs = "2001:db8:7::/56"
    estate.aws("ec2").associate_vpc_cidr_block(VpcId=live_vpc(estate)["VpcId"], Ipv6Pool=POOL, Ipv6CidrBlock=theirs)
    estate.apply(vpc())
    estate.assert_settled()
    assert [block["Ipv6CidrBlock"] for block in ipv6_ranges(live_vpc(estate))] == [theirs]


def test_a_subnet_gains_and_loses_ipv6_in_one_edit_each(estate):
    estate.apply(vpc(**DUAL_STACK), subnet())
    estate.apply(vpc(**DUAL_STACK), subnet(ipv6CIDRBlock="2001:db8::/64", assignIpv6AddressOnCreation=True))
    assert live_subnet(estate)["AssignIpv6AddressOnCreation"]
    estate.apply(vpc(**DUAL_STACK), subnet())
    estate.assert_settled()
    assert ipv6_ranges(live_subnet(estate)) == []
    assert estate.events("Failed") == []


def test_a_subnet_outside_its_vpc_shows_ec2s_reason(estate):
    estate.apply(vpc(), subnet(cidrBlock="10.99.0.0/24"))
    assert "InvalidSubnet.Range" in estate.message("Subnet/main")
    assert estate.calls()["ec2:CreateSubnet"] == 1


def test_a_subnet_waits_for_an_optional_vpc(estate):
    waiting = subnet(vpcIdRef=ref("main", resolution="Optional"))
    estate.apply(waiting, seconds=30)
    assert estate.cloud_writes() == []
    estate.apply(waiting, vpc())
    estate.assert_settled(2)


def test_drift_is_repaired_and_the_undeclared_is_left(estate):
    estate.apply(vpc(enableDnsHostNames=True, tags=tags(team="a")), subnet(mapPublicIPOnLaunch=True))
    ec2, vpc_id = estate.aws("ec2"), live_vpc(estate)["VpcId"]
    ec2.modify_vpc_attribute(VpcId=vpc_id, EnableDnsHostnames={"Value": False})
    ec2.modify_vpc_attribute(VpcId=vpc_id, EnableNetworkAddressUsageMetrics={"Value": True})
    ec2.create_tags(Resources=[vpc_id], Tags=[{"Key": "team", "Value": "b"}, {"Key": "audit", "Value": "yes"}])
    ec2.modify_subnet_attribute(SubnetId=live_subnet(estate)["SubnetId"], MapPublicIpOnLaunch={"Value": False})

    estate.sweep()
    assert vpc_attribute(estate, "enableDnsHostnames")
    assert vpc_attribute(estate, "enableNetworkAddressUsageMetrics")
    assert user_tags(live_vpc(estate)) == tags(audit="yes", team="a")
    assert live_subnet(estate)["MapPublicIpOnLaunch"]
    assert len(estate.events("DriftRepaired")) == 2
    estate.assert_at_rest()


def test_what_is_deleted_by_hand_comes_back(estate):
    estate.apply(*network())
    estate.advance(600)
    estate.aws("ec2").delete_subnet(SubnetId=estate.external_name("Subnet/main"))
    estate.aws("ec2").delete_security_group(GroupId=group_id(estate))
    estate.sweep()
    estate.assert_settled(3)
    assert live_subnet(estate)["VpcId"] == live_group(estate)["VpcId"] == live_vpc(estate)["VpcId"]


def test_an_existing_vpc_is_adopted_by_its_id(estate):
    vpc_id = estate.aws("ec2").create_vpc(CidrBlock="10.20.0.0/16")["Vpc"]["VpcId"]
    estate.apply(named_externally(vpc(), vpc_id))
    estate.assert_settled()
    assert estate.cloud_writes() == ["ec2:CreateTags"]


def test_a_sweep_reads_each_kind_at_once_and_only_declared_attributes(estate):
    subnets = [subnet(f"s{n}", cidrBlock=f"10.20.{n}.0/24") for n in range(4)]
    groups = [security_group(f"g{n}", ingress=[rule("tcp", n)]) for n in range(4)]
    estate.apply(vpc(), vpc("other", enableDnsSupport=True), *subnets, *groups)
    start = len(estate.log)
    estate.sweep()
    reads = ("Vpcs", "VpcAttribute", "Subnets", "SecurityGroups", "SecurityGroupRules")
    assert Counter(estate.cloud_calls(start)) == {f"ec2:Describe{name}": 1 for name in reads}


def test_a_vpc_names_what_others_put_in_it_and_leaves_that_alone(estate):
    estate.apply(vpc())
    ec2, vpc_id = estate.aws("ec2"), live_vpc(estate)["VpcId"]
    subnet_id = ec2.create_subnet(VpcId=vpc_id, CidrBlock="10.20.9.0/24")["Subnet"]["SubnetId"]
    group = ec2.create_security_group(VpcId=vpc_id, GroupName="theirs", Description="theirs")["GroupId"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(VpcId=vpc_id, InternetGatewayId=gateway)
    table = ec2.create_route_table(VpcId=vpc_id)["RouteTable"]["RouteTableId"]
    estate.apply(seconds=30)
    assert f"still contains {subnet_id}, {group}, {gateway}, {table}" in estate.message("VPC/main", "Ready")

    ec2.delete_subnet(SubnetId=subnet_id)
    ec2.delete_security_group(GroupId=group)
    ec2.detach_internet_gateway(VpcId=vpc_id, InternetGatewayId=gateway)
    ec2.delete_route_table(RouteTableId=table)
    estate.run()
    assert own_vpcs(estate) == []


def test_a_subnet_and_a_group_name_the_interface_that_uses_them(estate):
    estate.apply(*network())
    ec2 = estate.aws("ec2")
    reply = ec2.create_network_interface(
        SubnetId=estate.external_name("Subnet/main"), Groups=[group_id(estate)], Description="a database"
    )
    interface = reply["NetworkInterface"]["NetworkInterfaceId"]
    estate.apply(seconds=30)
    for label in ("Subnet/main", "SecurityGroup/main"):
        assert f"network interface {interface} (a database)" in estate.message(label, "Ready")

    ec2.delete_network_interface(NetworkInterfaceId=interface)
    estate.run()
    assert estate.records() == {}
