"""What the models say about their fields is complete, and true of the cloud."""

import pytest

from sailplane.kinds import CATALOG
from sailplane.manifests.blocks import Shape
from sailplane.manifests.keys import KindKey
from sailplane.manifests.markers import Excludes, Refers, Reset
from tests.registry.editing import is_fixed
from tests.registry.fields import (
    DIALECTS,
    KINDS,
    all_chains,
    dotted,
    inner_block,
    is_required,
    own_fields,
    steers,
    title,
)
from tests.registry.generator import Generator, spelt
from tests.registry.judging import is_shared

CAPACITY = "a capacity is let go"
NEEDED = "validation or the cloud requires it, or something in its place"
FOLLOWS = "it goes with a field that has a reset"
WHOLE = "its list is compared and replaced whole"
FOR_GOOD = "the cloud has no way back"
IRREPLACEABLE = "a reset would give up what cannot be had again"
CUTS_SHORT = "the default may be shorter, and so end instances or jobs"

WITHOUT_RESET = {
    "AutoscalingGroup": {
        CAPACITY: ["desiredCapacity"],
        CUTS_SHORT: ["healthCheckGracePeriod", "heartbeatTimeout"],
        NEEDED: [
            "availabilityZones",
            "launchConfiguration",
            "launchTemplate.id",
            "launchTemplate.name",
            "launchTemplateId",
            "launchTemplateName",
        ],
        FOR_GOOD: ["vpcZoneIdentifier"],
        FOLLOWS: ["roleArn"],
        "the identifier implies it": ["trafficSource.type"],
    },
    "ComputeEnvironment": {
        CAPACITY: ["minvCPUs", "unmanagedvCPUs"],
        CUTS_SHORT: ["jobExecutionTimeoutMinutes"],
        NEEDED: [
            "type_",
            "maxvCPUs",
            "imageType",
            "launchTemplateID",
            "launchTemplateName",
            "instanceTypes",
            "subnetIds",
            "instanceRole",
        ],
        FOR_GOOD: ["allocationStrategy", "serviceRoleARN"],
        "the default is whatever is newest on the day": ["imageKubernetesVersion"],
        "Batch does not keep it": ["updateToLatestImageVersion"],
    },
    "ContainerApp": {
        WHOLE: ["trafficWeight.latestRevision", "trafficWeight.revisionSuffix", "trafficWeight.label"],
        NEEDED: ["secret.keyVaultSecretId", "secret.identity", "secret.valueSecretRef"],
        "it names one revision": ["template.revisionSuffix"],
        "the driver removes each once no revision uses it": ["secret"],
    },
    "Environment": {CAPACITY: ["minimumCount", "maximumCount"]},
    "JobQueue": {NEEDED: ["computeEnvironment"], FOR_GOOD: ["schedulingPolicyARN"]},
    "Role": {NEEDED: ["inlinePolicy.name", "inlinePolicy.policy"]},
    "RouteTable": {NEEDED: ["associations.subnetId"], WHOLE: ["routes"]},
    "SecurityGroup": {WHOLE: ["ingress", "egress"]},
    "Subnet": {FOLLOWS: ["ipv6NetmaskLength", "customerOwnedIpv4Pool"]},
    "VPC": {
        FOLLOWS: ["ipv6CidrBlock", "ipv6NetmaskLength", "ipv6CidrBlockNetworkBorderGroup"],
        IRREPLACEABLE: ["amazonProvidedIpv6CidrBlock", "assignGeneratedIpv6CidrBlock", "instanceTenancy"],
    },
    "Workspace": {FOLLOWS: ["reservationCapacityInGbPerDay"], IRREPLACEABLE: ["retentionInDays"]},
}
"""Fields that stay as they are once dropped, by the reason. Each is a part of a field's path."""


def stays_when_dropped(kind):
    for chain in all_chains(kind.parameters):
        field, block = chain[-1], inner_block(chain[-2]) if len(chain) > 1 else kind.parameters
        has_default = block.model_fields[field.attribute].default is not None
        resets = field.marker(Reset) or is_shared(field) or (field.shape is Shape.BLOCK and inner_block(field))
        if not (resets or has_default or is_required(block, field) or steers(chain) or is_fixed(chain)):
            yield f".{dotted(field.name for field in chain)}."


def test_a_field_that_can_be_dropped_has_a_reset_or_a_reason():
    found = {(kind.name, place) for kind in DIALECTS for place in stays_when_dropped(kind)}
    listed = {(name, f".{part}.") for name, why in WITHOUT_RESET.items() for parts in why.values() for part in parts}
    pairs = {(one, other) for one in found for other in listed if one[0] == other[0] and other[1] in one[1]}
    assert found - {one for one, _ in pairs} == set()
    assert listed - {other for _, other in pairs} == set()


def test_what_a_field_excludes_is_its_sibling():
    for kind in DIALECTS:
        for chain in all_chains(kind.parameters):
            if rule := chain[-1].marker(Excludes):
                block = inner_block(chain[-2]) if len(chain) > 1 else kind.parameters
                assert set(rule.siblings) <= own_fields(block).keys() - {chain[-1].name}, title(kind)


def references(kind):
    return {refers for chain in all_chains(kind.parameters) if (refers := chain[-1].marker(Refers))}


def test_a_reference_is_called_managed_just_if_its_target_is():
    for kind in KINDS:
        for refers in references(kind):
            assert bool(CATALOG.spellings(KindKey.parse(refers.target))) != bool(refers.refusal), (kind.key, refers)


def exports_asked_of(kind):
    taken = (refers for user in DIALECTS for refers in references(user) if refers.linked)
    return {refers.export for refers in taken if KindKey.parse(refers.target) == kind.key} - {"name"}


@pytest.mark.parametrize("kind", list(filter(exports_asked_of, DIALECTS)), ids=title)
def test_a_kind_exports_what_references_take_from_it(kind, world, new_rig):
    missing = exports_asked_of(kind)
    for number, values in enumerate(Generator(kind, world).covering()):
        if missing:
            rig = new_rig()
            rig.apply(spelt(kind, f"case-{number}", values))
            missing -= {name for name, value in rig.record.state.exports.items() if value}
    assert missing == set()
