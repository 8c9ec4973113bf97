"""Internet gateways and route tables."""

from types import SimpleNamespace

import pytest

from sailplane.engine.api.driver import Place, Target
from sailplane.kinds.aws.ec2._route_model import ROUTES
from sailplane.kinds.aws.ec2.route_table import RouteTableDriver
from tests.support.builders import classic, named_externally, ref, subnet, vpc
from tests.support.validation import errors_in

GATEWAY, TABLE = "InternetGateway/main", "RouteTable/main"
ANYWHERE, OFFICE, NAT = "0.0.0.0/0", "192.168.0.0/16", "nat-0123456789abcdef0"
TRANSIT = "tgw-0123456789abcdef0"


def gateway(name="main", home="main"):
    return classic("ec2", "InternetGateway", name, vpcIdRef=ref(home))


def table(name="main", subnets=(), **fields):
    associations = [{"subnetIdRef": ref(subnet_name)} for subnet_name in subnets]
    return classic("ec2", "RouteTable", name, **{"vpcIdRef": ref("main"), "associations": associations} | fields)


def route(destination=ANYWHERE, **target):
    return {"destinationCidrBlock": destination} | (target or {"gatewayIdRef": ref("main")})


def writes_of(estate, *documents):
    start = len(estate.log)
    estate.apply(*documents)
    return [name.removeprefix("ec2:") for name in estate.cloud_writes(start)]


def described(estate, label=TABLE):
    return estate.aws("ec2").describe_route_tables(RouteTableIds=[estate.external_name(label)])["RouteTables"][0]


def targets(estate):
    """By destination."""
    return {
        found.get("DestinationCidrBlock") or found["DestinationPrefixListId"]: value
        for found in described(estate)["Routes"]
        for name, value in found.items()
        if name.endswith("GatewayId")
    }


def users(estate, label=TABLE):
    return [association.get("SubnetId") for association in described(estate, label)["Associations"]]


def home_of(estate, label=GATEWAY):
    reply = estate.aws("ec2").describe_internet_gateways(InternetGatewayIds=[estate.external_name(label)])
    return [attachment["VpcId"] for attachment in reply["InternetGateways"][0]["Attachments"]]


def test_a_route_changes_in_place_and_only_what_a_manifest_could_declare_is_removed(estate):
    ec2, base = estate.aws("ec2"), [vpc(), gateway()]
    estate.apply(*base, table(routes=[route(), route("10.20.0.0/16", gatewayId="local")]))
    estate.assert_settled(3)
    assert targets(estate) == {"10.20.0.0/16": "local", ANYWHERE: estate.external_name(GATEWAY)}
    assert writes_of(estate, *base, table(routes=[route(transitGatewayId=TRANSIT)])) == ["ReplaceRoute"]

    mine = {"RouteTableId": estate.external_name(TABLE)}
    ec2.create_route(**mine, DestinationPrefixListId="pl-12345678", TransitGatewayId=TRANSIT)
    ec2.create_route(**mine, DestinationCidrBlock="172.16.0.0/12", CarrierGatewayId="cagw-1")
    estate.assert_at_rest()
    kept = targets(estate)
    ec2.create_route(**mine, DestinationCidrBlock=OFFICE, TransitGatewayId="tgw-1")
    ec2.replace_route(**mine, DestinationCidrBlock=ANYWHERE, CarrierGatewayId="cagw-1")
    estate.sweep()
    assert targets(estate) == kept
    assert estate.reasons(TABLE)[-2:] == ["DriftDetected", "DriftRepaired"]

    ec2.create_route(**mine, DestinationCidrBlock=OFFICE, TransitGatewayId="tgw-1")
    assert writes_of(estate, *base, table()) == ["DeleteRoute"]
    assert targets(estate).keys() == kept.keys() - {ANYWHERE} | {OFFICE}
    assert writes_of(estate, *base, table(routes=[route()], ignoreRoutes=True)) == []
    estate.assert_settled(3)


def test_local_propagated_and_endpoint_routes_are_not_the_manifests():
    static = {"DestinationCidrBlock": OFFICE, "NatGatewayId": NAT, "Origin": "CreateRoute"}
    others = [
        {"DestinationCidrBlock": OFFICE, "GatewayId": "vgw-1", "Origin": "EnableVgwRoutePropagation"},
        {"DestinationCidrBlock": "10.20.0.0/16", "NetworkInterfaceId": "eni-1", "Origin": "CreateRouteTable"},
        {"DestinationCidrBlock": ANYWHERE, "GatewayId": "vpce-1", "Origin": "CreateRoute"},
    ]
    api = SimpleNamespace(pages=lambda *_, **__: [{"RouteTableId": "rtb-1", "Routes": [static, *others]}])
    observed = RouteTableDriver().observe(api, [Target("rtb-1", Place("1", "us-east-1"), {}, {}, {}, {})])
    assert observed["rtb-1"].fields[ROUTES] == [static]


