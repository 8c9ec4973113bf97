"""A policy that moves between a Role's `inlinePolicy` and a RolePolicy is in force throughout."""

import pytest

from tests.providers.manifests import managed
from tests.providers.test_life_cycle import READING, TRUST, inline_policy
from tests.support.builders import ref


def role(*listed, name="web"):
    entries = [{"name": each, "policy": READING} for each in listed]
    return managed("Role.iam", name, assumeRolePolicy=TRUST, inlinePolicy=entries or None)


def policies(rig):
    return rig.aws("iam").list_role_policies(RoleName="web")["PolicyNames"]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("kept", [[], ["other"]])
def test_it_moves_out_of_the_list(rig, order, kept):
    rig.apply(role("read", "dropped", *kept))
    start = len(rig.cloud.writes())
    rig.apply(*order([role(*kept), inline_policy("web", "web")]))
    rig.assert_settled(2)
    assert sorted(policies(rig)) == [*kept, "read"]
    assert rig.cloud.writes()[start:] == ["iam:DeleteRolePolicy"]
    rig.assert_at_rest()

    rig.apply(role(*kept))
    assert policies(rig) == kept


def test_it_moves_into_the_list(rig):
    rig.apply(role(), inline_policy("web", "web"))
    start = len(rig.cloud.writes())
    rig.apply(role("read"))
    rig.assert_settled(1)
    assert (policies(rig), rig.cloud.writes()[start:]) == (["read"], [])

    rig.apply(role())
    assert policies(rig) == []


@pytest.mark.parametrize("owner", ["jobs", "misspelt"])
def test_a_policy_of_another_role_keeps_nothing_in_force(rig, owner):
    rig.apply(role("read"), role(name="jobs"))
    other = managed("RolePolicy.iam", "read", roleRef=ref(owner), policy=READING)
    rig.apply(role(), role(name="jobs"), other, seconds=30)
    assert policies(rig) == []
