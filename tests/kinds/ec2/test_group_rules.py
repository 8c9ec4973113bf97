import pytest

from tests.kinds.ec2.reading import group_id, live_rules
from tests.kinds.ec2.upbound import GROUP, VPC, add_by_hand, group, rule, vpc
from tests.support.builders import fields, named_externally, ref, with_spec
from tests.support.validation import errors_in

MAIN, RULE = "apps/main", "SecurityGroupRule/apps/https"
ONE, TWO, THREE = "10.1.0.0/16", "10.2.0.0/16", "10.3.0.0/16"
PREFIX_LIST = "pl-63a5400a"
AUTHORIZE, REVOKE = "ec2:AuthorizeSecurityGroupIngress", "ec2:RevokeSecurityGroupIngress"


def declare(estate, *rules, seconds=600):
    """Declares them beside a group in the default VPC, and returns the writes that it took."""
    start = len(estate.log)
    estate.apply(group(vpcIdRef=None), *rules, seconds=seconds)
    return estate.cloud_writes(start)


def allowed(estate, direction="ingress"):
    """Each rule's peer and any description."""
    return [entry.removeprefix("tcp 443-443 ") for entry in live_rules(estate, direction, MAIN)]


@pytest.fixture
def own(estate):
    declare(estate)
    return group_id(estate, MAIN)


@pytest.mark.parametrize("direction", ["ingress", "egress"])
def test_every_kind_of_peer_arrives_is_reworded_in_place_and_is_dropped(estate, direction):
    others = vpc(assignGeneratedIpv6CidrBlock=True), group(), group("web")
    peers = {
        "cidrBlocks": None,
        "cidrBlocksRefs": [ref("main")],
        "ipv6CidrBlocksRefs": [ref("main")],
        "prefixListIds": [PREFIX_LIST],
        "sourceSecurityGroupIdRef": ref("web"),
        "self": True,
    }
    estate.apply(*others, rule(type=direction, description="first", **peers))
    own, web, ipv6 = group_id(estate, MAIN), group_id(estate, "apps/web"), estate.at_provider(VPC)["ipv6CidrBlock"]
    everyone = sorted(["10.20.0.0/16", ipv6, PREFIX_LIST, own, web])
    assert allowed(estate, direction) == [f"{peer} first" for peer in everyone]
    assert estate.at_provider(RULE) == {
        "id": estate.external_name(RULE),
        "region": "us-east-1",
        "securityGroupId": own,
        "type": direction,
        "protocol": "tcp",
        "fromPort": 443,
        "toPort": 443,
        "description": "first",
        "cidrBlocks": ["10.20.0.0/16"],
        "ipv6CidrBlocks": [ipv6],
        "prefixListIds": [PREFIX_LIST],
        "sourceSecurityGroupId": web,
        "self": True,
    }
    estate.assert_at_rest()

    for description, suffix in (("second", " second"), (None, "")):
        start = len(estate.log)
        estate.apply(*others, rule(type=direction, description=description, **peers))
        assert estate.cloud_writes(start) == [f"ec2:UpdateSecurityGroupRuleDescriptions{direction.title()}"]
        assert allowed(estate, direction) == [peer + suffix for peer in everyone]

    estate.apply(*others, rule(type=direction))
    estate.assert_settled(4)
    assert allowed(estate, direction) == [ONE]
    assert estate.at_provider(RULE)["securityGroupRuleId"].startswith("sgr-")


def test_other_spellings_of_the_same_traffic_rest(estate, own):
    declare(
        estate,
        rule("all", protocol="all", fromPort=0, toPort=65535, cidrBlocks=["10.1.2.3/16", ONE]),
        rule("number", protocol="6", cidrBlocks=None, ipv6CidrBlocks=["2001:0DB8::/32"]),
        rule("ping", protocol="icmp", fromPort=8, toPort=-1),
        rule("itself", cidrBlocks=None, sourceSecurityGroupIdRef=ref("main")),
        rule("both", fromPort=1, cidrBlocks=[], sourceSecurityGroupId=own, self=True),
        rule("afar", cidrBlocks=None, sourceSecurityGroupId="111122223333/sg-0aa"),
    )
    estate.assert_settled(7)
    assert len(allowed(estate)) == 6
    assert not estate.events("Updated")
    estate.assert_at_rest()
    start = len(estate.log)
    estate.sweep()
    assert estate.cloud_calls(start).count("ec2:DescribeSecurityGroupRules") == 2


