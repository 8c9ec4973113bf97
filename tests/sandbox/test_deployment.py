"""What a template becomes."""

import json

import pytest

from sailplane.sandbox.stack.template import Template
from tests.support.cloud import refused
from tests.support.stack import Stack

WIRED = """
Parameters:
  Names: {Type: CommaDelimitedList, Default: "a, b"}
Conditions:
  Wanted: !Not [!Equals [!Select [0, !Ref Names], a]]
Resources:
  Subscription:
    Type: AWS::SNS::Subscription
    Properties: {TopicArn: !Ref Topic, Protocol: sqs, Endpoint: !GetAtt Queue.Arn, RawMessageDelivery: true}
  Topic: {Type: AWS::SNS::Topic}
  Queue: {Type: AWS::SQS::Queue}
  Database: {Type: AWS::RDS::DBInstance, Condition: Wanted}
Outputs:
  TopicArn: {Value: !Ref Topic}
  QueueUrl: {Value: !If [Wanted, !Ref Database, !Ref Queue]}
  Label: {Value: !Sub ["${AWS::Region} ${Joined} ${!Literal}", {Joined: !Join ["+", !Ref Names]}]}
"""


def outputs(cloud):
    [description] = cloud.aws("cloudformation").describe_stacks(StackName="sailplane")["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in description["Outputs"]}


def test_sailplanes_stack_is_wired_as_its_template_says(cloud, stack):
    bucket, table, queue = (stack.env[f"SAILPLANE_{name}"] for name in ("BUCKET", "TABLE", "QUEUE_URL"))
    assert {"Bucket": bucket, "Table": table, "QueueUrl": queue}.items() <= outputs(cloud).items()
    assert cloud.aws("s3").get_bucket_versioning(Bucket=bucket)["Status"] == "Enabled"
    expiry = cloud.aws("dynamodb").describe_time_to_live(TableName=table)["TimeToLiveDescription"]
    assert expiry["TimeToLiveStatus"] == "ENABLED"
    attributes = cloud.aws("sqs").get_queue_attributes(QueueUrl=queue, AttributeNames=["All"])["Attributes"]
    assert {"Policy", "RedrivePolicy"} <= attributes.keys()

    stack.upload("a.yaml", "text")
    messages = cloud.aws("sqs").receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    assert json.loads(messages[-1]["Body"])["Records"][0]["s3"]["object"]["key"] == "a.yaml"


def test_intrinsics_conditions_and_subscriptions_take_effect(cloud):
    env = Stack(cloud, Template.parse(WIRED)).env
    assert outputs(cloud)["Label"] == "us-east-1 a+b ${Literal}"
    cloud.aws("sns").publish(TopicArn=env["SAILPLANE_TOPIC_ARN"], Message="hello")
    assert cloud.aws("sqs").receive_message(QueueUrl=env["SAILPLANE_QUEUE_URL"])["Messages"][0]["Body"] == "hello"
    with refused("ValidationError", "does not exist"):
        cloud.aws("cloudformation").describe_stacks(StackName="other")


def test_nothing_in_a_template_is_skipped_in_silence(cloud):
    with pytest.raises(ValueError, match=r"Database cannot be made.*AWS::RDS::DBInstance"):
        Stack(cloud, Template.parse(WIRED, {"Names": "b"}))
    with pytest.raises(ValueError, match="Nmaes"):
        Template.parse(WIRED, {"Nmaes": "b"})


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("GracePeriodSeconds", "5m", "GracePeriodSeconds must be a number"),
        ("MassRemovalLimit", "-1", "must be at least 0"),
        ("ReconcileConcurrency", "1001", "must be at most 1000"),
        ("DriftFromCloudTrail", "yes", "must be one of true, false"),
        ("BoundedPath", "team", "must match"),
        ("DriftSchedule", "cron(0 * * * ? *)", "does not imitate the schedule"),
        ("PermissionsBoundary", "arn:aws:iam::123456789012:policy/cap", "Role cannot be made.*does not exist"),
    ],
)
def test_a_parameter_that_cannot_work_stops_the_start(cloud, name, value, cause):
    with pytest.raises(ValueError, match=cause):
        Stack(cloud, Template.sailplane({name: value}))


def test_an_unknown_service_or_operation_is_named(cloud):
    with refused("NotImplemented", "braket"):
        cloud.aws("braket").get_device(deviceArn="device")
    with refused("NotImplemented", "batch:DescribeConsumableResource"):
        cloud.aws("batch").describe_consumable_resource(consumableResource="x")
