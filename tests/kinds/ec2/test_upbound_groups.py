import pytest

from tests.kinds.ec2.reading import group_id, live_group, live_rules, own_vpcs
from tests.kinds.ec2.upbound import GROUP, add_by_hand, group, rule, vpc
from tests.support.builders import launch_template, named_externally, ref

MAIN, ALL_IPV4 = "apps/main", "-1 0.0.0.0/0"


def test_a_new_group_loses_the_default_egress_once_and_then_leaves_rules_alone(estate):
    network = vpc(assignGeneratedIpv6CidrBlock=True)
    estate.apply(network, group(tags={"team": "a"}))
    estate.assert_settled(2)
    live = live_group(estate, MAIN)
    assert (live["GroupName"][:5], live["Description"]) == ("main-", "Managed by Sailplane")
    assert live["IpPermissionsEgress"] == []
    assert "Updated" not in estate.reasons(GROUP)

    own, ec2 = live["GroupId"], estate.aws("ec2")
    ec2.authorize_security_group_egress(
        GroupId=own, IpPermissions=[{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]
    )
    add_by_hand(estate, own, "192.0.2.0/24")
    add_by_hand(estate, own, own)
    ec2.create_tags(Resources=[own], Tags=[{"Key": "team", "Value": "b"}])
    estate.sweep()
    status = estate.at_provider(GROUP)
    assert (status["id"], status["arn"], status["tags"]["team"]) == (own, live["SecurityGroupArn"], "a")
    plain = {"description": "", "self": False}
    assert status["egress"] == [plain | {"protocol": "-1", "fromPort": 0, "toPort": 0, "cidrBlocks": ["0.0.0.0/0"]}]
    assert status["ingress"] == [
        plain | {"protocol": "tcp", "fromPort": 443, "toPort": 443, "cidrBlocks": ["192.0.2.0/24"], "self": True}
    ]

    estate.apply(network, group())
    assert "team" not in estate.at_provider(GROUP)["tagsAll"]
    assert live_rules(estate, "egress", MAIN) == [ALL_IPV4]
    estate.assert_at_rest()


@pytest.mark.parametrize("operation", ["ec2:CreateSecurityGroup", "ec2:RevokeSecurityGroupEgress"])
def test_a_lost_reply_leaves_neither_the_default_egress_nor_a_declared_one_missing(estate, operation):
    estate.fail(operation, after=True)
    outbound = rule(type="egress", protocol="-1", cidrBlocks=["0.0.0.0/0"], securityGroupIdRef=ref("open"))
    estate.apply(vpc(), group())
    estate.fail(operation, after=True)
    estate.apply(vpc(), group(), group("open"), outbound)
    estate.assert_settled(4)
    assert (live_rules(estate, "egress", MAIN), live_rules(estate, "egress", "apps/open")) == ([], [ALL_IPV4])
    assert estate.events("Adopted") == []


@pytest.mark.parametrize("how", ["by id", "by name", "after a refused create"])
def test_an_adopted_group_keeps_its_egress(estate, how):
    estate.apply(vpc())
    declared = group(name="Web", description="theirs")
    if how == "after a refused create":
        estate.fail("ec2:CreateSecurityGroup", "UnauthorizedOperation", 403)
        estate.apply(vpc(), declared)
    reply = estate.aws("ec2").create_security_group(
        VpcId=estate.external_name("VPC/apps/main"), GroupName="web", Description="theirs"
    )
    estate.apply(vpc(), named_externally(declared, reply["GroupId"]) if how == "by id" else declared)
    estate.sweep()
    if how != "by id":
        estate.approve("SecurityGroup/apps/main")
    estate.assert_settled(2)
    assert (group_id(estate, MAIN), live_rules(estate, "egress", MAIN)) == (reply["GroupId"], [ALL_IPV4])
    estate.assert_at_rest()


def test_a_template_takes_a_groups_name(estate):
    estate.apply(group("sg-web", vpcIdRef=None), launch_template(securityGroupNameRefs=[ref("sg-web")]))
    estate.assert_settled(2)
    names = estate.at_provider("LaunchTemplate/apps/web")["securityGroupNames"]
    assert names == [live_group(estate, "apps/sg-web")["GroupName"]]


def test_only_revoke_rules_on_delete_removes_strangers_rules_and_only_those_in_the_way(estate):
    estate.apply(vpc(), group(), group("other"))
    own, other = group_id(estate, MAIN), group_id(estate, "apps/other")
    for holder, peer in ((own, other), (other, own), (other, "192.0.2.0/24")):
        add_by_hand(estate, holder, peer)
    start = len(estate.log)
    estate.apply(vpc(), group("other"), seconds=30)
    assert f"still named in the rules of {other}" in estate.message(GROUP, "Ready")
    assert estate.cloud_writes(start) == []

    estate.apply(vpc(), group(revokeRulesOnDelete=True), group("other"))
    assert estate.at_provider(GROUP)["revokeRulesOnDelete"]
    [foreign] = add_by_hand(estate, other, own, port=22, tags={"sailplane:stack": "theirs"})
    estate.apply(vpc(), group("other"), seconds=30)
    assert "of the stack theirs" in estate.message(GROUP, "Ready")
    assert len(live_rules(estate, "ingress", "apps/other")) == 3

    estate.aws("ec2").revoke_security_group_ingress(GroupId=other, SecurityGroupRuleIds=[foreign])
    estate.run()
    assert GROUP not in estate.records()
    assert live_rules(estate, "ingress", "apps/other") == ["tcp 443-443 192.0.2.0/24"]


def test_groups_whose_rules_name_each_other_come_and_go(estate):
    rules = [
        rule(one, securityGroupIdRef=ref(one), sourceSecurityGroupIdRef=ref(other), cidrBlocks=None)
        for one, other in (("a", "b"), ("b", "a"))
    ]
    estate.apply(vpc(), group("a"), group("b"), *rules)
    estate.assert_settled(5)
    assert live_rules(estate, "ingress", "apps/a") == [f"tcp 443-443 {group_id(estate, 'apps/b')}"]

    start = len(estate.log)
    estate.apply()
    revoke, delete = "ec2:RevokeSecurityGroupIngress", "ec2:DeleteSecurityGroup"
    assert estate.cloud_writes(start) == [revoke, revoke, delete, delete, "ec2:DeleteVpc"]
    assert (own_vpcs(estate), estate.records()) == ([], {})