def test_drift_is_repaired_and_strangers_rules_outlast_the_manifest(estate, own):
    declare(estate, rule(cidrBlocks=[ONE, TWO], description="web"))
    ec2, traffic = estate.aws("ec2"), {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443}
    one, two = ([traffic | {"IpRanges": [{"CidrIp": block}]}] for block in (ONE, TWO))
    add_by_hand(estate, own, THREE)
    ec2.revoke_security_group_ingress(GroupId=own, IpPermissions=one)
    ec2.update_security_group_rule_descriptions_ingress(GroupId=own, IpPermissions=two)
    estate.sweep()
    assert allowed(estate) == [f"{ONE} web", f"{TWO} web", THREE]

    ec2.revoke_security_group_ingress(GroupId=own, IpPermissions=one + two)
    estate.sweep()
    assert allowed(estate) == [f"{ONE} web", f"{TWO} web", THREE]
    assert len(estate.events("DriftRepaired", RULE)) == 2
    declare(estate)
    assert allowed(estate) == [THREE]


def test_lost_replies_leave_no_rule_behind(estate, own):
    for blocks in ([ONE, TWO], [TWO, THREE], []):
        estate.fail(AUTHORIZE if blocks else REVOKE, after=True)
        declare(estate, *([rule(cidrBlocks=blocks)] if blocks else []))
        estate.assert_settled()
        assert allowed(estate) == blocks
    assert (estate.reasons(RULE).count("Created"), estate.events("Adopted")) == (1, [])


def test_a_create_without_an_answer_lays_no_claim_to_what_another_manifest_then_makes(estate, own):
    estate.fail(AUTHORIZE)
    declare(estate, rule(), seconds=5)
    declare(estate, rule(), rule("second"), seconds=30)
    assert declare(estate, rule("second")) == []
    estate.assert_settled(2)
    assert allowed(estate) == [ONE]


def test_the_traffic_and_the_group_are_fixed_but_a_recreated_group_is_followed(estate, own):
    other = group("other", vpcIdRef=None)
    declare(estate, other, rule())
    edits = {"type": "egress", "protocol": "udp", "fromPort": 1, "toPort": 444, "securityGroupIdRef": ref("other")}
    for name, value in edits.items():
        assert declare(estate, other, rule(**{name: value})) == []
        assert f"spec.forProvider.{name.removesuffix('Ref')} cannot change" in estate.message(RULE)

    declare(estate, other, rule())
    estate.advance(600)
    estate.aws("ec2").delete_security_group(GroupId=own)
    estate.sweep()
    estate.run()
    estate.assert_settled(3)
    assert (group_id(estate, MAIN) != own, allowed(estate)) == (True, [ONE])


@pytest.mark.parametrize("name", ["sgrule-123456", None])
def test_existing_rules_are_adopted_by_an_exported_name_or_when_just_as_declared(estate, own, name):
    add_by_hand(estate, own, ONE, TWO, description="web")
    declared = rule(cidrBlocks=[TWO, ONE], description="web")
    writes, start = declare(estate, named_externally(declared, name) if name else declared), len(estate.log)
    if not name:
        assert writes == []
        estate.approve(RULE)
    assert writes + estate.cloud_writes(start) == ["ec2:CreateTags"]
    estate.assert_settled(2)
    assert "Adopted" in estate.reasons(RULE)
    assert name in (None, estate.external_name(RULE))
    declare(estate)
    assert allowed(estate) == []


def test_an_exported_rule_that_is_gone_is_made_under_its_name(estate, own):
    declare(estate, named_externally(rule(), "sgrule-123456"))
    estate.assert_settled(2)
    assert (allowed(estate), estate.at_provider(RULE)["id"]) == ([ONE], "sgrule-123456")


def test_a_strangers_rule_is_neither_taken_nor_revoked(estate, own):
    [theirs] = add_by_hand(estate, own, TWO, description="office")
    for overlapping in (rule(cidrBlocks=[TWO]), rule(cidrBlocks=[ONE, TWO], description="office")):
        assert declare(estate, overlapping) == []
        assert f"the rule {theirs} already allows {TWO}, and someone else made it" in estate.message(RULE)

    declare(estate, rule())
    assert declare(estate, rule(cidrBlocks=[ONE, TWO])) == []
    assert theirs in estate.message(RULE)
    declare(estate)
    assert (allowed(estate), list(estate.records())) == ([f"{TWO} office"], [GROUP])


