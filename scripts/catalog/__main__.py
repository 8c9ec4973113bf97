"""Derives a cloud's catalog from a checkout of its upjet provider and the Terraform provider's schemas.

    .venv/bin/python scripts/catalog aws|azure PATH/TO/provider-upjet-CLOUD

It keeps facts alone: names, types, references and identifiers. docs/adding-a-kind.md names the commits to check out.
"""

import json
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from external_names import read_identifiers
from fields import block_of, older_fields, wraps
from schemas import Interned, Schemas
from upjet import Field, Kind, configurators, read_kinds

from sailplane.adapters.terraform.binaries import AWS, AZURE, local_binary
from sailplane.kinds import ARCHIVES, NATIVE
from sailplane.kinds.terraform.schema import parse_schema
from sailplane.manifests.keys import KindKey

_RELEASES = {"aws": AWS, "azure": AZURE}

# What a reference takes from a native kind, where that has another name than in Terraform.
_NATIVE_EXPORTS = {
    ("LaunchTemplate.ec2", "latest_version"): "latestVersion",
    ("Role.iam", "id"): "name",
    ("Subnet.ec2", "availability_zone"): "availabilityZone",
    ("Subnet.ec2", "cidr_block"): "cidrBlock",
    ("VPC.ec2", "cidr_block"): "cidrBlock",
    ("VPC.ec2", "default_network_acl_id"): "defaultNetworkAclId",
    ("VPC.ec2", "default_route_table_id"): "defaultRouteTableId",
    ("Workspace.operationalinsights", "workspace_id"): "workspaceId",
}

# Secrets that neither upjet nor the schema marks. The plugin protocol drops the marks inside a block that is only read.
_SECRETS = {
    "azurerm_app_configuration": [
        f"{rank}_{access}_key.{part}"
        for rank in ("primary", "secondary")
        for access in ("read", "write")
        for part in ("connection_string", "secret")
    ],
    "azurerm_data_factory_integration_runtime_self_hosted": [
        "primary_authorization_key",
        "secondary_authorization_key",
    ],
    "azurerm_data_factory_linked_service_azure_search": ["encrypted_credential"],
    "azurerm_function_app": ["site_credential.password"],
    "azurerm_function_app_slot": ["site_credential.password"],
    "azurerm_logic_app_trigger_custom": ["callback_url"],
    "azurerm_logic_app_trigger_http_request": ["callback_url"],
    "azurerm_search_service": ["query_keys.key"],
    "azurerm_vpn_gateway_connection": ["vpn_link.shared_key"],
}


def main(cloud: str, root: Path) -> None:
    schemas = Schemas(local_binary(_RELEASES[cloud]))
    identifiers, configured = read_identifiers(root), configurators(root)
    kinds = read_kinds(root)
    exports = defaultdict(set)
    for refers in (item.refers for kind in kinds for item in _walk(kind.parameters) if item.refers):
        refers["export"] = _NATIVE_EXPORTS.get((refers["target"], refers["export"]), refers["export"])
        exports[refers["target"]].add(refers["export"])

    index, entries = {}, {"provider": schemas.provider}
    for kind in kinds:
        key = kind.key
        # A native kind gets a definition too, so that tests can compare its driver with the provider.
        if not NATIVE.spellings(KindKey.parse(f"{key}.{cloud}.m.upbound.io")):
            index[key] = {version: wraps(fields, kind.parameters) for version, fields in kind.versions.items()}
        sensitive = kind.sensitive + _SECRETS.get(kind.resource_type, [])
        entries[key] = _entry(kind, schemas.of(kind.resource_type, sensitive)) | {
            "identifier": identifiers[kind.resource_type],
            "identity": schemas.identities.get(kind.resource_type, {}),
            "exports": sorted(exports[key] - {"name"}),
            "slow": "UseAsync = true" in configured[kind.resource_type],
        }
    _write(ARCHIVES[cloud].folder, index, entries)
    print(f"{len(index)} kinds in {sum(len(versions) + 1 for versions in index.values())} versions")


def _walk(fields: dict[str, Field]) -> Iterator[Field]:
    for item in fields.values():
        yield item
        yield from _walk(item.fields)


def _entry(kind: Kind, schema: dict | None) -> dict:
    type_, blocks = schema and parse_schema(schema).type, Interned()
    older = {version: older_fields(fields, kind.parameters) for version, fields in kind.versions.items()}
    return {
        "resource_type": kind.resource_type,
        "schema": schema,
        "parameters": block_of(kind.parameters, type_, blocks, declared=True),
        "status": block_of(kind.status, type_, blocks, declared=False),
        "older": {name: block_of(fields, type_, blocks, declared=True) for name, fields in older.items() if fields},
        "blocks": blocks,
    }


def _write(folder: Path, index: dict, entries: dict) -> None:
    lines = (f"{json.dumps(key)}: {json.dumps(versions)}" for key, versions in sorted(index.items()))
    (folder / "index.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with zipfile.ZipFile(folder / "catalog.zip", "w") as archive:
        for name, entry in sorted(entries.items()):
            # A ZipInfo has a fixed date, so the same sources give the same bytes.
            text = json.dumps(entry, separators=(",", ":"))
            archive.writestr(zipfile.ZipInfo(f"{name}.json"), text, zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in _RELEASES:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
