import base64

import botocore.session
import pytest
from botocore.utils import ArgumentGenerator
from botocore.validate import ParamValidator

from sailplane.kinds.aws.ec2.launch_template import _as_request
from tests.support.builders import IMAGE, fields, launch_template, namespaced
from tests.support.validation import errors_in

WEB = "LaunchTemplate/apps/web"


def template(estate):
    [found] = estate.aws("ec2").describe_launch_templates()["LaunchTemplates"]
    return found


def latest_data(estate):
    request = {"LaunchTemplateId": template(estate)["LaunchTemplateId"], "Versions": ["$Latest"]}
    [version] = estate.aws("ec2").describe_launch_template_versions(**request)["LaunchTemplateVersions"]
    return version["LaunchTemplateData"]


def numbers(estate):
    return template(estate)["DefaultVersionNumber"], template(estate)["LatestVersionNumber"]


def test_an_edit_adds_one_version_that_lacks_what_was_dropped_and_keeps_what_others_set(estate):
    options = {"httpTokens": "required", "httpPutResponseHopLimit": 2}
    estate.apply(launch_template(keyName="ops", metadataOptions=options, ebsOptimized="true"))
    assert template(estate)["LaunchTemplateName"].startswith("web-")
    estate.aws("ec2").create_launch_template_version(
        LaunchTemplateId=estate.external_name(WEB), SourceVersion="1", LaunchTemplateData={"KernelId": "aki-1"}
    )
    estate.sweep()
    assert not estate.events("DriftDetected")

    estate.apply(launch_template(instanceType="t3.small", metadataOptions={"httpTokens": "required"}))
    estate.assert_settled(1)
    assert latest_data(estate) == {
        "ImageId": IMAGE,
        "InstanceType": "t3.small",
        "KernelId": "aki-1",
        "MetadataOptions": {"HttpTokens": "required"},
    }
    assert numbers(estate) == (1, 3)
    assert estate.at_provider(WEB)["latestVersion"] == 3
    estate.assert_at_rest()


def test_a_mapping_goes_from_a_volume_to_no_device_and_back(estate):
    volume = ({"ebs": {"volumeSize": 9}}, {"Ebs": {"VolumeSize": 9}})
    store = ({"virtualName": "ephemeral0"}, {"VirtualName": "ephemeral0"})
    none = ({"noDevice": ""}, {"NoDevice": ""})
    exported = ({"noDevice": "", "virtualName": ""} | volume[0], volume[1])
    for declared, shown in (volume, none, store, none, exported):
        estate.apply(launch_template(blockDeviceMappings=[{"deviceName": "/dev/sdb"} | declared]))
        assert latest_data(estate)["BlockDeviceMappings"] == [{"DeviceName": "/dev/sdb"} | shown]
    estate.assert_at_rest()


def test_a_field_replaces_the_one_that_it_excludes_though_somebody_else_set_that(estate):
    estate.apply(launch_template())
    theirs = {
        "ImageId": IMAGE,
        "InstanceRequirements": {"VCpuCount": {"Min": 1}, "MemoryMiB": {"Min": 1}},
        "IamInstanceProfile": {"Arn": "arn:aws:iam::123456789012:instance-profile/old"},
        "Placement": {"HostId": "h-1", "Tenancy": "host"},
        "BlockDeviceMappings": [{"DeviceName": "/dev/sdb", "NoDevice": ""}],
    }
    estate.aws("ec2").create_launch_template_version(
        LaunchTemplateId=estate.external_name(WEB), LaunchTemplateData=theirs
    )
    ours = {
        "iamInstanceProfile": {"name": "new"},
        "placement": {"hostResourceGroupArn": "arn:hosts"},
        "blockDeviceMappings": [{"deviceName": "/dev/sdb", "ebs": {"volumeSize": 9}}],
    }
    estate.apply(launch_template(**ours))
    assert latest_data(estate) == {
        "ImageId": IMAGE,
        "InstanceType": "t3.micro",
        "IamInstanceProfile": {"Name": "new"},
        "Placement": {"HostResourceGroupArn": "arn:hosts", "Tenancy": "host"},
        "BlockDeviceMappings": [{"DeviceName": "/dev/sdb", "Ebs": {"VolumeSize": 9}}],
    }
    estate.assert_at_rest()


