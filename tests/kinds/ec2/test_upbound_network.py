from collections import Counter

import pytest

from tests.kinds.ec2.reading import ipv6_ranges, live_subnet, live_vpc, own_vpcs
from tests.kinds.ec2.upbound import SUBNET, VPC, cluster_scoped, group, subnet, vpc
from tests.support import builders
from tests.support.builders import fields, named_externally, with_spec
from tests.support.validation import errors_in

MAIN = "apps/main"
POOL4, POOL6, OTHER_POOL = "ipam-pool-04", "ipam-pool-06", "ipam-pool-0f"
DUAL_STACK = {"ipv6IpamPoolId": POOL6, "ipv6CidrBlock": "2001:db8::/56"}
OUTPOST = "arn:aws:outposts:us-east-1:123456789012:outpost/op-0123456789abcdef0"


def settle(estate, *documents):
    """Whatever the last manifest declares comes back in its status."""
    estate.apply(*documents)
    estate.assert_settled(len(documents))
    last = documents[-1]
    declared = {name: value for name, value in fields(last).items() if value is not None and not name.endswith("Ref")}
    status = estate.at_provider(f"{last['kind']}/apps/{last['metadata']['name']}")
    assert status.get("tags", {}).items() >= declared.pop("tags", {}).items()
    assert {name: status.get(name) for name in declared} == declared
    estate.assert_at_rest()


def assert_refused(estate, field, *documents):
    start = len(estate.log)
    estate.apply(*documents)
    assert f"spec.forProvider.{field} cannot change" in estate.message(f"{documents[-1]['kind']}/{MAIN}")
    assert estate.cloud_writes(start) == []


def allocations(estate, pool):
    found = estate.aws("ec2").get_ipam_pool_allocations(IpamPoolId=pool)["IpamPoolAllocations"]
    return [allocation["Cidr"] for allocation in found]


def vpc_switches(estate):
    names = ("enableDnsSupport", "enableDnsHostnames", "enableNetworkAddressUsageMetrics")
    ec2, vpc_id = estate.aws("ec2"), estate.external_name(VPC)
    return [ec2.describe_vpc_attribute(VpcId=vpc_id, Attribute=name)[f"E{name[1:]}"]["Value"] for name in names]


def test_a_vpcs_fields_arrive_are_repaired_and_are_reset(estate):
    border = {"assignGeneratedIpv6CidrBlock": True, "ipv6CidrBlockNetworkBorderGroup": "us-east-1-bos-1"}
    switches = {"enableDnsSupport": True, "enableDnsHostnames": True, "enableNetworkAddressUsageMetrics": True}
    settle(estate, vpc(instanceTenancy="dedicated", tags={"team": "a"}, **border, **switches))
    live, status = live_vpc(estate, MAIN), estate.at_provider(VPC)
    [block] = ipv6_ranges(live)
    assert (block["NetworkBorderGroup"], live["InstanceTenancy"]) == ("us-east-1-bos-1", "dedicated")
    assert (status["ipv6CidrBlock"], status["ipv6AssociationId"]) == (block["Ipv6CidrBlock"], block["AssociationId"])

    estate.aws("ec2").modify_vpc_attribute(VpcId=live["VpcId"], EnableDnsHostnames={"Value": False})
    estate.sweep()
    assert vpc_switches(estate) == [True, True, True]
    moved = vpc(**border | {"ipv6CidrBlockNetworkBorderGroup": "us-east-1"})
    assert_refused(estate, "ipv6CidrBlockNetworkBorderGroup", moved)

    settle(estate, vpc(enableDnsSupport=False))
    live = live_vpc(estate, MAIN)
    assert (ipv6_ranges(live), live["InstanceTenancy"], vpc_switches(estate)) == ([block], "dedicated", [False] * 3)
    assert "team" not in estate.at_provider(VPC)["tagsAll"]


