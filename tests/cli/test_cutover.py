"""The steps of docs/how-to/migrate.md, for an estate that was made by other means."""

import json

import pytest
import yaml

from tests.flow.sources.tools import lose_table
from tests.support.builders import IMAGE, classic, launch_template, manifest, namespaced, network, provider_config, role

TAGGING = {"autoscaling:CreateOrUpdateTags", "batch:TagResource", "arm:PATCH tags"}
GROUP = "resourceGroups/shop"
ENVIRONMENT = f"{GROUP}/providers/Microsoft.App/managedEnvironments/shop"
APP = f"{GROUP}/providers/Microsoft.App/containerApps/shop"


@pytest.fixture(autouse=True)
def _callers_environment(estate, monkeypatch):
    for name, value in estate.env.items():
        monkeypatch.setenv(name, value)


def exported(document):
    """As `kubectl get -o yaml` shows a resource that has been paused in the cluster."""
    annotations = {
        "crossplane.io/external-name": document["metadata"]["name"],
        "crossplane.io/external-create-succeeded": "2026-01-01T00:00:00Z",
        "crossplane.io/paused": "true",
    }
    added = {"uid": "1", "resourceVersion": "7", "finalizers": ["finalizer.managedresource.crossplane.io"]}
    metadata = document["metadata"] | added | {"annotations": annotations}
    return document | {"metadata": metadata, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}


def batch_estate(estate):
    ec2, batch = estate.aws("ec2"), estate.aws("batch")
    subnet = ec2.describe_subnets()["Subnets"][0]
    group = ec2.create_security_group(GroupName="jobs", Description="jobs", VpcId=subnet["VpcId"])["GroupId"]
    resources = {"type": "FARGATE", "maxvCpus": 8, "subnets": [subnet["SubnetId"]], "securityGroupIds": [group]}
    pool = batch.create_compute_environment(computeEnvironmentName="pool", type="MANAGED", computeResources=resources)
    estate.advance(5)
    order = [{"order": 1, "computeEnvironment": pool["computeEnvironmentArn"]}]
    batch.create_job_queue(jobQueueName="jobs", priority=3, computeEnvironmentOrder=order)
    places = {"subnetIds": [subnet["SubnetId"]], "securityGroupIds": [group], "desiredState": "ENABLED"}
    fargate = {"type_": "FARGATE", "maxvCPUs": 8}
    return [
        classic("batch", "ComputeEnvironment", "pool", type_="MANAGED", computeResources=fargate, **places),
        classic("batch", "JobQueue", "jobs", priority=3, computeEnvironmentOrder=order, desiredState="ENABLED"),
    ]


def scaled_out_group(estate):
    template = estate.aws("ec2").create_launch_template(
        LaunchTemplateName="web", LaunchTemplateData={"ImageId": IMAGE, "InstanceType": "t3.micro"}
    )
    source = {"id": template["LaunchTemplate"]["LaunchTemplateId"], "name": "web", "version": "1"}
    estate.aws("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="web",
        MinSize=1,
        MaxSize=6,
        DesiredCapacity=4,
        AvailabilityZones=["us-east-1a"],
        HealthCheckGracePeriod=300,
        LaunchTemplate={"LaunchTemplateId": source["id"], "Version": "1"},
    )
    late = {"desiredCapacity": 1, "defaultCooldown": 300, "healthCheckGracePeriod": 300, "healthCheckType": "EC2"}
    sizes = {"minSize": 1, "maxSize": 6, "availabilityZones": ["us-east-1a"], "waitForCapacityTimeout": "10m"}
    return namespaced("autoscaling", "AutoscalingGroup", "web", launchTemplate=source, **sizes, **late)


def container_app(estate):
    estate.cloud.arm(GROUP, "PUT", {"location": "northeurope"})
    environment = estate.cloud.arm(ENVIRONMENT, "PUT", {"location": "northeurope", "properties": {}})["id"]
    estate.advance(5)
    web = {"name": "web", "image": "registry.example/shop:1"}
    template = {"containers": [web | {"resources": {"cpu": 0.5, "memory": "1Gi"}}]}
    estate.cloud.arm(
        APP, "PUT", {"location": "northeurope", "properties": {"environmentId": environment, "template": template}}
    )
    fields = {
        "resourceGroupName": "shop",
        "containerAppEnvironmentId": environment,
        "revisionMode": "Single",
        "template": [{"container": [web | {"cpu": 0.5, "memory": "1.0Gi"}], "maxReplicas": 10}],
    }
    return manifest("containerapp.azure.upbound.io/v1beta1", "ContainerApp", "shop", **fields)


def test_the_cutover_and_the_way_back_write_nothing_but_owner_tags(cli, estate, write):
    live = [*batch_estate(estate), scaled_out_group(estate), container_app(estate)]
    estate.advance(30)
    write("managed.yaml", {"apiVersion": "v1", "kind": "List", "items": list(map(exported, live))})

    cli("migrate -f managed.yaml -o estate --unpause")
    cli("pause --observe")
    cli("sync estate")
    estate.run()
    cli("wait --for=condition=UpToDate --all -A managed")
    cli("diff -f estate")
    assert estate.cloud_writes() == []

    cli("resume")
    cli("sync estate --wait")
    estate.assert_settled(4)
    assert len(estate.events("Adopted")) == 4
    estate.assert_at_rest()

    cli("pause")
    back = list(yaml.safe_load_all(cli("export").out))
    assert {d["metadata"]["annotations"]["crossplane.io/external-name"] for d in back} == {
        "pool",
        "jobs",
        "web",
        "shop",
    }
    cli("forget ComputeEnvironment/pool JobQueue/jobs AutoscalingGroup/apps/web ContainerApp/shop")
    for file in estate.services.bucket.versions():
        estate.remove(file)
    estate.run()
    estate.assert_settled(0)

    assert set(estate.cloud_writes()) == TAGGING
    [group] = estate.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    assert group["DesiredCapacity"] == 4


def test_one_sweep_rebuilds_a_lost_table_and_writes_nothing_to_any_cloud(cli, estate):
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    other = estate.aws("iam", account="222222222222").create_role(RoleName="target", AssumeRolePolicyDocument=trust)
    # The config's file is read last, and without it the network would be created again in the stack's own account.
    estate.apply(provider_config(assumeRole={"roleARN": other["Role"]["Arn"]}), file="z-config.yaml")
    estate.apply(*network(), role("worker"), file="a-network.yaml")
    estate.apply(launch_template(), manifest("azure.upbound.io/v1beta1", "ResourceGroup", "shop", location="eastus"))
    pins = {label: record.state.external for label, record in estate.records().items()}
    estate.send(namespaced("ec2", "PlacementGroup", "queued", strategy="spread"))
    estate.run()

    lose_table(estate)
    before = len(estate.log)
    estate.upload("a-network.yaml", [*network(), role("worker")])
    estate.run(1)
    cli("drift --wait")
    estate.run()

    estate.assert_settled(len(pins))
    assert {label: record.state.external for label, record in estate.records().items()} == pins
    assert estate.cloud_writes(before) == []
    assert [group["GroupName"] for group in estate.aws("ec2").describe_placement_groups()["PlacementGroups"]] == [
        "queued"
    ]
