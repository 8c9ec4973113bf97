"""Sends the examples of a checkout of provider-upjet-azure through the native kinds and through the provider.

    python -m tests.providers.azure.comparison CHECKOUT...

It prints each difference that is not deliberate, and exits 1 if there is one.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import yaml

from sailplane.kinds import NATIVE
from tests.providers.azure.comparison.cases import KINDS, AzureWorld
from tests.providers.azure.comparison.deliberate import unlisted
from tests.providers.azure.comparison.sides import compare, without_waits
from tests.providers.azure.rig import LiveAzure
from tests.providers.rig import live_cloud
from tests.registry.world import LOCATION, NAMESPACE, NETWORK


def examples(checkouts):
    """Each manifest of a native kind, with the Secrets of its file. Folders without `examples` are read whole."""
    for checkout in checkouts:
        for path in sorted(next(filter(Path.is_dir, (checkout / "examples", checkout))).rglob("*.yaml")):
            documents = [each for each in yaml.load_all(path.read_bytes(), yaml.CSafeLoader) if isinstance(each, dict)]
            secrets = [each for each in documents if each.get("kind") == "Secret"]
            for each in documents:
                if each.get("kind") in KINDS and NATIVE.find(each["apiVersion"], each["kind"]):
                    yield path, each, secrets


def standing_alone(document, world):
    """With one of the world's resources in place of each Ref and Selector."""
    literals = {
        "resourceGroupName": lambda: world.resource_group,
        "containerAppEnvironmentId": lambda: world.app_environment,
        "logAnalyticsWorkspaceId": lambda: world.workspaces[0],
        "infrastructureResourceGroupName": lambda: "managed",
        "infrastructureSubnetId": lambda: f"{NETWORK}/subnets/apps",
    }
    values = {}
    for name, value in document["spec"]["forProvider"].items():
        field = name.removesuffix("Ref").removesuffix("Selector")
        values |= {field: literals[field]()} if field in literals else {name: value}
    is_namespaced = ".m.upbound.io" in document["apiVersion"]
    namespace = {"namespace": document["metadata"].get("namespace", NAMESPACE)}
    published = {"name": "details"} | ({} if is_namespaced else namespace)
    return document | {
        "metadata": {"name": "case"} | (namespace if is_namespaced else {}),
        "spec": {"forProvider": values, "writeConnectionSecretToRef": published},
    }


def _shape(document):
    """Most examples differ only in these, and the provider takes 20 seconds to make a group."""
    values = document["spec"]["forProvider"]
    return json.dumps(
        [document["apiVersion"], values | {"location": LOCATION, "tags": bool(values.get("tags"))}], sort_keys=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkouts", nargs="+", type=Path, metavar="CHECKOUT")
    checkouts = parser.parse_args().checkouts
    if missing := [str(each) for each in checkouts if not each.is_dir()]:
        parser.error(f"no such folder: {', '.join(missing)}")
    read, compared, shapes, faults = Counter(), Counter(), set(), 0
    with live_cloud() as cloud, LiveAzure(cloud.application, cloud.endpoint).emptied() as live, without_waits(live):
        world = AzureWorld(live)
        for path, example, secrets in examples(checkouts):
            document = standing_alone(example, world)
            read[document["kind"]] += 1
            if _shape(document) not in shapes:
                shapes.add(_shape(document))
                stages = list(compare(live, [document], secrets))
                compared[document["kind"]] += len(stages)
                if not stages:
                    print(f"{path}: both sides find its {document['kind']} invalid")
                for each in unlisted(each for stage in stages for each in stage):
                    faults += 1
                    print(f"{path}: {each}", flush=True)
    for kind in read:
        print(f"{kind}: {read[kind]} manifests, compared in {compared[kind]} distinct forms")
    print(f"{faults} differences that are not deliberate")
    return bool(faults or not read)


if __name__ == "__main__":
    sys.exit(main())
