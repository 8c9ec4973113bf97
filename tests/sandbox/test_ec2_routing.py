from tests.support.cloud import refused


def test_gateways_routes_and_associations_are_refused_as_on_aws(cloud):
    ec2 = cloud.aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
    gateway, spare = (ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"] for _ in range(2))
    table, same, other = (
        {"RouteTableId": ec2.create_route_table(VpcId=vpc, ClientToken=token)["RouteTable"]["RouteTableId"]}
        for token in "aab"
    )
    assert table == same != other
    default = table | {"DestinationCidrBlock": "0.0.0.0/0"}

    with refused("InvalidParameterValue", "different networks"):
        ec2.create_route(**default, GatewayId=gateway)
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    with refused("InvalidParameterValue", "already has"):
        ec2.attach_internet_gateway(InternetGatewayId=spare, VpcId=vpc)
    with refused("DependencyViolation"):
        ec2.delete_internet_gateway(InternetGatewayId=gateway)

    with refused("InvalidParameterValue", "no route"):
        ec2.replace_route(**default, GatewayId=gateway)
    ec2.create_route(**default, GatewayId=gateway)
    with refused("RouteAlreadyExists"):
        ec2.create_route(**default, TransitGatewayId="tgw-1")
    with refused("InvalidParameterCombination"):
        ec2.replace_route(**default, TransitGatewayId="tgw-1", GatewayId=gateway)
    with refused("InvalidParameterValue", "own range"):
        ec2.create_route(**table, DestinationCidrBlock="10.0.5.0/24", GatewayId=gateway)
    with refused("InvalidParameterValue", "local route"):
        ec2.delete_route(**table, DestinationCidrBlock="10.0.0.0/16")

    ec2.associate_route_table(**table, SubnetId=subnet)
    with refused("Resource.AlreadyAssociated"):
        ec2.associate_route_table(**other, SubnetId=subnet)
    with refused("DependencyViolation"):
        ec2.delete_route_table(**table)
    ec2.delete_subnet(SubnetId=subnet)
    ec2.delete_route_table(**table)
    ec2.delete_route_table(**other)
    [main] = ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["RouteTables"]
    with refused("DependencyViolation"):
        ec2.delete_route_table(RouteTableId=main["RouteTableId"])
