import pytest

from tests.kinds.ec2.manifests import peer_group, ranges, rule
from tests.kinds.ec2.reading import group_id, live_group, live_rules, live_vpc
from tests.support.builders import ref, security_group, vpc

LABEL = "SecurityGroup/main"
ALL_IPV4, ALL_IPV6 = "-1 0.0.0.0/0", "-1 ::/0"
PREFIX_LIST = "pl-63a5400a"
DEFAULTS = {"ingress": [], "egress": [ALL_IPV4]}
FULL = "RulesPerSecurityGroupLimitExceeded"

both_directions = pytest.mark.parametrize("direction", ["ingress", "egress"])


def declare(estate, *others, **fields):
    """Returns the writes that it took."""
    start = len(estate.log)
    estate.apply(vpc(), security_group(**fields), *others)
    estate.assert_settled()
    return estate.cloud_writes(start)


def add_by_hand(estate, direction, port, name="main", **peer):
    peers = {"UserIdGroupPairs": [peer]} if peer else {"IpRanges": [{"CidrIp": "192.0.2.0/24"}]}
    authorize = getattr(estate.aws("ec2"), f"authorize_security_group_{direction}")
    permission = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port} | peers
    authorize(GroupId=group_id(estate, name), IpPermissions=[permission])


def naming(name, port=443):
    return [rule("tcp", port, **peer_group(groupIdRef=ref(name)))]


@both_directions
def test_every_kind_of_peer_reaches_ec2(estate, direction):
    peers = (
        ranges("10.1.0.0/16", description="four")
        | {"ipv6Ranges": [{"cidrIPv6": "2001:db8::/32", "description": "six"}]}
        | {"prefixListIds": [{"prefixListId": PREFIX_LIST, "description": "list"}]}
        | peer_group(groupIdRef=ref("web"), description="group")
    )
    declare(estate, security_group("web"), **{direction: [rule("udp", 53, 54, **peers)]})
    expected = ["10.1.0.0/16 four", "2001:db8::/32 six", f"{PREFIX_LIST} list", f"{group_id(estate, 'web')} group"]
    assert live_rules(estate, direction) == [f"udp 53-54 {peer}" for peer in expected]
    estate.assert_at_rest()


def test_a_peer_that_is_given_by_id_and_by_name_is_one_rule(estate):
    peers = [{"groupIdRef": ref("web"), "description": "by id"}, {"groupName": "web", "description": "by name"}]
    declare(estate, security_group("web"), ingress=[rule("tcp", 443, userIdGroupPairs=peers)])
    assert live_rules(estate, "ingress") == [f"tcp 443-443 {group_id(estate, 'web')} by id"]
    estate.assert_at_rest()
    declare(estate, security_group("web"))
    assert live_rules(estate, "ingress") == []


def test_a_peer_in_another_account_is_sent_with_its_whereabouts(estate):
    peer = {"groupId": "sg-0aa", "userId": "111122223333", "vpcId": "vpc-0bb", "vpcPeeringConnectionId": "pcx-0cc"}
    declare(estate, ingress=[rule("-1", **peer_group(**peer))])
    [call] = [call for call in estate.log if call.name == "ec2:AuthorizeSecurityGroupIngress"]
    sent = {name[0].upper() + name[1:]: value for name, value in peer.items()}
    assert call.params["IpPermissions"][0]["UserIdGroupPairs"] == [sent]
    assert estate.at_provider(LABEL)["ingressRules"][0]["referencedGroupInfo"]["userId"] == "111122223333"
    estate.assert_at_rest()


def test_a_peer_may_be_given_by_name(estate):
    by_name = [rule("tcp", 80, **peer_group(groupName="web"))]
    declare(estate, security_group("web"), ingress=by_name)
    assert live_rules(estate, "ingress") == [f"tcp 80-80 {group_id(estate, 'web')}"]
    estate.assert_at_rest()
    assert declare(estate, security_group("web"), ingress=naming("web", 80)) == []
    assert declare(estate, security_group("web"), ingress=by_name) == []
    declare(estate, security_group("web"))
    assert live_rules(estate, "ingress") == []


def test_rules_that_ec2_merges_and_respells_cause_no_write(estate):
    rules = [
        rule("6", 80, **ranges("10.1.2.3/16")),
        rule("TCP", 80, **ranges("10.2.0.0/16", "10.1.0.0/16")),
        rule("-1", 0, 65535, ipv6Ranges=[{"cidrIPv6": "2001:0DB8:0::/32"}]),
        rule("50", 0),
        rule("58"),
        rule("1", 8, -1),
    ]
    declare(estate, ingress=rules)
    assert live_rules(estate, "ingress") == [
        "-1 2001:db8::/32",
        "50 10.0.0.0/8",
        "icmp 8--1 10.0.0.0/8",
        "icmpv6 -1--1 10.0.0.0/8",
        "tcp 80-80 10.1.0.0/16",
        "tcp 80-80 10.2.0.0/16",
    ]
    estate.assert_at_rest()
    assert declare(estate, ingress=rules[:0:-1]) == []


