"""NAT gateways and Elastic IP addresses."""

import pytest

from tests.support.cloud import refused


class Network:
    def __init__(self, cloud):
        self.cloud, self.ec2 = cloud, cloud.aws("ec2")
        self.vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnet = self.ec2.create_subnet(VpcId=self.vpc, CidrBlock="10.0.0.0/28")["Subnet"]["SubnetId"]
        self.address = self.ec2.allocate_address()["AllocationId"]

    def attach(self):
        gateway = self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        return gateway

    def create(self, **request):
        return self.ec2.create_nat_gateway(SubnetId=self.subnet, **request)["NatGateway"]["NatGatewayId"]

    def after(self, seconds, gateway):
        self.cloud.advance(seconds)
        return self.ec2.describe_nat_gateways(NatGatewayIds=[gateway])["NatGateways"][0]


@pytest.fixture
def net(cloud):
    return Network(cloud)


def test_a_gateway_holds_what_it_uses_until_it_is_deleted_and_then_stays_listed(net):
    ec2, internet = net.ec2, net.attach()
    gateway = net.create(AllocationId=net.address)
    assert [net.after(seconds, gateway)["State"] for seconds in (0, 1)] == ["pending", "available"]
    [held] = net.after(0, gateway)["NatGatewayAddresses"]
    table = ec2.create_route_table(VpcId=net.vpc)["RouteTable"]["RouteTableId"]
    route = {"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", "NatGatewayId": gateway}
    ec2.create_route(**route)
    elsewhere = ec2.create_route_table(VpcId=Network(net.cloud).vpc)["RouteTable"]["RouteTableId"]
    with refused("InvalidParameterValue", "different networks"):
        ec2.create_route(**route | {"RouteTableId": elsewhere})

    ec2.delete_nat_gateway(NatGatewayId=gateway)
    assert net.after(0, gateway)["State"] == "deleting"
    with refused("DependencyViolation", "mapped public address"):
        ec2.detach_internet_gateway(InternetGatewayId=internet, VpcId=net.vpc)
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=net.subnet)
    with refused("AuthFailure"):
        ec2.release_address(AllocationId=net.address)
    with refused("AuthFailure"):
        ec2.disassociate_address(AssociationId=held["AssociationId"])
    with refused("InvalidParameterValue", "in use"):
        ec2.delete_network_interface(NetworkInterfaceId=held["NetworkInterfaceId"])

    assert net.after(1, gateway)["State"] == "deleted"
    assert ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"][0]["Routes"][-1]["State"] == "blackhole"
    with refused("InvalidNatGatewayID.NotFound"):
        ec2.replace_route(**route)
    ec2.release_address(AllocationId=net.address)
    ec2.detach_internet_gateway(InternetGatewayId=internet, VpcId=net.vpc)
    ec2.delete_subnet(SubnetId=net.subnet)
    assert net.after(3500, gateway)["State"] == "deleted"
    with refused("NatGatewayNotFound"):
        net.after(200, gateway)
    with refused("NatGatewayNotFound"):
        ec2.create_tags(Resources=[gateway], Tags=[{"Key": "a", "Value": "b"}])


def test_most_faults_are_accepted_and_fail_the_gateway_later(net):
    def failure(**request):
        return net.after(1, net.create(**request)).get("FailureCode")

    assert failure(AllocationId=net.address) == "Gateway.NotAttached"
    net.attach()
    assert failure(AllocationId="eipalloc-1") == "InvalidAllocationID.NotFound"
    assert [failure(AllocationId=net.address) for _ in range(2)] == [None, "Resource.AlreadyAssociated"]
    assert [failure(ConnectivityType="private") for _ in range(11)][-2:] == [None, "InsufficientFreeAddressesInSubnet"]

    failed = [{"Name": "state", "Values": ["failed"]}]
    assert len(net.ec2.describe_nat_gateways(Filter=failed)["NatGateways"]) == 4
    net.cloud.advance(3600)
    assert net.ec2.describe_nat_gateways(Filter=failed)["NatGateways"] == []


def test_a_request_is_checked_and_a_token_counts_once(net):
    with refused("MissingParameter", "AllocationId"):
        net.create()
    with refused("InvalidParameterCombination"):
        net.create(ConnectivityType="private", AllocationId=net.address)
    with refused("InvalidParameterValue", "64"):
        net.create(ConnectivityType="private", ClientToken="t" * 65)
    first, same, other = (net.create(ConnectivityType="private", ClientToken=token) for token in "aab")
    assert first == same != other
    with refused("IdempotentParameterMismatch"):
        net.create(AllocationId=net.address, ClientToken="a")


def test_an_address_is_released_only_where_it_is_and_in_use_only_from_a_default_vpc(net):
    ec2 = net.ec2
    far = ec2.allocate_address(Address="203.0.113.7", NetworkBorderGroup="us-east-1-bos-1")["AllocationId"]
    with refused("InvalidIPAddress.InUse"):
        ec2.allocate_address(Address="203.0.113.7")
    with refused("InvalidParameterValue", "border group"):
        ec2.allocate_address(NetworkBorderGroup="eu-west-1")
    with refused("InvalidAddress.NotFound"):
        ec2.release_address(AllocationId=far)
    ec2.release_address(AllocationId=far, NetworkBorderGroup="us-east-1-bos-1")
    with refused("InvalidAllocationID.NotFound"):
        ec2.release_address(AllocationId=far)

    def associate(subnet):
        interface = ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]["NetworkInterfaceId"]
        ec2.associate_address(AllocationId=net.address, NetworkInterfaceId=interface, AllowReassociation=True)

    associate(net.subnet)
    with refused("InvalidIPAddress.InUse"):
        ec2.release_address(AllocationId=net.address)
    associate(ec2.describe_subnets(Filters=[{"Name": "default-for-az", "Values": ["true"]}])["Subnets"][0]["SubnetId"])
    ec2.release_address(AllocationId=net.address)
    assert ec2.describe_addresses()["Addresses"] == []
