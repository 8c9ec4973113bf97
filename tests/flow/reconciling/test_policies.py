"""Management policies, pauses, external names and adoption."""

from itertools import combinations

from sailplane.kinds import CATALOG
from sailplane.manifests.loading import load_file
from tests.flow.reconciling.looking import SETTLED, cloud_role, history, standing, tags_of, vpcs
from tests.flow.reconciling.widgets import widget
from tests.support.builders import annotated, named_externally, role, trust_policy, vpc, with_spec
from tests.support.stack import _text

ACTIONS = {"o": "Observe", "c": "Create", "u": "Update", "d": "Delete", "l": "LateInitialize"}
ACCEPTED = ["o", "ol", "ou", "oul", "od", "oc", "ocu", "ocd", "ocl", "ocud", "ocul", "ocdl", "ocudl"]
OTHER_STACK = [{"Key": "sailplane:stack", "Value": "999999999999/eu-west-1/other"}]


def allowing(letters, document, **spec):
    return with_spec(document, managementPolicies=[ACTIONS[letter] for letter in letters], **spec)


def existing_role(estate, name, **fields):
    estate.aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust_policy("batch"), **fields)


def test_only_the_sets_that_crossplane_takes_are_accepted():
    every_set = ["".join(letters) for size in range(6) for letters in combinations(ACTIONS, size)]
    accepted = [s for s in every_set if not load_file(_text(allowing(s, vpc())).encode(), "a.yaml", CATALOG).errors]
    assert sorted(accepted) == sorted(["", *ACCEPTED])


def test_each_set_does_just_what_it_lists_to_an_existing_resource(estate, widgets):
    for letters in ACCEPTED:
        widgets.add(letters)
    # The list decides, whatever the deletion policy says.
    documents = {s: allowing(s, widget(s, size=2), deletionPolicy="Orphan" if "d" in s else "Delete") for s in ACCEPTED}
    estate.apply(*(named_externally(document, name) for name, document in documents.items()))
    for letters in ACCEPTED:
        up_to_date = "Matches" if "u" in letters else "Differs"
        assert standing(estate, f"Widget/{letters}") == ("Available", "ReconcileSuccess", up_to_date), letters
    assert estate.resource("Widget/ol")["spec"]["forProvider"] == {"size": 2}
    assert estate.at_provider("Widget/o") == {"id": "o-0"}

    estate.apply()
    assert estate.records() == {}
    for letters in ACCEPTED:
        assert widgets.writes_to(letters) == ["update"] * ("u" in letters) + ["delete"] * ("d" in letters), letters
    assert {event["name"] for event in estate.events("Orphaned")} == {s for s in ACCEPTED if "d" not in s}


def test_only_a_set_with_create_creates(estate, widgets):
    estate.apply(*(allowing(letters, widget(letters)) for letters in ACCEPTED))
    assert set(widgets.cloud_state) == {letters for letters in ACCEPTED if "c" in letters}
    assert "management policies forbid creating" in estate.message("Widget/ou")

    widgets.add("o")
    estate.sweep()
    assert standing(estate, "Widget/o") == SETTLED


def test_the_deletion_policy_decides_under_the_default_set(estate, widgets):
    estate.apply(widget("goes"), with_spec(widget("stays"), deletionPolicy="Orphan"))
    estate.apply()
    assert (list(widgets.cloud_state), estate.records()) == (["stays"], {})


def test_create_without_update_still_sets_what_the_create_call_cannot(estate):
    estate.apply(allowing("oc", vpc(enableDnsHostNames=True)))
    estate.assert_settled(1)
    estate.apply(allowing("oc", vpc(enableDnsHostNames=False)))
    assert estate.cloud_writes() == ["ec2:CreateVpc", "ec2:ModifyVpcAttribute"]
    assert standing(estate, "VPC/main") == ("Available", "ReconcileSuccess", "Differs")


def test_what_was_only_observed_is_never_reset(estate, widgets):
    widgets.add("a", Size=5)
    estate.apply(allowing("o", widget("a", size=5)))
    estate.apply(allowing("o", widget("a")))
    assert standing(estate, "Widget/a") == SETTLED
    estate.apply(allowing("o", widget("a", size=5)))
    estate.apply(widget("a"))
    assert (widgets["a"]["Size"], widgets.writes) == (5, [])


