"""A target account's role is the reconciler's and the providers', without the stack's own plumbing."""

from checks.support.templates import template

STACK, TARGET = template(), template("infra/target-account.yaml")
OWN, PROVIDERS = (STACK["Resources"][name]["Properties"] for name in ("ReconcileRole", "ProviderRole"))
ROLE = TARGET["Resources"]["Role"]["Properties"]


def statements(role, name):
    policies = (policy["Fn::If"][1] if "Fn::If" in policy else policy for policy in role["Policies"])
    return next(policy["PolicyDocument"]["Statement"] for policy in policies if policy["PolicyName"] == name)


def test_it_has_the_policies_of_both():
    for source, name in ((OWN, "managed-kinds"), (PROVIDERS, "finding"), (PROVIDERS, "boundary")):
        assert statements(ROLE, name) == statements(source, name), f"copy {name} to infra/target-account.yaml"
    denials = [entry for entry in statements(OWN, "reconcile") if entry.get("Effect") != "Allow"]
    assert statements(ROLE, "not-itself") == denials


def test_it_is_guarded_as_the_reconcilers_is():
    for name in ("Path", "PermissionsBoundary", "Tags"):
        assert ROLE[name] == OWN[name]
    for name in ("HasBoundary", "ManagesNatGateways"):
        assert TARGET["Conditions"][name] == STACK["Conditions"][name]
