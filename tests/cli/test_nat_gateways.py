"""Planning, following and importing NAT gateways and their addresses."""

import yaml

from tests.kinds.ec2.nat import address, live_nats, nat, public_network
from tests.support.builders import classic, ref


def test_a_gateway_and_the_table_of_its_own_subnet_are_no_cycle_to_a_plan_or_a_wait(cli, estate, write):
    routes = [{"destinationIpv6CidrBlock": "64:ff9b::/96", "natGatewayIdRef": ref("main")}]
    links = {"vpcIdRef": ref("main"), "associations": [{"subnetIdRef": ref("main")}]}
    documents = [nat(), *public_network(), address(), classic("ec2", "RouteTable", "main", routes=routes, **links)]
    write("net.yaml", yaml.safe_dump_all(documents))
    assert "6 to create" in cli("diff -f net.yaml", code=1).out
    cli("apply -f net.yaml --wait")
    estate.assert_settled(6)
    cli("delete -f net.yaml --wait")
    assert list(live_nats(estate).values()) == ["deleted"]


def test_an_address_imports_by_its_ip_and_a_gateway_by_the_name_that_a_deleted_one_had_too(cli, estate, write):
    ec2 = estate.aws("ec2")
    estate.apply(*public_network())
    home, elastic = estate.external_name("Subnet/main"), ec2.allocate_address()
    named = [{"ResourceType": "natgateway", "Tags": [{"Key": "Name", "Value": "egress"}]}]
    old, new = (
        ec2.create_nat_gateway(SubnetId=home, TagSpecifications=named, **request)["NatGateway"]["NatGatewayId"]
        for request in ({"ConnectivityType": "private"}, {"AllocationId": elastic["AllocationId"]})
    )
    ec2.delete_nat_gateway(NatGatewayId=old)
    estate.advance(5)

    manifests = [cli("import -o json natgateway egress").json, cli("import -o json address", elastic["PublicIp"]).json]
    names = [manifest["metadata"]["annotations"]["crossplane.io/external-name"] for manifest in manifests]
    assert names == [new, elastic["AllocationId"]]
    assert [set(manifest["spec"]["forProvider"]) for manifest in manifests] == [
        {"region", "allocationId", "subnetId", "tags"},
        {"region", "address", "networkBorderGroup"},
    ]
    write("old.yaml", yaml.safe_dump_all(manifests))
    cli("diff -f old.yaml")
