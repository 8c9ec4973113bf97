import pytest
import yaml

from tests.support.builders import IMAGE, trust_policy


def test_a_group_imports_as_the_smallest_manifest_and_plans_clean(cli, estate, write):
    estate.aws("ec2").create_launch_template(LaunchTemplateName="old", LaunchTemplateData={"ImageId": IMAGE})
    subnet = estate.aws("ec2").describe_subnets()["Subnets"][0]["SubnetId"]
    source = {"LaunchTemplateName": "old", "Version": "$Default"}
    estate.aws("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="Old Web", MinSize=0, MaxSize=7, VPCZoneIdentifier=subnet, LaunchTemplate=source
    )
    text = cli("import autoscalinggroup -n apps", "Old Web").out
    manifest = yaml.safe_load(text)
    assert manifest["metadata"]["annotations"] == {"crossplane.io/external-name": "Old Web"}
    assert set(manifest["spec"]["forProvider"]) == {
        "region",
        "minSize",
        "maxSize",
        "launchTemplate",
        "vpcZoneIdentifier",
    }
    write("old.yaml", text)
    cli("diff -f old.yaml")


def test_a_rule_imports_by_its_id(cli, estate):
    ec2 = estate.aws("ec2")
    group = ec2.create_security_group(GroupName="web", Description="web")["GroupId"]
    traffic = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "10.0.0.0/8"}]}
    [rule] = ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[traffic])["SecurityGroupRules"]
    imported = cli("import securitygrouprule.ec2.aws.upbound.io -o json", rule["SecurityGroupRuleId"]).json
    assert imported["spec"]["forProvider"].items() >= {"securityGroupId": group, "cidrBlocks": ["10.0.0.0/8"]}.items()


def test_what_cannot_be_imported_gets_a_sentence(cli):
    assert "there is no JobQueue named absent" in cli("import jobqueue absent", code=1).error
    assert "--region must look like us-east-1" in cli("import jobqueue a --region mars", code=1).error
    assert "cannot import 'a.b': a name in Batch has" in cli("import jobqueue a.b", code=1).error
    assert "is ambiguous" in cli("import vpc vpc-1", code=1).error
    assert "not a cloud resource" in cli("import storeconfig default", code=1).error
    assert "--resource-group does not apply" in cli("import jobqueue a --resource-group b", code=1).error
    assert "--resource-group" in cli("import containerapp -n apps shop", code=1).error


@pytest.mark.parametrize("dialect", ["crossplane", "upbound"])
def test_what_is_not_the_accounts_to_delete_is_imported_to_observe(cli, estate, dialect, monkeypatch):
    ec2 = estate.aws("ec2")
    role = estate.aws("iam").create_service_linked_role(AWSServiceName="autoscaling.amazonaws.com")["Role"]
    subnet = ec2.describe_subnets()["Subnets"][0]["SubnetId"]
    monkeypatch.setattr("moto.ec2.models.subnets.Subnet.owner_id", "210987654321")
    names = {
        f"policy.iam.aws.{dialect}.io": "AmazonECSTaskExecutionRolePolicy",
        f"role.iam.aws.{dialect}.io": role["Arn"],
        f"securitygroup.ec2.aws.{dialect}.io": "default",
        f"subnet.ec2.aws.{dialect}.io": f"arn:aws:ec2:us-east-1:210987654321:subnet/{subnet}",
        "routetable": ec2.describe_route_tables()["RouteTables"][0]["RouteTableId"],
    }
    manifests = [cli(f"import -o json {kind}", name).json for kind, name in names.items()]
    assert [manifest["spec"]["managementPolicies"] for manifest in manifests] == [["Observe"]] * len(names)
    estate.apply(*manifests)
    estate.assert_settled(len(names))
    estate.apply()
    assert estate.cloud_writes() == []


def test_a_name_serves_for_an_id_if_only_one_resource_has_it(cli, estate):
    def named_vpc():
        tags = [{"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": "main"}]}]
        return estate.aws("ec2").create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]

    first = named_vpc()
    imported = cli("import vpc.ec2.aws.upbound.io main -o json").json
    assert imported["metadata"]["annotations"] == {"crossplane.io/external-name": first}
    assert "managementPolicies" not in imported["spec"]
    both = " or ".join(sorted([first, named_vpc()]))
    assert f"main could mean {both}" in cli("import vpc.ec2.aws.upbound.io main", code=1).error


def test_a_role_is_annotated_for_adoption_and_never_taken_for_another_accounts(cli, estate):
    estate.aws("iam").create_role(RoleName="deploy", AssumeRolePolicyDocument=trust_policy("ec2"))
    imported = cli("import role.iam.aws.upbound.io deploy -o json").json
    assert imported["metadata"] == {"name": "deploy", "annotations": {"crossplane.io/external-name": "deploy"}}
    refusal = cli("import role.iam.aws.upbound.io arn:aws:iam::210987654321:role/deploy", code=1).error
    assert "the resource is in 210987654321" in refusal