def test_a_pause_stops_reads_and_writes_until_it_ends(estate, widgets):
    def paused(document, value="true"):
        return annotated(document, {"crossplane.io/paused": value})

    estate.apply(widget("a"), paused(widget("b")), allowing("", widget("c")), paused(widget("d"), "false"))
    assert set(widgets.cloud_state) == {"a", "d"}

    widgets.reads.clear()
    estate.apply(paused(widget("a", size=2)), paused(widget("b")), allowing("", widget("c")), paused(widget("d")))
    estate.sweep()
    assert widgets.reads == []
    assert {estate.condition(label, "Synced")["reason"] for label in estate.records()} == {"ReconcilePaused"}
    # Nothing has been read for the new generation.
    assert estate.condition("Widget/a", "Ready")["observedGeneration"] == 1

    estate.apply(widget("a", size=2), widget("b"), widget("c"), widget("d"))
    estate.assert_settled(4)
    assert widgets["a"]["Size"] == 2


def test_external_names_name_import_and_cannot_change(estate):
    imported = estate.aws("ec2").create_vpc(CidrBlock="10.20.0.0/16")["Vpc"]["VpcId"]
    missing = named_externally(vpc("missing"), "vpc-00000000000000000")
    estate.apply(named_externally(role("a"), "Other_Name"), named_externally(vpc(), imported), missing)
    assert cloud_role(estate, "Other_Name")["Arn"] == estate.at_provider("Role/a")["arn"]
    assert (vpcs(estate), history(estate, "VPC/main")) == ([imported], ["Adopted", "Ready"])
    assert "/us-east-1; remove the crossplane.io/external-name" in estate.message("VPC/missing")

    calls = len(estate.log)
    estate.apply(role("a"), vpc(), vpc("missing"))
    assert "cannot change from Other_Name to a" in estate.message("Role/a")
    assert (estate.external_name("VPC/main"), standing(estate, "VPC/main")) == (imported, SETTLED)
    assert estate.cloud_writes(calls) == ["ec2:CreateVpc"]
    assert standing(estate, "VPC/missing") == SETTLED


def test_adoption_tags_a_resource_unless_it_is_another_stack_s_or_cannot_match(estate):
    existing_role(estate, "free", Description="kept", Tags=[{"Key": "theirs", "Value": "1"}])
    existing_role(estate, "taken", Tags=OTHER_STACK)
    existing_role(estate, "stranger", Path="/elsewhere/")
    estate.apply(role("free", maxSessionDuration=7200), role("taken", description="x"), role("stranger", path="/"))
    assert [estate.hold(f"Role/{name}") for name in ("free", "taken", "stranger")] == ["adoption", None, None]
    estate.approve("Role/free")

    free = cloud_role(estate, "free")
    assert (free["Description"], free["MaxSessionDuration"]) == ("kept", 7200)
    assert tags_of(free).keys() == {"theirs", "sailplane:stack", "sailplane:resource"}
    assert history(estate, "Role/free") == ["AdoptionHeld", "Adopted", "Ready", "Updated"]
    assert "belongs to the stack 999999999999/eu-west-1/other" in estate.message("Role/taken")
    assert "not adopted: spec.forProvider.path cannot change" in estate.message("Role/stranger")

    estate.apply(role("free"))
    assert cloud_role(estate, "taken")["Tags"] == OTHER_STACK
    assert tags_of(cloud_role(estate, "stranger")) == {}


def test_what_a_refused_create_asked_for_is_not_reset_on_adoption(estate):
    existing_role(estate, "old", Description="theirs")
    estate.fail("iam:CreateRole", "AccessDenied", 403)
    estate.apply(role("a", description="ours"))
    estate.apply(named_externally(role("a"), "old"))
    estate.assert_settled(1)
    assert cloud_role(estate, "old")["Description"] == "theirs"


def test_a_vpc_that_another_stack_takes_is_not_created_again(estate):
    estate.apply(vpc())
    ec2, [vpc_id] = estate.aws("ec2"), vpcs(estate)
    ec2.create_tags(Resources=[vpc_id], Tags=OTHER_STACK)
    estate.sweep()
    estate.sweep()
    assert vpcs(estate) == [vpc_id]
    assert "belongs to the stack" in estate.message("VPC/main")

    ec2.delete_tags(Resources=[vpc_id], Tags=OTHER_STACK)
    estate.sweep()
    assert estate.hold("VPC/main") == "adoption"
    estate.approve("VPC/main")
    estate.assert_settled(1)
    assert (vpcs(estate), len(estate.events("Adopted"))) == ([vpc_id], 1)
