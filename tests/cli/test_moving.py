"""`migrate` and `export`."""

import base64
import json
from copy import deepcopy

import pytest
import yaml

from sailplane.manifests.keys import KindKey
from sailplane.operations.migration import folders
from sailplane.query.errors import Failure
from tests.support.builders import (
    annotated,
    fields,
    labelled,
    manifest,
    named_externally,
    provider_config,
    ref,
    role,
    secret,
    subnet,
    vpc,
    with_spec,
)

EXTERNAL_NAME = "crossplane.io/external-name"
OWNER = {"apiVersion": "example.org/v1", "kind": "XNetwork", "name": "net", "uid": "0b7e", "controller": True}
KEYS = {"source": "Secret", "secretRef": {"namespace": "ops", "name": "keys", "key": "ini"}}


def exported(document, external_name=None, *, applied=None, **metadata):
    """As a cluster hands it back."""
    document = deepcopy(document)
    annotations = document["metadata"].get("annotations", {}) | {
        "crossplane.io/external-create-pending": "2026-03-01T10:00:00Z",
        "crossplane.io/external-create-succeeded": "2026-03-01T10:00:02Z",
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(applied or document),
    }
    document["metadata"] |= {
        "annotations": annotations | ({EXTERNAL_NAME: external_name} if external_name else {}),
        "creationTimestamp": "2026-03-01T10:00:00Z",
        "finalizers": ["finalizer.managedresource.crossplane.io"],
        "generation": 4,
        "managedFields": [{"manager": "provider", "operation": "Update", "fieldsV1": {"f:spec": {".": {}}}}],
        "resourceVersion": "81723",
        "uid": "5f0c",
    } | metadata
    if "forProvider" in document.get("spec", {}) and ".m." not in document["apiVersion"]:
        defaults = {"deletionPolicy": "Delete", "managementPolicies": ["*"], "providerConfigRef": ref("default")}
        document["spec"] = defaults | document["spec"]
    return document | {"status": {"atProvider": {"id": external_name}, "conditions": [{"type": "Ready"}]}}


def listed(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items), "metadata": {"resourceVersion": ""}}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.yaml"))}


def by_name(*texts):
    documents = (document for text in texts for document in yaml.safe_load_all(text))
    return {f"{document['kind']}/{document['metadata']['name']}": document for document in documents}


def group(name, **sizes):
    settings = {"region": "us-east-1", "availabilityZones": ["us-east-1a"], "launchConfiguration": "web"}
    return manifest("autoscaling.aws.upbound.io/v1beta1", "AutoscalingGroup", name, maxSize=9, **settings, **sizes)


def with_key(name, **key):
    """Its Ref is refused, as it would take a secret."""
    settings = {"springCloudServiceId": "/s", "storageAccountName": "files", "storageAccountKeyRef": ref("files")}
    return manifest("appplatform.azure.upbound.io/v1beta1", "SpringCloudStorage", name, **settings, **key)