def test_a_vpc_shows_its_parts_and_a_sweep_rereads_none_of_them(estate):
    estate.apply(vpc(), vpc("other"), subnet(), subnet("second", cidrBlock="10.20.2.0/24"))
    ec2, vpc_id, status = estate.aws("ec2"), estate.external_name(VPC), estate.at_provider(VPC)
    inside = {"Filters": [{"Name": "vpc-id", "Values": [vpc_id]}]}
    [table] = ec2.describe_route_tables(**inside)["RouteTables"]
    assert status["mainRouteTableId"] == status["defaultRouteTableId"] == table["RouteTableId"]
    assert [status["defaultNetworkAclId"]] == [
        a["NetworkAclId"] for a in ec2.describe_network_acls(**inside)["NetworkAcls"]
    ]
    assert status["defaultSecurityGroupId"] == ec2.describe_security_groups(**inside)["SecurityGroups"][0]["GroupId"]
    assert (status["id"], status["arn"]) == (vpc_id, f"arn:aws:ec2:us-east-1:{status['ownerId']}:vpc/{vpc_id}")
    assert estate.at_provider(SUBNET)["arn"] == live_subnet(estate, MAIN)["SubnetArn"]

    start = len(estate.log)
    estate.sweep()
    assert Counter(estate.cloud_calls(start)) == {f"ec2:Describe{n}": 1 for n in ("Vpcs", "Subnets")}

    other = ec2.create_route_table(VpcId=vpc_id)["RouteTable"]["RouteTableId"]
    association = table["Associations"][0]["RouteTableAssociationId"]
    ec2.replace_route_table_association(AssociationId=association, RouteTableId=other)
    estate.apply(vpc(tags={"any": "edit"}), vpc("other"), subnet(), subnet("second", cidrBlock="10.20.2.0/24"))
    assert estate.at_provider(VPC)["mainRouteTableId"] == other


def test_a_vpc_takes_ranges_from_ipam_and_releases_only_its_own(estate):
    ipv4 = {"cidrBlock": None, "ipv4IpamPoolId": POOL4, "ipv4NetmaskLength": 20}
    settle(estate, vpc(**ipv4, assignGeneratedIpv6CidrBlock=True))
    assert allocations(estate, POOL4) == [estate.at_provider(VPC)["cidrBlock"]] == ["10.0.0.0/20"]
    assert_refused(estate, "ipv4IpamPoolId", vpc(**ipv4 | {"ipv4IpamPoolId": OTHER_POOL}))
    assert_refused(estate, "ipv4NetmaskLength", vpc(**ipv4 | {"ipv4NetmaskLength": 24}))

    settle(estate, vpc(**ipv4, assignGeneratedIpv6CidrBlock=False, ipv6IpamPoolId=POOL6, ipv6NetmaskLength=52))
    assert [block["Ipv6CidrBlock"] for block in ipv6_ranges(live_vpc(estate, MAIN))] == allocations(estate, POOL6)
    assert_refused(estate, "ipv6IpamPoolId", vpc(**ipv4, ipv6IpamPoolId=OTHER_POOL, ipv6NetmaskLength=52))
    assert_refused(estate, "ipv6NetmaskLength", vpc(**ipv4, ipv6IpamPoolId=POOL6, ipv6NetmaskLength=56))

    theirs = "2001:db8:7::/56"
    estate.aws("ec2").associate_vpc_cidr_block(
        VpcId=estate.external_name(VPC), Ipv6IpamPoolId=POOL6, Ipv6CidrBlock=theirs
    )
    settle(estate, vpc(**ipv4))
    assert allocations(estate, POOL6) == [theirs]


def test_a_subnets_attributes_arrive_are_repaired_and_are_reset(estate):
    place = {"outpostArn": OUTPOST, "availabilityZoneId": "use1-az2"}
    attributes = {
        "ipv6CidrBlock": "2001:db8::/64",
        "assignIpv6AddressOnCreation": True,
        "enableDns64": True,
        "enableLniAtDeviceIndex": 2,
        "enableResourceNameDnsARecordOnLaunch": True,
        "enableResourceNameDnsAaaaRecordOnLaunch": True,
        "mapCustomerOwnedIpOnLaunch": True,
        "customerOwnedIpv4Pool": "ipv4pool-coip-1",
        "mapPublicIpOnLaunch": True,
        "privateDnsHostnameTypeOnLaunch": "resource-name",
        "tags": {"team": "a"},
    }
    settle(estate, vpc(**DUAL_STACK), subnet(**place))
    plain = live_subnet(estate, MAIN)
    assert plain["OutpostArn"] == OUTPOST
    settle(estate, vpc(**DUAL_STACK), subnet(**place, **attributes))
    full = live_subnet(estate, MAIN)
    assert list(full["PrivateDnsNameOptionsOnLaunch"].values()) == ["resource-name", True, True]
    assert (full["EnableLniAtDeviceIndex"], full["CustomerOwnedIpv4Pool"]) == (2, "ipv4pool-coip-1")

    ec2, own = estate.aws("ec2"), {"SubnetId": full["SubnetId"]}
    ec2.modify_subnet_attribute(**own, EnableDns64={"Value": False})
    ec2.modify_subnet_attribute(**own, MapCustomerOwnedIpOnLaunch={"Value": True}, CustomerOwnedIpv4Pool="other")
    estate.sweep()
    assert live_subnet(estate, MAIN) == full

    settle(estate, vpc(**DUAL_STACK), subnet(**place))
    live = live_subnet(estate, MAIN)
    assert (ipv6_ranges(live), live | {"Ipv6CidrBlockAssociationSet": []}) == ([], plain)
    assert estate.events("Failed") == []


