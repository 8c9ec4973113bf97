"""The Bicep builds cleanly, and agrees with the code and the stack that it serves."""

import json
import re
import shutil

import pytest

from checks.support.templates import template
from checks.support.tools import OFFLINE, ROOT, TOOLS, ToolFailed, run

INFRA = ROOT / "infra"


def build(file, folder, verb="build"):
    """Returns the ARM template. Bicep only warns of a misspelt property, so here a warning fails."""
    prefix = TOOLS / "bicep"
    settings = {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib/dotnet"), "DOTNET_ROLL_FORWARD": "Major"}
    output = folder / "built.json"
    command = (prefix / "bin/bicep", verb, "--no-restore", file, "--outfile", output)
    if warnings := run("sh", "-c", '"$@" 2>&1', "sh", *command, env=OFFLINE | settings | {"HOME": str(folder)}):
        raise ToolFailed(warnings)
    return json.loads(output.read_text())


def resources_in(arm):
    declared = arm["resources"]
    for resource in declared.values() if isinstance(declared, dict) else declared:
        if resource["type"] == "Microsoft.Resources/deployments":
            yield from resources_in(resource["properties"]["template"])
        elif not resource.get("existing"):
            yield resource


def of_type(arm, name):
    return [resource for resource in resources_in(arm) if resource["type"].endswith(f"/{name}")]


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return build(INFRA / "main.bicep", tmp_path_factory.mktemp("bicep"))


def test_the_build_covers_every_file(arm):
    def built_with(file):
        modules = re.findall(r"^module \w+ '(.+?)'", file.read_text(), re.MULTILINE)
        return {file}.union(*(built_with(file.parent / name) for name in modules))

    assert built_with(INFRA / "main.bicep") == set(INFRA.rglob("*.bicep"))


def test_a_misspelt_property_fails(tmp_path):
    module = shutil.copytree(INFRA, tmp_path / "infra") / "azure/function-app.bicep"
    module.write_text(module.read_text().replace("scaleAndConcurrency:", "scaleAndConcurency:"))
    with pytest.raises(ToolFailed, match=r"Warning BCP\d+: .*scaleAndConcurency"):
        build(tmp_path / "infra/main.bicep", tmp_path)


def test_the_app_has_the_queues_and_settings_that_its_code_names(arm):
    entry_points = (ROOT / "handlers/function_app.py").read_text()
    triggers = re.findall(r'queue_trigger\("\w+", "([\w-]+)", "(\w+)"', entry_points)
    queues = {re.findall(r"'([^']+)'", queue["name"])[-1] for queue in of_type(arm, "queues")}
    assert queues == {queue + suffix for queue, _ in triggers for suffix in ("", "-poison")}

    [app] = of_type(arm, "sites")
    settings = {setting["name"] for setting in app["properties"]["siteConfig"]["appSettings"]}
    code = "".join(file.read_text() for file in (ROOT / "handlers/sailplane/triggers").glob("azure_*.py"))
    read = [*re.findall(r"SAILPLANE_\w+", code), "SAILPLANE_CACHE_DIR"]
    connections = (f"{connection}__queueServiceUri" for _, connection in triggers)
    assert {name for name in settings if name.startswith("SAILPLANE_")} == {*read, *connections}


def test_it_outputs_every_parameter_that_the_stack_needs(arm):
    needed = {name for name in template()["Parameters"] if name.startswith("Azure")} - {"AzureOidcProviderArn"}
    assert set(re.findall(r"'(Azure\w+)=", arm["outputs"]["stackParameters"]["value"])) == needed


def test_no_key_is_stored_or_accepted(arm):
    assert not re.search(r"\blist\w*\(", json.dumps(arm))
    [storage], [insights] = of_type(arm, "storageAccounts"), of_type(arm, "components")
    assert storage["properties"]["allowSharedKeyAccess"] is False
    assert insights["properties"]["DisableLocalAuth"] is True


def test_the_role_sees_all_that_a_group_holds_and_grants_nothing(arm):
    [role] = of_type(arm, "roleDefinitions")
    [permissions] = role["properties"]["permissions"]
    assert [action for action in permissions["actions"] if "*" in action or "Authorization" in action] == ["*/read"]


def module(arm, name):
    return arm["resources"][name]["properties"]["template"]


def test_by_default_the_providers_have_no_identity_and_no_role(arm):
    defaults = {name: entry.get("defaultValue") for name, entry in arm["parameters"].items() if "provider" in name}
    assert defaults == {
        "providerRoles": [],
        "providerKinds": "[not(empty(parameters('providerRoles')))]",
        "providerRolesMayReachTheApp": False,
    }
    [identity] = of_type(module(arm, "app"), "userAssignedIdentities")
    assert identity["condition"] == "[parameters('providerKinds')]"
    access = module(arm, "reconcilerRole")["resources"]["providerAccess"]
    assert access["condition"] == "[not(empty(parameters('providerRoles')))]"


def test_roles_that_would_reach_the_app_are_refused(arm, tmp_path):
    """Bicep evaluates the template's own function, in a parameters file."""
    identity = "/subscriptions/own/resourceGroups/sailplane-system/providers/M/userAssignedIdentities/provider"
    cases = [
        ("own", ["shop", "sailplane-system-2"], ""),
        ("own", ["shop", None], "would reach the Function app"),
        ("OWN", ["Sailplane-System"], "would reach the Function app"),
        ("other", [None, "sailplane-system"], ""),
    ]
    calls = [
        (identity, subscription, [{"role": "r"} | ({"resourceGroup": name} if name else {}) for name in groups], allow)
        for subscription, groups, _ in cases
        for allow in (False, True)
    ]
    calls += [("", "own", [], False), ("", "own", [{"role": "r"}], True)]
    shutil.copytree(INFRA, tmp_path / "infra")
    (tmp_path / "echo.bicep").write_text("param refusals array\noutput refusals array = refusals\n")
    (tmp_path / "echo.bicepparam").write_text(
        "using 'echo.bicep'\nimport { refusalOf } from 'infra/azure/provider-access.bicep'\n"
        f"param refusals = map(any(json('{json.dumps(calls)}')), c => refusalOf(c[0], c[1], c[2], c[3]))\n"
    )
    refusals = build(tmp_path / "echo.bicepparam", tmp_path, "build-params")["parameters"]["refusals"]["value"]
    expected = [*(text for *_, cause in cases for text in (cause, "")), "", "needs the identity of the providers"]
    assert [text.partition(":")[0].removeprefix("providerRoles ") for text in refusals] == expected

    access = module(arm, "reconcilerRole")["resources"]["providerAccess"]["properties"]
    assert "refusalOf(" in access["parameters"]["refusal"]["value"]
    assert access["template"]["parameters"]["refusal"]["allowedValues"] == [""]
