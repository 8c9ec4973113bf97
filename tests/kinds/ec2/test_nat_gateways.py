"""NAT gateways, with the addresses, internet gateways and route tables around them."""

import pytest

from tests.kinds.ec2.lag import lag
from tests.kinds.ec2.manifests import errors, tags
from tests.kinds.ec2.nat import (
    ADDRESS,
    NAT,
    address,
    internet_gateway,
    live_addresses,
    live_nats,
    nat,
    private_nat,
    public_network,
)
from tests.support.builders import classic, labelled, named_externally, ref, subnet, vpc

TO_THE_INTERNET = {"destinationCidrBlock": "0.0.0.0/0", "gatewayIdRef": ref("main")}
NAT64 = {"destinationIpv6CidrBlock": "64:ff9b::/96", "natGatewayIdRef": ref("main")}


def table(name, home, *routes):
    associations = [{"subnetIdRef": ref(home)}]
    return classic("ec2", "RouteTable", name, vpcIdRef=ref("main"), associations=associations, routes=list(routes))


def private_side(**target):
    route = {"destinationCidrBlock": "0.0.0.0/0"} | (target or {"natGatewayIdRef": ref("main")})
    return [subnet("private", cidrBlock="10.20.2.0/24"), table("private", "private", route)]


def nat_routes(estate, name="private"):
    reply = estate.aws("ec2").describe_route_tables(RouteTableIds=[estate.external_name(f"RouteTable/{name}")])
    return [(r["NatGatewayId"], r["State"]) for r in reply["RouteTables"][0]["Routes"] if "NatGatewayId" in r]


def order_of(estate, reason, *labels):
    found = (f"{event['kind']}/{event['name']}" for event in estate.events(reason))
    return [label for label in found if label in labels]


def test_a_network_comes_up_and_goes_down_in_order(estate):
    estate.cloud.set_transition_seconds(60)
    around = [*public_network(), table("public", "main", TO_THE_INTERNET), address()]
    chosen = private_side(natGatewayIdSelector={"matchLabels": {"zone": "a"}})
    estate.apply(*around, labelled(nat(), zone="a"), *chosen, seconds=1800)
    estate.assert_settled(8)
    chain = ["InternetGateway/main", "RouteTable/public", NAT, "RouteTable/private"]
    assert order_of(estate, "Ready", *chain) == chain
    assert nat_routes(estate) == [(estate.external_name(NAT), "active")]
    [shown] = estate.at_provider(NAT)["natGatewayAddresses"]
    assert shown["publicIp"] == estate.at_provider(ADDRESS)["publicIp"]
    estate.assert_at_rest()

    gateway_id = estate.external_name(NAT)
    estate.apply(seconds=1800)
    assert (estate.records(), live_addresses(estate), live_nats(estate)) == ({}, [], {gateway_id: "deleted"})
    assert order_of(estate, "Deleted", *chain) == chain[::-1]
    assert order_of(estate, "Deleted", NAT, ADDRESS) == [NAT, ADDRESS]
    assert (estate.events("Failed"), estate.calls()["ec2:DeleteNatGateway"]) == ([], 1)


@pytest.mark.parametrize("step", [1, -1])
def test_the_table_of_its_own_subnet_may_route_to_it(estate, step):
    documents = [*public_network(), address(), nat(), table("public", "main", TO_THE_INTERNET, NAT64)]
    estate.apply(*documents[::step])
    estate.assert_settled(6)
    assert nat_routes(estate, "public") == [(estate.external_name(NAT), "active")]
    estate.apply()
    assert estate.records() == {}
    assert order_of(estate, "Deleted", NAT, "RouteTable/public") == ["RouteTable/public", NAT]


def test_only_a_public_gateway_waits_for_an_internet_gateway_which_then_cannot_leave(estate):
    base = [vpc(), subnet(), address(), nat(), private_nat("inner")]
    estate.apply(*base, seconds=60)
    assert "has no internet gateway yet" in estate.message(NAT, "Ready")
    assert live_nats(estate) == {estate.external_name("NATGateway/inner"): "available"}
    estate.apply(*base, internet_gateway())
    estate.assert_settled(6)

    estate.apply(*base, classic("ec2", "InternetGateway", "main"), seconds=20)
    assert "mapped public address" in estate.message("InternetGateway/main")
    estate.apply(*base, seconds=60)
    assert estate.at_provider(ADDRESS)["publicIp"] in estate.message("InternetGateway/main", "Ready")
    estate.apply(vpc(), subnet())
    assert estate.records().keys() == {"VPC/main", "Subnet/main"}


def test_a_replacement_waits_for_the_address_and_the_hold_says_so(estate):
    base = [*public_network(), subnet("other", cidrBlock="10.20.3.0/24"), address()]
    estate.apply(*base, nat(), *private_side())
    blue = estate.external_name(NAT)
    estate.apply(*base, nat("green", subnetIdRef=ref("other")), seconds=60)
    assert f"(Interface for NAT Gateway {blue})" in estate.message("NATGateway/green", "Ready")
    assert "can serve only one NAT gateway" in estate.message(NAT, "UpToDate")
    estate.approve(NAT)
    estate.assert_settled(6)
    assert live_nats(estate) == {blue: "deleted", estate.external_name("NATGateway/green"): "available"}


