"""`initProvider`, and the spellings of one record."""

from tests.flow.reconciling.looking import assert_sweep_writes_no_record, history
from tests.flow.reconciling.templates import latest_data, launch_template, template_ids
from tests.support.builders import manifest, ref

LABEL = "LaunchTemplate/main"


def change_by_hand(estate, **data):
    estate.aws("ec2").create_launch_template_version(
        LaunchTemplateName="main", SourceVersion="$Latest", LaunchTemplateData=data
    )


def delete_by_hand(estate):
    estate.advance(200)
    estate.aws("ec2").delete_launch_template(LaunchTemplateId=template_ids(estate)[0])


def test_it_applies_at_creation_and_recreation_and_never_between(estate):
    initial = {"instanceType": "t3.micro", "keyName": "beaten", "metadataOptions": {"httpPutResponseHopLimit": 2}}
    declared = {"keyName": "ours", "metadataOptions": {"httpTokens": "required"}}
    estate.apply(launch_template(initial=initial, **declared))
    data = latest_data(estate)
    assert (data["InstanceType"], data["KeyName"]) == ("t3.micro", "ours")
    assert {"HttpTokens": "required", "HttpPutResponseHopLimit": 2}.items() <= data["MetadataOptions"].items()
    assert_sweep_writes_no_record(estate)

    change_by_hand(
        estate, InstanceType="m5.large", MetadataOptions=data["MetadataOptions"] | {"HttpPutResponseHopLimit": 3}
    )
    estate.sweep()
    estate.apply(launch_template(initial=initial | {"instanceType": "c5.large"}, **declared))
    estate.assert_settled(1)
    assert estate.cloud_writes() == ["ec2:CreateLaunchTemplate"]
    assert history(estate, LABEL) == ["Created", "Ready"]
    assert estate.at_provider(LABEL)["instanceType"] == "m5.large"

    estate.apply(launch_template(initial=initial, **declared | {"keyName": "new"}))
    data = latest_data(estate)
    assert (data["InstanceType"], data["KeyName"]) == ("m5.large", "new")
    assert data["MetadataOptions"]["HttpPutResponseHopLimit"] == 3

    delete_by_hand(estate)
    estate.sweep()
    estate.assert_settled(1)
    assert latest_data(estate)["InstanceType"] == "t3.micro"

    calls = len(estate.log)
    estate.apply(launch_template(**declared | {"keyName": "new"}))
    assert estate.cloud_writes(calls) == []


def test_it_does_not_apply_on_adoption(estate):
    estate.aws("ec2").create_launch_template(LaunchTemplateName="main", LaunchTemplateData={"InstanceType": "m5.large"})
    estate.apply(launch_template(initial={"instanceType": "t3.micro", "keyName": "k"}))
    estate.approve("LaunchTemplate/main")
    estate.assert_settled(1)
    assert (latest_data(estate), estate.cloud_writes()) == ({"InstanceType": "m5.large"}, ["ec2:CreateTags"])


def test_a_field_that_moves_there_is_let_go_unchanged(estate):
    estate.apply(launch_template(instanceType="t3.micro", keyName="dropped", tags={"a": "1", "b": "2"}))
    estate.apply(launch_template(initial={"instanceType": "c5.large", "tags": {"b": "3"}}, tags={"a": "1"}))
    assert latest_data(estate) == {"InstanceType": "t3.micro"}
    assert estate.at_provider(LABEL)["tags"]["b"] == "2"


def test_its_refs_resolve_and_stop_mattering_once_the_resource_exists(estate):
    def template(group):
        return launch_template(initial={"vpcSecurityGroupIdRefs": [ref(group)]})

    estate.apply(template("web"))
    assert estate.message(LABEL) == "spec.initProvider.vpcSecurityGroupIds: SecurityGroup/web is not declared"
    group = manifest("ec2.aws.upbound.io/v1beta1", "SecurityGroup", "web", region="us-east-1")
    estate.apply(group, template("web"))
    assert latest_data(estate)["SecurityGroupIds"] == [estate.external_name("SecurityGroup/web")]

    calls = len(estate.log)
    estate.apply(group, template("missing"))
    estate.assert_settled(2)
    assert estate.cloud_writes(calls) == []

    delete_by_hand(estate)
    estate.sweep()
    assert template_ids(estate) == []
    assert "SecurityGroup/missing is not declared" in estate.message(LABEL)


def test_another_api_version_of_the_same_manifest_writes_nothing(estate):
    options, monitoring = {"httpTokens": "required"}, {"enabled": True}
    estate.apply(launch_template("ec2.aws.upbound.io/v1beta1", {"monitoring": [monitoring]}, metadataOptions=[options]))
    assert estate.at_provider(LABEL)["monitoring"] == [monitoring]
    uid = estate.resource(LABEL)["metadata"]["uid"]

    estate.apply(launch_template("ec2.aws.upbound.io/v1beta2", {"monitoring": monitoring}, metadataOptions=options))
    estate.assert_settled(1)
    assert estate.cloud_writes() == ["ec2:CreateLaunchTemplate"]
    assert (estate.at_provider(LABEL)["monitoring"], estate.resource(LABEL)["metadata"]["uid"]) == (monitoring, uid)
    assert_sweep_writes_no_record(estate)