def test_a_subnet_keeps_its_range_from_ipam_while_any_field_asks_for_it(estate):
    network, ipv4 = vpc(**DUAL_STACK), {"cidrBlock": None, "ipv4IpamPoolId": POOL4, "ipv4NetmaskLength": 26}
    pooled, literal = {"ipv6IpamPoolId": OTHER_POOL, "ipv6NetmaskLength": 64}, {"ipv6CidrBlock": "2001:db8::/64"}
    for ipv6 in (pooled | literal, pooled, literal, pooled):
        settle(estate, network, subnet(**ipv4, **ipv6))
        assert (allocations(estate, POOL4), allocations(estate, OTHER_POOL)) == (["10.20.0.0/26"], ["2001:db8::/64"])
    assert "ec2:DisassociateSubnetCidrBlock" not in estate.calls()
    assert_refused(estate, "ipv6IpamPoolId", network, subnet(**ipv4, ipv6IpamPoolId=POOL6))

    settle(estate, network, subnet(**ipv4))
    assert allocations(estate, OTHER_POOL) == []
    settle(estate, network, subnet(**ipv4, **pooled))
    assert allocations(estate, OTHER_POOL) == ["2001:db8::/64"]


def test_an_ipv6_only_subnet_goes_back_to_its_own_defaults(estate):
    native = {"cidrBlock": None, "ipv6Native": True, "ipv6CidrBlock": "2001:db8::/64"}
    spelt_out = {
        "assignIpv6AddressOnCreation": True,
        "privateDnsHostnameTypeOnLaunch": "resource-name",
        "enableResourceNameDnsAaaaRecordOnLaunch": False,
    }
    settle(estate, vpc(**DUAL_STACK), subnet(**native, **spelt_out))
    settle(estate, vpc(**DUAL_STACK), subnet(**native))
    live = live_subnet(estate, MAIN)
    assert (live["Ipv6Native"], live["AssignIpv6AddressOnCreation"]) == (True, True)
    assert list(live["PrivateDnsNameOptionsOnLaunch"].values()) == ["resource-name", False, True]


def test_lost_replies_make_no_duplicates_and_all_goes_in_order(estate):
    creates = ["ec2:CreateVpc", "ec2:CreateSubnet", "ec2:CreateSecurityGroup"]
    for operation in creates:
        estate.fail(operation, after=True)
    estate.apply(*map(cluster_scoped, (vpc(), subnet(), group())))
    estate.assert_settled(3)
    assert [estate.calls()[operation] for operation in creates] == [1, 1, 1]
    estate.apply()
    assert (own_vpcs(estate), estate.records(), estate.calls()["ec2:DeleteVpc"]) == ([], {}, 1)