def test_subnets_are_swapped_between_tables_and_never_taken(estate):
    base = [vpc(), subnet("a"), subnet("b", cidrBlock="10.20.2.0/24")]
    estate.apply(*base, table(subnets="a"), table("other", subnets="b"))
    a, b = (estate.external_name(f"Subnet/{name}") for name in "ab")
    estate.apply(*base, table(subnets="b"), table("other", subnets="a"))
    estate.assert_settled(5)
    assert (users(estate), users(estate, "RouteTable/other")) == ([b], [a])

    assert writes_of(estate, *base, table(subnets="ab"), table("other", subnets="a")) == []
    assert f"{a} ({estate.external_name('RouteTable/other')})" in estate.message(TABLE)


def test_a_network_is_taken_down_in_order_and_each_blocker_is_named(estate):
    ec2 = estate.aws("ec2")
    estate.apply(vpc(), subnet(), gateway(), table(subnets=["main"], routes=[route()]))
    vpc_id, table_id = estate.external_name("VPC/main"), estate.external_name(TABLE)
    theirs = ec2.create_subnet(VpcId=vpc_id, CidrBlock="10.20.9.0/24")["Subnet"]["SubnetId"]
    association = ec2.associate_route_table(RouteTableId=table_id, SubnetId=theirs)["AssociationId"]
    interface = ec2.create_network_interface(SubnetId=theirs)["NetworkInterface"]["NetworkInterfaceId"]
    address = ec2.allocate_address(Domain="vpc")
    ec2.associate_address(AllocationId=address["AllocationId"], NetworkInterfaceId=interface)

    assert writes_of(estate) == []
    assert f"still used by {theirs}" in estate.message(TABLE, "Ready")
    ec2.disassociate_route_table(AssociationId=association)
    estate.run(3600)
    assert estate.records().keys() == {GATEWAY, "VPC/main"}
    assert address["PublicIp"] in estate.message(GATEWAY, "Ready")

    start = len(estate.log)
    ec2.delete_network_interface(NetworkInterfaceId=interface)
    ec2.delete_subnet(SubnetId=theirs)
    estate.run(3600)
    assert estate.cloud_writes(start) == ["ec2:DetachInternetGateway", "ec2:DeleteInternetGateway", "ec2:DeleteVpc"]
    assert estate.records() == {}


def test_the_main_table_can_be_adopted_and_is_left_to_go_with_its_vpc(estate):
    estate.apply(vpc())
    inside = [{"Name": "vpc-id", "Values": [estate.external_name("VPC/main")]}]
    [main] = estate.aws("ec2").describe_route_tables(Filters=inside)["RouteTables"]
    estate.apply(vpc(), named_externally(table(routes=[route(transitGatewayId=TRANSIT)]), main["RouteTableId"]))
    estate.assert_settled(2)
    assert [association["main"] for association in estate.at_provider(TABLE)["associations"]] == [True]
    assert writes_of(estate, vpc()) == []
    assert TABLE not in estate.records()
    assert "can only be deleted with vpc-" in estate.events("Orphaned", TABLE)[0]["message"]


def test_a_gateway_leaves_its_vpc_only_for_one_that_has_room(estate):
    base = [vpc(), vpc("other"), table(routes=[route()])]
    estate.apply(*base, gateway(), gateway("other", "other"))
    assert writes_of(estate, *base, gateway(home="other"), gateway("other", "other")) == []
    assert home_of(estate) == [estate.external_name("VPC/main")]
    assert f"already has the gateway {estate.external_name('InternetGateway/other')}" in estate.message(GATEWAY)

    estate.apply(*base, gateway(home="other"), seconds=3600)
    assert home_of(estate) == [estate.external_name("VPC/other")]
    estate.sweep()
    assert estate.message(TABLE, "Ready") == f"blackhole: nothing carries {ANYWHERE}"


@pytest.mark.parametrize(
    ("routes", "path", "message"),
    [
        ([route(gatewayId=NAT)], "routes[0].gatewayId", "starts with igw- or vgw-"),
        ([route(gatewayId="igw-1", instanceId="i-1")], "routes[0].instanceId", "second target"),
        ([{"destinationCidrBlock": ANYWHERE}], "routes[0]", "needs a target"),
        ([{"natGatewayId": NAT}], "routes[0]", "takes either"),
        ([route("10.0.0.1")], "routes[0].destinationCidrBlock", "IPv4 range"),
        ([route(egressOnlyInternetGatewayId="eigw-1")], "routes[0].egressOnlyInternetGatewayId", "only IPv6"),
        ([route("10.1.0.0/16"), route("10.1.0.7/16")], "routes[1]", "second route to 10.1.0.0/16"),
    ],
)
def test_a_route_that_cannot_work_is_refused(routes, path, message):
    errors = errors_in(table(routes=routes))
    assert list(errors) == [path]
    assert message in errors[path]
