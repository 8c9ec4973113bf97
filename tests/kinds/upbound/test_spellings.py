"""Every spelling comes from one model, and comes down to the same parameters."""

from typing import Annotated

import pytest
import yaml
from pydantic import Field

from sailplane.engine.diff.compare import let_go
from sailplane.kinds import CATALOG
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.aws.tags import TagList
from sailplane.kinds.upbound.spellings import Version, upbound_kinds
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.catalog import Catalog
from sailplane.manifests.loading import load_file
from sailplane.manifests.markers import Refers
from sailplane.manifests.references import reference_sites
from sailplane.manifests.schema import json_schema


class Rope(Block):
    length: Annotated[int, Field(ge=1)]
    """In metres."""
    key_id: Annotated[str | None, Refers("Key.kms", refusal="Sailplane does not manage the kind Key")] = None
    drum_id: Annotated[str | None, Refers("Drum.field")] = None

    def field_errors(self):
        if self.length == 13:
            yield FieldError(("length",), "is unlucky")


class WinchParameters(InRegion):
    power: int
    subnet_ids: Annotated[list[str], Refers("Subnet.ec2", stem="subnet_id")]
    rope: Rope | None = None
    spares: list[Rope] | None = None
    tag: TagList | None = None


class OldWinchParameters(WinchParameters):
    horses: int | None = None


def _upgrade(values):
    return {"power" if name == "horses" else name: value for name, value in values.items()}


VERSIONS = (Version("v1beta2"), Version("v1beta1", wraps=True, model=OldWinchParameters, upgrade=_upgrade))
KINDS = upbound_kinds("field", "Winch", WinchParameters, WinchParameters, CATALOG.named("JobQueue")[0].driver, VERSIONS)
NAMESPACED, CLUSTER, WRAPPED = (kind.api_version for kind in KINDS)
SOUND = {"region": "us-east-1", "power": 5, "subnetIdRefs": [{"name": "a"}]}


def load(api_version, declared, **spec):
    document = {"apiVersion": api_version, "kind": "Winch", "metadata": {"name": "w", "namespace": "apps"}}
    text = yaml.safe_dump(document | {"spec": {"forProvider": declared} | spec})
    return load_file(text.encode(), "w.yaml", Catalog.of_kinds(KINDS))


def manifest(*arguments, **spec):
    loaded = load(*arguments, **spec)
    assert not loaded.errors
    return loaded.documents[0].manifest


def errors(*arguments, **spec):
    return {error.path: error.message for error in load(*arguments, **spec).errors}


def test_the_spellings_have_their_groups_and_scopes():
    assert [NAMESPACED, CLUSTER, WRAPPED] == [
        "field.aws.m.upbound.io/v1beta1",
        "field.aws.upbound.io/v1beta2",
        "field.aws.upbound.io/v1beta1",
    ]
    assert manifest(NAMESPACED, SOUND).key.namespace == "apps"
    assert manifest(CLUSTER, SOUND).key == manifest(WRAPPED, SOUND).key
    assert manifest(CLUSTER, SOUND).key.namespace == ""


def test_an_older_version_comes_down_to_the_same_parameters():
    rope = {"length": 900, "drumIdRef": {"name": "left"}}
    old = {"region": "us-east-1", "horses": 5, "subnetIdRefs": [{"name": "a"}], "rope": [rope], "spares": [rope]}
    new = manifest(CLUSTER, SOUND | {"rope": rope, "spares": [rope]})
    assert manifest(WRAPPED, old).spec.parameters.values() == new.spec.parameters.values()
    assert manifest(WRAPPED, SOUND | {"rope": []}).spec.parameters.rope is None
    assert KINDS[2].as_spelt({"rope": {"length": 1}, "power": 2}) == {"rope": [{"length": 1}], "power": 2}


@pytest.mark.parametrize(
    ("api_version", "reference", "target"),
    [
        (NAMESPACED, {"name": "a"}, "Subnet.ec2.aws.m.upbound.io/apps/a"),
        (NAMESPACED, {"name": "a", "namespace": "net"}, "Subnet.ec2.aws.m.upbound.io/net/a"),
        (CLUSTER, {"name": "a"}, "Subnet.ec2.aws.upbound.io//a"),
    ],
)
def test_a_reference_stays_in_its_scope(api_version, reference, target):
    winch = manifest(api_version, SOUND | {"subnetIdRefs": [reference]})
    [site] = reference_sites(winch.spec.parameters)
    assert str(site.target_of(site.references[0], winch.key.namespace)) == target