def test_a_lost_reply_and_stale_reads_make_no_second_gateway(estate):
    estate.apply(vpc(), subnet())
    estate.fail("ec2:CreateNatGateway", after=True, times=4)
    lag(estate, "ec2:DescribeNatGateways", behind="ec2:CreateNatGateway", times=3)
    estate.apply(vpc(), subnet(), private_nat())
    estate.assert_settled(3)
    assert live_nats(estate) == {estate.external_name(NAT): "available"}
    assert estate.calls()["ec2:CreateNatGateway"] > 4


def test_one_that_is_deleted_by_hand_is_made_again_though_it_stays_listed_and_its_routes_follow(estate):
    estate.apply(*public_network(), address(), nat(), *private_side())
    old = estate.external_name(NAT)
    estate.cloud.set_transition_seconds(60)
    estate.aws("ec2").delete_nat_gateway(NatGatewayId=old)
    assert nat_routes(estate) == [(old, "blackhole")]
    estate.sweep()
    estate.run(900)
    estate.assert_settled(7)
    new = estate.external_name(NAT)
    assert (live_nats(estate), nat_routes(estate)) == ({old: "deleted", new: "available"}, [(new, "active")])
    assert "DriftDetected" in estate.reasons(NAT)


def test_a_failed_gateway_shows_why_and_is_made_again_once_aws_has_deleted_it(estate):
    base = [*public_network(), address(), address("far", networkBorderGroup="us-east-1-bos-1"), *private_side()]
    estate.apply(*base, nat(allocationIdRef=ref("far")))
    failed = estate.external_name(NAT)
    assert "failed: InvalidAllocationID.NotFound: Elastic IP address" in estate.message(NAT, "Ready")
    assert estate.at_provider(NAT)["failureCode"] == "InvalidAllocationID.NotFound"
    assert f"waiting for {NAT}" in estate.message("RouteTable/private")
    estate.assert_at_rest()

    estate.apply(*base, nat())
    estate.advance(3600)
    estate.sweep()
    estate.run(600)
    estate.assert_settled(8)
    assert live_nats(estate) == {failed: "deleted", estate.external_name(NAT): "available"}


@pytest.mark.parametrize("state", ["pending", "failed"])
def test_a_gateway_that_never_became_available_can_be_removed(estate, state):
    base = [*public_network(), address(networkBorderGroup="us-east-1-bos-1")]
    estate.apply(*base)
    estate.cloud.set_transition_seconds(120)
    estate.apply(*base, nat(), seconds=30 if state == "pending" else 300)
    assert estate.at_provider(NAT)["state"] == state
    estate.apply(*base)
    assert (NAT in estate.records(), list(live_nats(estate).values())) == (False, ["deleted"])


def test_only_tags_change_and_a_secondary_address_is_no_drift(estate):
    base = [*public_network(), subnet("other", cidrBlock="10.20.3.0/24"), address(), address("spare")]
    estate.apply(*base, nat())
    start = len(estate.log)
    for name, edited in {
        "allocationId": nat(allocationIdRef=ref("spare")),
        "subnetId": nat(subnetIdRef=ref("other")),
        "connectivityType": private_nat(),
    }.items():
        estate.apply(*base, edited)
        assert f"spec.forProvider.{name} cannot change" in estate.message(NAT)
    assert estate.cloud_writes(start) == []

    [live] = estate.aws("ec2").describe_nat_gateways()["NatGateways"]
    live["NatGatewayAddresses"].insert(0, {"AllocationId": "eipalloc-2", "IsPrimary": False})
    estate.cloud.application.interceptors.append(
        lambda call, proceed: (
            call.reply({"NatGateways": [live]}) if call.name == "ec2:DescribeNatGateways" else proceed(call)
        )
    )
    estate.apply(*base, nat())
    estate.assert_settled(7)


def test_an_id_that_names_nothing_is_reported_and_creates_nothing(estate):
    estate.apply(
        *public_network(),
        address(),
        nat(subnetIdRef=None, subnetId="subnet-1"),
        nat("other", allocationIdRef=None, allocationId="eipalloc-1"),
        seconds=30,
    )
    messages = estate.message(NAT), estate.message("NATGateway/other")
    assert (messages, live_nats(estate)) == (("subnet-1 does not exist", "eipalloc-1 does not exist"), {})


def test_a_deleted_gateway_is_not_adopted(estate):
    ec2 = estate.aws("ec2")
    estate.apply(vpc(), subnet())
    made = ec2.create_nat_gateway(SubnetId=estate.external_name("Subnet/main"), ConnectivityType="private")
    gateway_id = ec2.delete_nat_gateway(NatGatewayId=made["NatGateway"]["NatGatewayId"])["NatGatewayId"]
    estate.apply(vpc(), subnet(), named_externally(private_nat(tags=tags(team="a")), gateway_id))
    assert f"{gateway_id} does not exist" in estate.message(NAT)
    assert estate.events("Adopted") == []


@pytest.mark.parametrize(
    ("document", "path", "message"),
    [
        (nat(subnetIdRef=None), "subnetId", "is required"),
        (nat(allocationIdRef=None), "allocationId", "is required unless connectivityType is private"),
        (nat(connectivityType="private"), "allocationId", "cannot be given"),
    ],
)
def test_a_gateway_that_ec2_would_refuse_is_refused(document, path, message):
    assert list(errors(document)) == [path]
    assert message in errors(document)[path]
