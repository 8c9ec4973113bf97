import yaml

from tests.kinds.azure.groundwork import ENVIRONMENTS, GROUP, WORKSPACES, by_hand

KIND = "workspace.operationalinsights.azure.upbound.io"
LOGS = f"{WORKSPACES}/logs"


def test_a_workspace_is_found_by_ids_or_the_message_says_what_is_wrong(cli, estate, monkeypatch):
    for name, value in estate.env.items():
        monkeypatch.setenv(name, value)
    by_hand(estate, GROUP)
    by_hand(estate, LOGS)
    for arguments in (LOGS, f"logs --resource-group {GROUP}"):
        manifest = yaml.safe_load(cli(f"import {KIND} {arguments}").out)
        assert manifest["spec"]["forProvider"] == {"location": "northeurope", "resourceGroupName": "shop"}

    customer = estate.cloud.arm(LOGS)["properties"]["customerId"]
    assert "its external name is logs" in cli(f"import {KIND} {customer} --resource-group shop", code=1).error
    assert "Microsoft.App/managedEnvironments" in cli(f"import {KIND} {ENVIRONMENTS}/logs", code=1).error