def test_a_clusters_export_is_adopted_unchanged(estate):
    ec2 = estate.aws("ec2")
    vpc_id = ec2.create_vpc(Ipv4IpamPoolId=POOL4, Ipv4NetmaskLength=16, AmazonProvidedIpv6CidrBlock=True)["Vpc"][
        "VpcId"
    ]
    live = ec2.create_subnet(VpcId=vpc_id, CidrBlock="10.0.1.0/24")["Subnet"]
    exported_vpc = vpc(
        cidrBlock="10.0.0.0/16",
        ipv4IpamPoolId=POOL4,
        ipv4NetmaskLength=16,
        assignGeneratedIpv6CidrBlock=True,
        ipv6CidrBlockNetworkBorderGroup="us-east-1",
        ipv6IpamPoolId="",
        ipv6NetmaskLength=0,
        instanceTenancy="default",
    )
    exported_subnet = subnet(
        vpcId=vpc_id,
        cidrBlock="10.0.1.0/24",
        availabilityZone=live["AvailabilityZone"],
        privateDnsHostnameTypeOnLaunch="ip-name",
        enableLniAtDeviceIndex=0,
        ipv6Native=False,
        **dict.fromkeys(("customerOwnedIpv4Pool", "outpostArn", "ipv6CidrBlock"), ""),
    )
    estate.apply(named_externally(exported_vpc, vpc_id), named_externally(exported_subnet, live["SubnetId"]))
    estate.assert_settled(2)
    assert estate.cloud_writes() == ["ec2:CreateTags"] * 2


def test_an_observer_that_is_pointed_elsewhere_shows_that_vpcs_parts(estate):
    ec2 = estate.aws("ec2")
    for _ in range(2):
        vpc_id = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        estate.apply(with_spec(named_externally(vpc(cidrBlock=None), vpc_id), managementPolicies=["Observe"]))
        default_group = estate.at_provider(VPC)["defaultSecurityGroupId"]
        assert ec2.describe_security_groups(GroupIds=[default_group])["SecurityGroups"][0]["VpcId"] == vpc_id


def test_two_dialects_share_one_claim_and_can_hand_it_over(estate):
    classic = builders.vpc(tags=[{"key": "team", "value": "a"}])
    estate.apply(classic)
    upbound = named_externally(vpc(tags={"team": "b"}), estate.external_name("VPC/main"))
    start = len(estate.log)
    estate.apply(classic, upbound)
    assert "VPC/main already manages this cloud resource" in estate.message(VPC, "Ready") + estate.message(VPC)
    assert estate.cloud_writes(start) == []

    settle(estate, upbound)
    assert [found["VpcId"] for found in own_vpcs(estate)] == [estate.external_name(VPC)]


@pytest.mark.parametrize(
    ("document", "field", "message"),
    [
        (vpc(cidrBlock=None), "cidrBlock", "is required"),
        (vpc(ipv4NetmaskLength=16), "ipv4NetmaskLength", "needs ipv4IpamPoolId"),
        (vpc(ipv4IpamPoolId=POOL4, ipv4NetmaskLength=20), "ipv4NetmaskLength", "contradicts cidrBlock"),
        (vpc(ipv4IpamPoolId="pool"), "ipv4IpamPoolId", "ipam-pool-"),
        (vpc(ipv6IpamPoolId=POOL6, ipv6NetmaskLength=58), "ipv6NetmaskLength", "steps of 4"),
        (vpc(ipv6CidrBlock="2001:db8::/56"), "ipv6CidrBlock", "needs ipv6IpamPoolId"),
        (vpc(**DUAL_STACK, assignGeneratedIpv6CidrBlock=True), "ipv6IpamPoolId", "cannot go with"),
        (vpc(ipv6CidrBlockNetworkBorderGroup="us-east-1"), "ipv6CidrBlockNetworkBorderGroup", "needs assign"),
        (vpc(enableDnsHostnames=True, enableDnsSupport=False), "enableDnsHostnames", "needs enableDnsSupport"),
        (subnet(vpcIdRef=None), "vpcId", "is required"),
        (subnet(cidrBlock=None), "cidrBlock", "is required"),
        (subnet(enableDns64=True), "enableDns64", "needs ipv6CidrBlock"),
        (subnet(ipv6Native=True, ipv6CidrBlock="2001:db8::/64"), "cidrBlock", "cannot go with ipv6Native"),
        (subnet(enableLniAtDeviceIndex=1), "enableLniAtDeviceIndex", "needs outpostArn"),
        (subnet(outpostArn=OUTPOST), "availabilityZone", "is required"),
        (subnet(customerOwnedIpv4Pool="pool"), "customerOwnedIpv4Pool", "needs mapCustomerOwnedIpOnLaunch"),
    ],
)
def test_what_ec2_would_refuse_is_rejected(document, field, message):
    errors = errors_in(document)
    assert list(errors) == [field]
    assert message in errors[field]