def test_an_export_becomes_tidy_files_and_a_full_account_of_the_rest(run, write, tmp_path):
    resolved = subnet(vpcId="vpc-0a1b2c3d", vpcIdSelector={"matchControllerRef": True})
    publishing = with_spec(role("worker"), writeConnectionSecretToRef={"name": "details", "namespace": "apps"})
    storage = with_key("web", storageAccountKey="given", storageAccountKeySelector={})
    keys = secret("keys", "ops") | {"data": {"ini": base64.b64encode(b"hunter2").decode()}}
    items = [
        exported(labelled(vpc(), build="1e3"), "vpc-0a1b2c3d", ownerReferences=[OWNER]),
        exported(resolved, "subnet-0a1b2c3d", ownerReferences=[OWNER]),
        exported(annotated(publishing, {"crossplane.io/paused": "true"}), "w", ownerReferences=[OWNER | {"uid": "1"}]),
        exported(storage, "web"),
        exported(subnet("new", vpcIdRef=ref("leaving"))),
        exported(vpc("leaving"), "vpc-0f0f0f0f", deletionTimestamp="2026-03-02T10:00:00Z"),
        exported(manifest("s3.aws.crossplane.io/v1beta1", "Bucket", "logs"), "logs"),
        exported(manifest("compute.gcp.upbound.io/v1beta2", "Subnetwork", "apps"), "apps"),
        exported(provider_config(credentials=KEYS)),
        exported(provider_config("other", credentials=KEYS | {"secretRef": KEYS["secretRef"] | {"name": "lost"}})),
        exported(keys),
        exported(secret("details", a="b") | {"type": "connection.crossplane.io/v1alpha1"}),
        exported(secret("helm", a="b")),
    ]
    write("export.yaml", listed(*items))
    result = run("migrate -f export.yaml -o out/estate")
    assert [line for line in result.lines if line] == [
        "Left out, as Sailplane lacks their kinds:",
        "Bucket.s3.aws.crossplane.io/logs: import it as Bucket.s3.aws.upbound.io",
        "Subnetwork.compute.gcp.upbound.io/apps",
        "Left out, as the cluster was deleting them:",
        "VPC/leaving",
        "Left out, as nothing here needs them:",
        "Secret/apps/details: Sailplane writes these connection details itself",
        "Secret/apps/helm",
        "Missing configs: export them too:",
        "ProviderConfig.azure.upbound.io/default, for SpringCloudStorage/web; "
        "without it, the stack's own identity and account are used",
        "Missing Secrets: export them too, or put them into Secrets Manager:",
        "Secret/ops/lost, for ProviderConfig/other",
        "Missing targets of references:",
        "VPC/leaving, for Subnet/new",
        "Without crossplane.io/external-name, so they may be created anew:",
        "Subnet/new",
        "Paused by crossplane.io/paused, so not even read; --unpause drops it:",
        "Role/worker",
        "Changed:",
        *(
            f"SpringCloudStorage/web: dropped spec.forProvider.storageAccountKey{link} and kept its value: "
            "it would copy a secret into the table, and Crossplane never resolves it either"
            for link in ("Ref", "Selector")
        ),
        "Wrote 8 resources to 6 files in out/estate.",
    ]
    assert "hunter2" not in result.out + result.err
    assert run("validate -f out/estate").out == "Valid: 8 resources in 6 files.\n"

    files = contents(tmp_path / "out/estate")
    documents = by_name(*files.values())
    assert documents["Subnet/main"] == resolved | {
        "metadata": {"name": "main", "annotations": {EXTERNAL_NAME: "subnet-0a1b2c3d"}, "ownerReferences": [OWNER]}
    }
    assert "ownerReferences" not in documents["Role/worker"]["metadata"]
    assert "build: '1e3'" in files["vpc.ec2.aws.crossplane.io.yaml"]
    assert documents["Secret/keys"] == secret("keys", "ops", ini="hunter2")
    assert (tmp_path / "out/estate/ops/secret.yaml").stat().st_mode & 0o077 == 0

    run("migrate -f - -f export.yaml -o again", stdin=json.dumps(listed(*reversed(items))))
    assert contents(tmp_path / "again") == files
    assert "Paused" not in run("migrate -f export.yaml -o unpaused --unpause").out
    assert "crossplane.io/paused" not in "".join(contents(tmp_path / "unpaused").values())


def test_only_a_late_initialised_size_is_let_go(run, write, tmp_path):
    def scaled(name):
        return group(name, minSize=2, desiredCapacity=7)

    owning = [{"operation": "Apply", "fieldsV1": {"f:spec": {"f:forProvider": {"f:desiredCapacity": {}}}}}]
    initial = with_spec(scaled("initial"), initProvider={"minSize": 2})
    strict = with_spec(scaled("strict"), managementPolicies=["Observe", "Create", "Update", "Delete"])
    items = [
        exported(scaled("late"), applied=group("late", minSize=2)),
        exported(initial, applied=group("initial")),
        exported(scaled("applied")),
        exported(scaled("owned"), applied={"spec": 1}, managedFields=owning),
        exported(strict, applied={"spec": {}}),
    ]
    write("export.yaml", listed(*items))
    assert "AutoscalingGroup/late: moved desiredCapacity (7) to initProvider" in run("migrate -f export.yaml -o a").out
    specs = {d["metadata"]["name"]: d["spec"] for d in by_name(*contents(tmp_path / "a").values()).values()}
    assert {name: spec["initProvider"] for name, spec in specs.items() if "initProvider" in spec} == {
        "late": {"desiredCapacity": 7},
        "initial": {"desiredCapacity": 7, "minSize": 2},
    }
    assert [name for name, spec in specs.items() if "desiredCapacity" in spec["forProvider"]] == [
        *("applied", "owned", "strict")
    ]