@pytest.mark.parametrize(
    ("api_version", "reference", "config"),
    [
        (NAMESPACED, None, "ClusterProviderConfig.aws.m.upbound.io//default"),
        (NAMESPACED, {"kind": "ProviderConfig", "name": "ours"}, "ProviderConfig.aws.m.upbound.io/apps/ours"),
        (CLUSTER, None, "ProviderConfig.aws.upbound.io//default"),
    ],
)
def test_the_provider_config_follows_the_scope(api_version, reference, config):
    assert str(manifest(api_version, SOUND, providerConfigRef=reference).provider_config) == config


def test_a_required_field_may_be_in_either_half_and_is_waived_when_only_observing():
    bare = {"region": "us-east-1"}
    assert errors(CLUSTER, bare) == dict.fromkeys(
        ["spec.forProvider.power", "spec.forProvider.subnetIds"], "is required"
    )
    halves = manifest(
        CLUSTER, bare | {"rope": {}}, initProvider={"power": 1, "subnetIds": ["s"], "rope": {"length": 2}}
    )
    assert halves.spec.initial_parameters.power == 1
    assert errors(CLUSTER, bare, managementPolicies=["Observe"]) == {}
    assert errors(CLUSTER, {}, managementPolicies=["Observe"]) == {"spec.forProvider.region": "is required"}


@pytest.mark.parametrize(
    ("api_version", "declared", "initial", "path", "cause"),
    [
        (WRAPPED, {"rope": [{"length": 13}]}, None, "spec.forProvider.rope[0].length", "unlucky"),
        (WRAPPED, {"rope": [{"length": 1}] * 2}, None, "spec.forProvider.rope", "at most 1"),
        (WRAPPED, {"rope": {"length": 1}}, None, "spec.forProvider.rope", "must be a list"),
        (
            WRAPPED,
            {"tag": [{"key": "a", "value": v} for v in "12"]},
            None,
            "spec.forProvider.tag",
            "appears twice",
        ),
        (CLUSTER, {"rope": {}}, {"rope": {"length": 13}}, "spec.initProvider.rope.length", "unlucky"),
        (CLUSTER, {"rope": {"length": 0}}, None, "spec.forProvider.rope.length", "at least 1"),
        (CLUSTER, {"tag": [{"value": "v"}]}, {"tag": [{"key": "a"}]}, "spec.forProvider.tag[0]", "needs key"),
        (CLUSTER, {"horses": 1}, None, "spec.forProvider.horses", "unknown field"),
        (CLUSTER, {}, {"region": "us-east-2"}, "spec.forProvider.region", "forProvider alone"),
        (CLUSTER, {"rope": {"length": 1, "keyIdRef": {"name": "k"}}}, None, "spec.forProvider.rope.keyIdRef", "keyId "),
    ],
)
def test_a_fault_is_shown_where_it_was_written(api_version, declared, initial, path, cause):
    found = errors(api_version, SOUND | declared, initProvider=initial)
    assert list(found) == [path]
    assert cause in found[path]


def test_the_schema_keeps_descriptions_and_limits():
    length = json_schema(KINDS[2])["$defs"]["Rope"]["properties"]["length"]
    assert length["description"] == "In metres."
    assert {"minimum": 1, "type": "integer"} in length["anyOf"]


def test_only_what_init_provider_alone_gives_is_let_go():
    owned = {"size": 1, "both": 2, "dropped": 3, "tags": {"a": "1", "b": "2"}, "rope": {"length": 4}, "zones": ["a"]}
    initial = {"size": 9, "both": 9, "tags": {"a": "9"}, "rope": {"length": 9}, "zones": ["b"]}
    assert let_go(owned, initial, {"both": 2}) == {"both": 2, "dropped": 3, "tags": {"b": "2"}}
    entries = {"containers": [{"name": "web", "image": "1"}]}
    declared = {"containers": [{"name": "web"}]}
    assert let_go(entries, {"containers": [{"image": "1"}]}, declared) == declared