@both_directions
def test_an_edit_adds_before_it_removes_and_spares_what_stays(estate, direction):
    declare(estate, **{direction: [rule("tcp", 22), rule("tcp", 80)]})
    before = {shown["fromPort"]: shown["id"] for shown in estate.at_provider(LABEL)[f"{direction}Rules"]}
    writes = declare(estate, **{direction: [rule("tcp", 22), rule("tcp", 80, 81)]})
    assert writes == [f"ec2:{verb}SecurityGroup{direction.title()}" for verb in ("Authorize", "Revoke")]
    assert live_rules(estate, direction) == ["tcp 22-22 10.0.0.0/8", "tcp 80-81 10.0.0.0/8"]
    assert before[22] in [shown["id"] for shown in estate.at_provider(LABEL)[f"{direction}Rules"]]


@both_directions
def test_a_description_changes_and_goes_in_place(estate, direction):
    declare(estate, **{direction: [rule("tcp", 22, **ranges("10.0.0.0/8", description="old"))]})
    for details, expected in (({"description": "new"}, "tcp 22-22 10.0.0.0/8 new"), ({}, "tcp 22-22 10.0.0.0/8")):
        writes = declare(estate, **{direction: [rule("tcp", 22, **ranges("10.0.0.0/8", **details))]})
        assert writes == [f"ec2:UpdateSecurityGroupRuleDescriptions{direction.title()}"]
        assert live_rules(estate, direction) == [expected]


def test_a_full_group_makes_room_first(estate):
    declare(estate, ingress=[rule("tcp", 22)])
    estate.fail("ec2:AuthorizeSecurityGroupIngress", FULL, 400)
    declare(estate, ingress=[rule("tcp", 23)])
    assert live_rules(estate, "ingress") == ["tcp 23-23 10.0.0.0/8"]


def test_rules_that_may_never_fit_cost_none_of_the_old(estate):
    declare(estate, ingress=[rule("tcp", 22)])
    estate.fail("ec2:AuthorizeSecurityGroupIngress", FULL, 400, times=99)
    estate.apply(vpc(), security_group(ingress=[rule("tcp", 23), rule("tcp", 24)]))
    assert FULL in estate.message(LABEL)
    assert live_rules(estate, "ingress") == ["tcp 22-22 10.0.0.0/8"]


@both_directions
def test_a_declared_list_is_the_whole_list(estate, direction):
    declare(estate, **{direction: []})
    assert live_rules(estate, direction) == []
    add_by_hand(estate, direction, 22)
    estate.sweep()
    assert live_rules(estate, direction) == []
    assert estate.events("DriftRepaired", LABEL)[0]["changes"][0]["path"] == f"spec.forProvider.{direction}"


@both_directions
def test_rules_that_were_never_declared_are_left_alone(estate, direction):
    declare(estate)
    add_by_hand(estate, direction, 22)
    estate.assert_at_rest()
    assert live_rules(estate, direction) == [*DEFAULTS[direction], "tcp 22-22 192.0.2.0/24"]


@both_directions
def test_dropping_a_list_removes_our_rules_and_restores_the_default(estate, direction):
    declare(estate, **{direction: [rule("tcp", 80)]})
    add_by_hand(estate, direction, 22)
    declare(estate)
    assert live_rules(estate, direction) == [*DEFAULTS[direction], "tcp 22-22 192.0.2.0/24"]
    estate.assert_at_rest()


@pytest.mark.parametrize("has_ipv6", [False, True])
@pytest.mark.parametrize("egress", [rule("tcp", 80), rule("-1", ipv6Ranges=[{"cidrIPv6": "::/0"}])])
def test_the_default_egress_covers_ipv6_where_the_vpc_has_it(estate, has_ipv6, egress):
    estate.apply(vpc(amazonProvidedIpv6CidrBlock=has_ipv6), security_group(egress=[egress]))
    estate.apply(vpc(amazonProvidedIpv6CidrBlock=has_ipv6), security_group())
    estate.assert_settled()
    assert live_rules(estate, "egress") == ([ALL_IPV4, ALL_IPV6] if has_ipv6 else [ALL_IPV4])


@both_directions
def test_an_ignored_direction_keeps_its_rules(estate, direction):
    declare(estate, **{direction: [rule("tcp", 80)]})
    assert declare(estate, **{direction: [rule("tcp", 81)], f"ignore{direction.title()}": True}) == []
    add_by_hand(estate, direction, 22)
    estate.assert_at_rest()
    assert live_rules(estate, direction) == ["tcp 22-22 192.0.2.0/24", "tcp 80-80 10.0.0.0/8"]