def test_what_is_invalid_is_reported_and_nothing_is_overwritten(run, write, tmp_path):
    unresolved = with_key("unresolved")
    twice = [exported(vpc(), "vpc-0a1b2c3d"), exported(vpc(), "vpc-0f0f0f0f")]
    write("export.yaml", listed(*twice, exported(vpc("odd", colour="red")), exported(unresolved), "text"))
    result = run("migrate -f export.yaml -o out", code=1)
    for cause in ("declared twice", "colour: unknown field", "would copy a secret", "must be a mapping"):
        assert cause in result.out
    assert result.error == "error: out is incomplete, as invalid documents were left out\n"
    before = contents(tmp_path / "out")
    assert list(by_name(*before.values())) == ["VPC/main"]

    write("broken.yaml", "a: [")
    write("empty.yaml", listed())
    for arguments, sentence in {
        "export.yaml -o out": "nothing is overwritten",
        "export.yaml -o export.yaml": "nothing is overwritten",
        "export.yaml -o export.yaml/below": "cannot write",
        "export.yaml -o yaml": "takes a folder",
        "export.yaml -f broken.yaml -o new": "an export cannot be read",
        "empty.yaml -o new": "nothing that Sailplane can take",
    }.items():
        assert sentence in run(f"migrate -f {arguments}", code=1).error
    with pytest.raises(Failure, match="cannot write"):
        folders.write_folder(tmp_path / "out", {KindKey("a", "B").named("c"): "late"})
    assert contents(tmp_path / "out") == before
    assert {path.name for path in tmp_path.iterdir()} == {"out", "export.yaml", "broken.yaml", "empty.yaml"}


def test_a_large_kind_is_split_within_the_limits_of_a_file(tmp_path):
    texts = {KindKey("a", "B").named(str(index)): "x" * 100_000 for index in range(90)}
    sizes = [path.stat().st_size for path in folders.write_folder(tmp_path / "out", texts)]
    assert max(sizes) < 8 * 2**20 < sum(sizes)


def test_export_prints_what_a_cluster_needs_to_adopt_the_estate(cli, estate, tmp_path):
    def owned(document):
        return document | {"metadata": document["metadata"] | {"ownerReferences": [OWNER]}}

    network = with_spec(annotated(vpc(tags=[{"key": "a"}]), {"sailplane/protect": "true"}), providerRef=ref("own"))
    selecting = subnet(vpcIdSelector={"matchControllerRef": True})
    del fields(selecting)["vpcIdRef"], fields(network)["region"]
    placement = manifest("ec2.aws.upbound.io/v1beta1", "PlacementGroup", "p", region="us-east-1", strategy="spread")
    publishing = with_spec(placement, publishConnectionDetailsTo={"name": "details"})
    waiting = with_spec(role("waiting"), providerConfigRef=ref("absent"))
    estate.apply(
        owned(network), owned(selecting), publishing, waiting, provider_config("own"), secret("s", a="hunter2")
    )
    estate.apply(annotated(role("gone"), {"sailplane/protect": "true"}), file="gone.yaml")
    estate.apply(file="gone.yaml")

    result = cli("export")
    documents, vpc_id = by_name(result.out), estate.external_name("VPC/main")
    assert set(documents) == {"ProviderConfig/own", "VPC/main", "Subnet/main", "PlacementGroup/p", "Role/waiting"}
    expected = with_spec(vpc(tags=[{"key": "a", "value": ""}]), providerConfigRef=ref("own"))
    assert documents["VPC/main"] == named_externally(expected, vpc_id)
    assert documents["PlacementGroup/p"] == named_externally(placement, "p")
    assert fields(documents["Subnet/main"]) == {"cidrBlock": "10.20.1.0/24", "region": "us-east-1", "vpcId": vpc_id}
    assert "hunter2" not in result.out + result.err
    for notice in (
        "Role/gone: left out",
        "VPC/main: dropped sailplane/protect",
        "PlacementGroup/p: dropped spec.publishConnectionDetailsTo",
        "Role/waiting: Sailplane has not seen it in the cloud",
        "the cluster needs providerconfig.aws.crossplane.io/default; write one",
        "copy Secret/apps/s to the cluster from Secrets Manager: sailplane/sailplane/apps/s",
        "run `sailplane pause` before",
    ):
        assert notice in result.err

    assert cli("export -o out").out == "Wrote 5 resources to 5 files in out.\n"
    assert by_name(*contents(tmp_path / "out").values()) == documents
    assert "providerconfig.aws.crossplane.io/own; export it too" in cli("export vpc main").err
    cli("validate -f out")
