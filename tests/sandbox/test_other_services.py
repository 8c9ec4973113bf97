"""What moto answers by itself, beside the sandbox's own services."""

import io
import json
import zipfile
from unittest.mock import patch

import pytest

TRUST = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}


@pytest.mark.parametrize(
    ("service", "operation", "key"),
    [
        ("apigateway", "get_rest_apis", "items"),
        ("apigatewayv2", "get_apis", "Items"),
        ("efs", "describe_file_systems", "FileSystems"),
        ("elb", "describe_load_balancers", "LoadBalancerDescriptions"),
        ("elbv2", "describe_load_balancers", "LoadBalancers"),
        ("opensearch", "list_domain_names", "DomainNames"),
        ("resourcegroupstaggingapi", "get_resources", "ResourceTagMappingList"),
        ("ses", "list_identities", "Identities"),
        ("sesv2", "list_email_identities", "EmailIdentities"),
        ("stepfunctions", "list_state_machines", "stateMachines"),
    ],
)
def test_a_service_is_reached_whatever_it_signs_as(cloud, service, operation, key):
    assert getattr(cloud.aws(service), operation)()[key] == []


def test_a_users_resources_stand_beside_the_stacks(cloud, stack):
    trust = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
    role = cloud.aws("iam").create_role(RoleName="mine", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("index.py", "")
    functions, events, stacks, trails = map(cloud.aws, ("lambda", "events", "cloudformation", "cloudtrail"))
    functions.create_function(FunctionName="mine", Role=role, Runtime="python3.13", Code={"ZipFile": code.getvalue()})
    functions.put_function_concurrency(FunctionName="mine", ReservedConcurrentExecutions=3)
    events.put_rule(Name="mine", ScheduleExpression="rate(1 day)")
    template = {"Resources": {"Files": {"Type": "AWS::S3::Bucket", "Properties": {"BucketName": "mine"}}}}
    stacks.create_stack(StackName="mine", TemplateBody=json.dumps(template))
    trails.create_trail(Name="mine", S3BucketName="mine")

    assert functions.get_function_concurrency(FunctionName="mine")["ReservedConcurrentExecutions"] == 3
    assert functions.invoke(FunctionName="mine")["Payload"].read() == b"null"
    assert events.describe_rule(Name="mine")["ScheduleExpression"] == "rate(1 day)"
    assert trails.describe_trails(trailNameList=["mine"])["trailList"][0]["S3BucketName"] == "mine"
    for name in ("mine", "sailplane"):
        assert stacks.describe_stacks(StackName=name)["Stacks"][0]["StackName"] == name


def test_a_topic_posts_nothing_to_an_http_subscriber(cloud):
    sns = cloud.aws("sns")
    topic = sns.create_topic(Name="orders")["TopicArn"]
    sns.subscribe(TopicArn=topic, Protocol="http", Endpoint=cloud.endpoint)
    with patch("requests.post") as post:
        sns.publish(TopicArn=topic, Message="hello")
    assert post.call_args_list == []


def test_the_tagging_api_lists_zones_and_services_that_moto_leaves_out(cloud):
    zone = cloud.aws("route53").create_hosted_zone(Name="example.com", CallerReference="1")["HostedZone"]["Id"]
    tags, zone = [{"Key": "team", "Value": "shop"}], zone.rpartition("/")[2]
    cloud.aws("route53").change_tags_for_resource(ResourceType="hostedzone", ResourceId=zone, AddTags=tags)
    wafv2, common = cloud.aws("wafv2"), {"Scope": "REGIONAL", "IPAddressVersion": "IPV4", "Addresses": []}
    arn = wafv2.create_ip_set(Name="ours", Tags=tags, **common)["Summary"]["ARN"]
    wafv2.create_ip_set(Name="theirs", Tags=[{"Key": "team", "Value": "ops"}], **common)
    reply = cloud.aws("resourcegroupstaggingapi").get_resources(TagFilters=[{"Key": "team", "Values": ["shop"]}])
    listed = {each["ResourceARN"] for each in reply["ResourceTagMappingList"]}
    assert listed == {arn, f"arn:aws:route53:::hostedzone/{zone}"}


def test_a_bucket_keeps_a_configuration_until_it_is_deleted(cloud):
    s3, which = cloud.aws("s3"), {"Bucket": "files", "Id": "logs"}
    s3.create_bucket(Bucket="files")
    configuration = {"Id": "logs", "Filter": {"Prefix": "logs/"}}
    s3.put_bucket_metrics_configuration(**which, MetricsConfiguration=configuration)
    assert s3.get_bucket_metrics_configuration(**which)["MetricsConfiguration"] == configuration
    s3.delete_bucket_metrics_configuration(**which)
    with pytest.raises(s3.exceptions.ClientError, match="NoSuchConfiguration"):
        s3.get_bucket_metrics_configuration(**which)