def test_rules_are_resumed_after_a_failure_without_a_second_group(estate):
    estate.fail("ec2:AuthorizeSecurityGroupIngress", "InvalidGroup.NotFound", 400, times=2)
    estate.fail("ec2:RevokeSecurityGroupEgress", after=True)
    declare(estate, ingress=[rule("tcp", 80)], egress=[rule("tcp", 443)])
    assert estate.calls()["ec2:CreateSecurityGroup"] == 1
    assert live_rules(estate, "ingress") + live_rules(estate, "egress") == [
        "tcp 80-80 10.0.0.0/8",
        "tcp 443-443 10.0.0.0/8",
    ]


def test_a_peer_whose_optional_reference_finds_nothing_is_left_out(estate):
    peers = ranges("10.0.0.0/8") | peer_group(groupIdRef=ref("absent", resolution="Optional"), description="later")
    declare(estate, ingress=[rule("tcp", 80, **peers)])
    assert live_rules(estate, "ingress") == ["tcp 80-80 10.0.0.0/8"]


def test_a_group_may_name_itself(estate):
    declare(estate, ingress=naming("main"))
    assert live_rules(estate, "ingress") == [f"tcp 443-443 {group_id(estate)}"]
    estate.apply()
    assert estate.records() == {}


def test_groups_that_name_each_other_come_and_go(estate):
    declare(estate, security_group("web", egress=naming("main")), ingress=naming("web"))
    assert live_rules(estate, "ingress") == [f"tcp 443-443 {group_id(estate, 'web')}"]
    assert live_rules(estate, "egress", "web") == [f"tcp 443-443 {group_id(estate)}"]
    estate.apply()
    assert estate.records() == {}
    assert estate.events("Failed") == []


def test_a_blocked_deletion_names_the_other_group_and_can_be_cancelled(estate):
    declare(estate, security_group("web"))
    web = group_id(estate, "web")
    add_by_hand(estate, "ingress", 22, GroupId=web)
    add_by_hand(estate, "egress", 22, "web", GroupId=group_id(estate))
    theirs = live_rules(estate, "egress", "web")

    estate.apply(vpc(), security_group("web"), seconds=30)
    assert f"still named in the rules of {web}" in estate.message(LABEL, "Ready")
    assert live_rules(estate, "egress", "web") == theirs

    declare(estate, security_group("web"))
    assert live_rules(estate, "ingress") == [f"tcp 22-22 {web}"]


def test_a_group_is_adopted_by_name_only_within_its_vpc(estate):
    estate.apply(vpc(), vpc("other"))
    ec2 = estate.aws("ec2")
    theirs = ec2.create_security_group(VpcId=live_vpc(estate)["VpcId"], GroupName="MAIN", Description="for tests")
    estate.apply(vpc(), security_group(), vpc("other"), security_group("twin", groupName="main", vpcIdRef=ref("other")))
    estate.approve(LABEL)
    estate.assert_settled()
    assert group_id(estate) == theirs["GroupId"] != group_id(estate, "twin")
    assert "Adopted" in estate.reasons(LABEL)
    assert "Created" in estate.reasons("SecurityGroup/twin")


def test_a_group_without_a_vpc_goes_into_the_default_one(estate):
    estate.apply(security_group(vpcIdRef=None))
    estate.assert_settled()
    assert estate.aws("ec2").describe_vpcs(VpcIds=[live_group(estate)["VpcId"]])["Vpcs"][0]["IsDefault"]


def test_a_name_alone_adopts_nothing(estate):
    estate.aws("ec2").create_security_group(GroupName="main", Description="for tests")
    estate.apply(security_group(vpcIdRef=None), seconds=30)
    assert "to adopt it, declare vpcId" in estate.message(LABEL)
    assert set(estate.cloud_writes()) == {"ec2:CreateSecurityGroup"}


def test_the_default_group_can_be_managed_but_not_deleted(estate):
    estate.apply(vpc())
    filters = [{"Name": "vpc-id", "Values": [live_vpc(estate)["VpcId"]]}]
    [default] = estate.aws("ec2").describe_security_groups(Filters=filters)["SecurityGroups"]
    estate.apply(vpc(), security_group(groupName="default", description=default["Description"], ingress=[]))
    estate.approve(LABEL)
    estate.assert_settled()
    assert (group_id(estate), live_rules(estate, "ingress")) == (default["GroupId"], [])
    estate.apply(vpc())
    assert LABEL not in estate.records()
    assert "can only be deleted with vpc-" in estate.events("Orphaned", LABEL)[0]["message"]