def test_a_false_that_overrides_the_subnet_is_sent(estate):
    estate.apply(launch_template())
    estate.apply(launch_template(privateDnsNameOptions={"enableResourceNameDnsARecord": False}))
    assert latest_data(estate)["PrivateDnsNameOptions"] == {"EnableResourceNameDnsARecord": False}


def test_tags_and_the_default_version_change_without_a_new_version(estate):
    estate.apply(launch_template(keyName="one"))
    estate.apply(launch_template(keyName="two"))
    estate.apply(launch_template(keyName="two", defaultVersion=2, tags={"team": "web"}))
    assert numbers(estate) == (2, 2)
    assert {"Key": "team", "Value": "web"} in template(estate)["Tags"]
    estate.apply(launch_template(keyName="three", defaultVersion=3))
    assert numbers(estate) == (3, 3)


def test_the_default_version_can_follow_the_latest_without_ever_clashing(estate):
    estate.apply(launch_template(updateDefaultVersion=True))
    estate.apply(launch_template(updateDefaultVersion=True, keyName="ops"))
    assert numbers(estate) == (2, 2)
    estate.assert_at_rest()
    assert "defaultVersion" not in fields(estate.resource(WEB))

    estate.aws("ec2").modify_launch_template(LaunchTemplateId=estate.external_name(WEB), DefaultVersion="1")
    estate.sweep()
    assert numbers(estate) == (2, 2)
    assert estate.events("DriftRepaired")


@pytest.mark.parametrize("operation", ["CreateLaunchTemplate", "CreateLaunchTemplateVersion"])
def test_a_lost_reply_makes_no_duplicate(estate, operation):
    estate.fail(f"ec2:{operation}", after=True, times=3)
    estate.apply(launch_template())
    estate.apply(launch_template(keyName="ops"))
    estate.assert_settled(1)
    assert numbers(estate) == (1, 2)


def test_a_template_made_by_terraform_is_adopted_by_name_without_a_new_version(estate):
    data = {"ImageId": IMAGE, "InstanceType": "t3.micro", "NetworkInterfaces": [{"DeviceIndex": 0}]}
    estate.aws("ec2").create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
    zeros = {"disableApiStop": False, "ebsOptimized": "", "kernelId": "", "monitoring": {"enabled": False}}
    estate.apply(launch_template(name="web", networkInterfaces=[{"ipv4AddressCount": 0}], **zeros))
    estate.approve(WEB)
    assert estate.reasons(WEB) == ["Accepted", "AdoptionHeld", "Adopted", "Ready"]
    assert estate.cloud_writes() == ["ec2:CreateTags"]


def test_a_sweep_reads_many_templates_at_once_even_when_one_is_gone(estate):
    estate.apply(*(launch_template(f"web-{number}") for number in range(6)))
    before = len(estate.log)
    estate.sweep()
    assert estate.cloud_calls(before) == ["ec2:DescribeLaunchTemplates", "ec2:DescribeLaunchTemplateVersions"]

    estate.aws("ec2").delete_launch_template(LaunchTemplateId=estate.external_name("LaunchTemplate/apps/web-3"))
    estate.advance(200)
    estate.sweep()
    estate.assert_settled(6)
    assert [event["name"] for event in estate.events("DriftRepaired")] == ["web-3"]
    assert len(estate.aws("ec2").describe_launch_templates()["LaunchTemplates"]) == 6


