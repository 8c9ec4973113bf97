"""A resource that was named in the wrong way is found, or the message says how to name it."""

import pytest

from tests.kinds.azure.apps import ENVIRONMENT, PATH, app
from tests.kinds.azure.groundwork import GROUP, WORKSPACES, by_hand, environment, group, workspace
from tests.support.builders import named_externally, with_spec
from tests.support.validation import errors_in

LOGS = f"{WORKSPACES}/logs"


@pytest.mark.parametrize(
    ("document", "advice"),
    [
        (named_externally(workspace(), LOGS), "must be logs alone"),
        (named_externally(environment(), ENVIRONMENT.lower()), "must be main alone"),
        (named_externally(app(), PATH), "must be web alone"),
        (named_externally(app(), ENVIRONMENT), "of the type Microsoft.App/managedEnvironments"),
        (named_externally(app(), f"{PATH}/revisions/web--one"), "of the type Microsoft.App/containerApps/revisions"),
        (named_externally(group(), LOGS), "not Microsoft.Resources/resourceGroups"),
        (named_externally(workspace(), "shop/logs"), "give the name alone"),
        (workspace(resourceGroupName=GROUP), "takes a name and not an id: give shop"),
        (app(resourceGroupName=GROUP), "takes a name and not an id: give shop"),
        (app(containerAppEnvironmentId=LOGS), "not Microsoft.App/managedEnvironments"),
    ],
)
def test_an_id_in_the_wrong_place_is_refused_with_advice(document, advice):
    [message] = errors_in(document).values()
    assert advice in message


@pytest.mark.parametrize("policies", [["Observe"], ["*"]])
def test_a_workspace_id_is_neither_called_absent_nor_created(estate, policies):
    by_hand(estate, GROUP)
    by_hand(estate, LOGS)
    customer = estate.cloud.arm(LOGS)["properties"]["customerId"]
    estate.apply(
        with_spec(named_externally(workspace(resourceGroupName="shop"), customer), managementPolicies=policies)
    )
    assert estate.message("Workspace/logs").endswith("its external name is logs")
    estate.apply()
    assert (estate.records(), estate.cloud_writes()) == ({}, [])


def test_an_id_has_the_manifests_spelling_of_its_names(estate):
    by_hand(estate, GROUP.replace("shop", "SHOP"))
    by_hand(estate, LOGS.lower())
    estate.apply(named_externally(workspace(resourceGroupName="shop"), "Logs"))
    shown = estate.at_provider("Workspace/logs")
    assert (shown["id"], shown["resourceGroupName"]) == (f"{WORKSPACES}/Logs", "shop")