def test_another_stacks_rule_is_left(estate, own):
    add_by_hand(estate, own, ONE, tags={"sailplane:stack": "theirs", "sailplane:name": "sgrule-1"})
    for declared in (rule(), named_externally(rule(), "sgrule-1"), named_externally(rule(), "sgrule-2")):
        assert declare(estate, declared, seconds=30) == []
        assert "the stack theirs" in estate.message(RULE)
    assert declare(estate) == []


def test_two_manifests_never_share_a_rule_and_can_swap_peers(estate, own):
    first, second = rule(cidrBlocks=[ONE, TWO]), "SecurityGroupRule/apps/second"
    declare(estate, first)
    overlapping = rule("second", cidrBlocks=[TWO, THREE])
    for declared in (overlapping, named_externally(overlapping, "sgrule-2")):
        assert declare(estate, first, declared, seconds=30) == []
        assert "apps/https" in estate.message(second) + estate.message(second, "Ready")
        assert declare(estate, first) == []

    declare(estate, rule(), overlapping)
    estate.assert_settled(3)
    declare(estate, rule(cidrBlocks=[TWO]), rule("second", cidrBlocks=[ONE, THREE]))
    estate.assert_settled(3)
    declare(estate, rule(cidrBlocks=[TWO]))
    assert allowed(estate) == [TWO]


def test_two_manifests_that_arrive_together_make_one_rule(estate, own):
    declare(estate, rule(), rule("second"), seconds=60)
    [loser] = [n for n in ("https", "second") if "Created" not in estate.reasons(f"SecurityGroupRule/apps/{n}")]
    assert declare(estate, rule(loser)) == ["ec2:CreateTags"]
    estate.assert_settled(2)
    assert allowed(estate) == [ONE]


def test_a_renamed_manifest_inherits_the_rules_and_an_orphan_is_kept(estate, own):
    declare(estate, rule(cidrBlocks=[ONE, TWO]))
    renamed = rule("renamed", cidrBlocks=[TWO, THREE])
    assert declare(estate, renamed) == ["ec2:CreateTags", AUTHORIZE, REVOKE]
    estate.assert_settled(2)
    assert allowed(estate) == [TWO, THREE]

    declare(estate, with_spec(renamed, managementPolicies=["Observe", "Create", "Update"]))
    declare(estate)
    declare(estate, rule(cidrBlocks=[TWO]))
    estate.approve("SecurityGroupRule/apps/https")
    estate.assert_settled(2)
    declare(estate)
    assert allowed(estate) == [THREE]


def test_initial_peers_stay_when_others_change(estate, own):
    for blocks in ([ONE], [TWO]):
        declared = rule(cidrBlocks=blocks)
        initial = {name: fields(declared).pop(name) for name in ("type", "securityGroupIdRef")}
        declare(estate, with_spec(declared, initProvider=initial | {"prefixListIds": [PREFIX_LIST]}))
        estate.assert_settled(2)
        assert allowed(estate) == [*blocks, PREFIX_LIST]
    declare(estate)
    assert allowed(estate) == []


@pytest.mark.parametrize(
    ("document", "field", "message"),
    [
        (rule(cidrBlocks=[], self=False), "", "allows nobody"),
        (rule(securityGroupIdRef=None), "securityGroupId", "is required"),
        (rule(securityGroupId="web"), "securityGroupId", "sg-"),
        (rule(sourceSecurityGroupId="web"), "sourceSecurityGroupId", "sg-"),
        (rule(protocol="http"), "protocol", "must be tcp"),
        (rule(toPort=80), "toPort", "less than fromPort"),
        (rule(cidrBlocks=[ONE, "::/0"]), "cidrBlocks[1]", "IPv4 range"),
        (rule(prefixListIds=["s3"]), "prefixListIds[0]", "pl-"),
        (rule(description="café"), "description", "ASCII"),
        (group(name="sg-web"), "name", "cannot start with sg-"),
    ],
)
def test_what_ec2_would_refuse_is_rejected(document, field, message):
    errors = errors_in(document)
    assert list(errors) == [field]
    assert message in errors[field]