def test_a_placement_group_that_a_template_names_comes_before_it_and_goes_after_it(estate):
    group = namespaced("ec2", "PlacementGroup", "apart", strategy="partition", partitionCount=3)
    estate.apply(launch_template(placement={"groupName": "apart"}), group)
    assert estate.at_provider("PlacementGroup/apps/apart")["partitionCount"] == 3

    fields(group)["partitionCount"] = 4
    estate.apply(launch_template(placement={"groupName": "apart"}), group)
    assert "partitionCount cannot change" in estate.message("PlacementGroup/apps/apart")
    estate.apply()
    operations = ["CreatePlacementGroup", "CreateLaunchTemplate", "DeleteLaunchTemplate", "DeletePlacementGroup"]
    assert estate.cloud_writes() == [f"ec2:{operation}" for operation in operations]


@pytest.mark.parametrize(
    ("overrides", "path", "cause"),
    [
        ({"userData": "#!/bin/sh"}, "userData", "base64"),
        ({"userData": base64.b64encode(bytes(16385)).decode()}, "userData", "16 KiB"),
        ({"secondaryInterfaces": [{"interfaceType": "", "networkCardIndex": 0}]}, "secondaryInterfaces[0]", "empty"),
        ({"ebsOptimized": True}, "ebsOptimized", "true"),
        ({"name": "a b"}, "name", "cannot hold ' '"),
        ({"updateDefaultVersion": True, "defaultVersion": 1}, "defaultVersion", "updateDefaultVersion"),
        ({"iamInstanceProfile": {"arnRef": {"name": "a"}, "name": "b"}}, "iamInstanceProfile.name", "arn"),
        ({"instanceRequirements": {"vcpuCount": {"min": 1}}}, "instanceRequirements.memoryMib", "required"),
        (
            {"blockDeviceMappings": [{"deviceName": "/dev/sdf"}, {"deviceName": "/dev/sdf", "noDevice": ""}]},
            "blockDeviceMappings",
            "twice",
        ),
        (
            {"instanceMarketOptions": {"spotOptions": {"validUntil": "soon"}}},
            "instanceMarketOptions.spotOptions.validUntil",
            "RFC 3339",
        ),
    ],
)
def test_what_ec2_would_refuse_is_refused(overrides, path, cause):
    errors = errors_in(launch_template(**overrides))
    assert list(errors) == [path]
    assert cause in errors[path]


def test_a_placement_group_takes_only_the_settings_of_its_strategy():
    group = namespaced("ec2", "PlacementGroup", "close", strategy="cluster", partitionCount=2, spreadLevel="rack")
    assert set(errors_in(group)) == {"partitionCount", "spreadLevel"}


def test_a_group_that_names_a_template_waits_for_it_and_goes_first(estate):
    sizes = {"minSize": 0, "maxSize": 1, "availabilityZones": ["us-east-1a"]}
    group = namespaced("autoscaling", "AutoscalingGroup", "web", launchTemplate={"name": "fleet"}, **sizes)
    estate.apply(group, launch_template(name="fleet"))
    estate.assert_settled(2)
    estate.apply()
    assert [name.partition(":")[2] for name in estate.cloud_writes()] == [
        "CreateLaunchTemplate",
        "CreateAutoScalingGroup",
        "UpdateAutoScalingGroup",
        "DeleteAutoScalingGroup",
        "DeleteLaunchTemplate",
    ]


def test_a_group_may_spell_out_the_default_version(estate):
    source = {"idRef": {"name": "web"}, "version": "$Default"}
    sizes = {"minSize": 0, "maxSize": 1, "availabilityZones": ["us-east-1a"]}
    estate.apply(
        launch_template(), namespaced("autoscaling", "AutoscalingGroup", "web", launchTemplate=source, **sizes)
    )
    estate.assert_settled(2)


def test_whatever_a_version_shows_can_be_sent_in_the_next():
    model = botocore.session.get_session().get_service_model("ec2")
    shown = ArgumentGenerator(use_member_names=True).generate_skeleton(model.shape_for("ResponseLaunchTemplateData"))
    shown["ElasticInferenceAccelerators"][0]["Count"] = 1
    report = ParamValidator().validate(_as_request(shown), model.shape_for("RequestLaunchTemplateData"))
    assert report.generate_report() == ""
