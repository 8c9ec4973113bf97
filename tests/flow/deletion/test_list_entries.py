"""A resource whose manifest gives way to an entry in another's list is handed over, and never lapses."""

import pytest

from tests.flow.deletion.test_contenders import paused, removals
from tests.kinds.ec2 import upbound as ec2
from tests.kinds.iam.manifests import READ_ONLY
from tests.kinds.iam.reading import attached
from tests.kinds.iam.upbound import ATTACHMENT, attachment, policy, role
from tests.support.builders import annotated, named_externally, ref, security_group, vpc, with_spec

GRANT = attachment(policyArnRef=None, policyArn=READ_ONLY)
LISTING = role(managedPolicyArns=[READ_ONLY])


@pytest.mark.parametrize(
    "heir",
    [
        LISTING,
        named_externally(role("next", managedPolicyArns=[READ_ONLY]), "worker"),
    ],
    ids=["edited", "renamed"],
)
def test_a_role_that_lists_a_policy_takes_its_attachment_over(estate, heir):
    estate.apply(role(), GRANT)
    estate.apply(heir)
    assert (attached(estate), removals(estate)) == ([READ_ONLY], [])
    assert len(estate.records()) == 1
    assert "lists it" in estate.events("Orphaned", ATTACHMENT)[0]["message"]


def test_an_attachment_stays_until_a_paused_role_has_taken_it_over(estate):
    estate.apply(role(), GRANT)
    estate.apply(paused(LISTING))
    assert "declared by Role/apps/worker" in estate.message(ATTACHMENT, "Ready")
    estate.apply(LISTING)
    estate.assert_settled(1)
    assert (attached(estate), removals(estate)) == ([READ_ONLY], [])


def test_what_a_role_took_over_goes_with_its_list(estate):
    estate.apply(role(), GRANT)
    estate.apply(LISTING)
    estate.apply(role())
    assert attached(estate) == []


@pytest.mark.parametrize(
    "left",
    [
        [with_spec(role(), initProvider={"managedPolicyArns": [READ_ONLY]})],
        [role(), role("other", managedPolicyArns=[READ_ONLY])],
    ],
    ids=["initProvider", "another role"],
)
def test_no_other_list_keeps_an_attachment(estate, left):
    estate.apply(role(), GRANT)
    estate.apply(*left)
    assert attached(estate) == []
    assert estate.events("Deleted", ATTACHMENT)


def test_a_role_and_an_attachment_that_it_lists_go_together(estate):
    estate.apply(LISTING, GRANT)
    estate.apply()
    assert estate.records() == {}
    assert estate.events("Deleted", ATTACHMENT)


@pytest.mark.parametrize(("mended", "kept"), [([ref("reader")], 1), (None, 0)], ids=["listed", "dropped"])
def test_a_list_that_waits_for_a_reference_holds_the_deletion(estate, mended, kept):
    estate.apply(role(), policy(), attachment())
    estate.apply(role(managedPolicyArnsRefs=[ref("misspelt")]), policy())
    assert "may be declared by Role/apps/worker" in estate.message(ATTACHMENT, "Ready")
    assert removals(estate) == []

    estate.apply(role(managedPolicyArnsRefs=mended), policy())
    estate.assert_settled(2)
    assert (len(attached(estate)), len(removals(estate))) == (kept, 1 - kept)


def test_a_group_that_lists_a_peer_takes_it_over_and_revokes_the_rule_s_others(estate):
    estate.apply(vpc(), security_group())
    group_id = estate.external_name("SecurityGroup/main")
    rule = ec2.rule(securityGroupIdRef=None, securityGroupId=group_id, cidrBlocks=["10.1.0.0/16", "10.2.0.0/16"])
    estate.apply(vpc(), security_group(), rule)

    def inbound():
        reply = estate.aws("ec2").describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [group_id]}])
        return {r["CidrIpv4"]: r["SecurityGroupRuleId"] for r in reply["SecurityGroupRules"] if not r["IsEgress"]}

    before = inbound()
    https = {"ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "ipRanges": [{"cidrIp": "10.1.0.0/16"}]}
    estate.apply(vpc(), security_group(ingress=[https]))
    estate.assert_settled(2)
    assert inbound() == {"10.1.0.0/16": before["10.1.0.0/16"]}


@pytest.mark.parametrize(
    "guarded", [paused(LISTING), annotated(LISTING, {"sailplane/protect": "true"})], ids=["paused", "protected"]
)
def test_an_attachment_stays_while_a_withdrawn_role_that_lists_it_is_guarded(estate, guarded):
    estate.apply(LISTING, GRANT)
    estate.apply(guarded, GRANT)
    estate.apply()
    assert attached(estate) == [READ_ONLY]
    estate.apply(LISTING)
    estate.apply()
    assert estate.records() == {}
