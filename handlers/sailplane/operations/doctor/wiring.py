"""Whether the stack's parts are there, and set as the template made them."""

from collections.abc import Iterator

from sailplane.manifests.values import Values
from sailplane.operations.doctor.context import REDEPLOY, CheckContext, Finding, passes_with
from sailplane.query.text import counted

_BUCKET_EVENTS = {"s3:ObjectCreated:*", "s3:ObjectRemoved:*"}


def stack_status(context: CheckContext) -> Iterator[Finding]:
    status, name = context.stack.status, context.stack.settings.stack
    events = context.aws_command(f"cloudformation describe-stack-events --stack-name {name}")
    if status in ("CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"):
        yield Finding("ok", f"it is {status}")
    elif status == "UPDATE_ROLLBACK_FAILED":
        command = context.aws_command(f"cloudformation continue-update-rollback --stack-name {name}")
        yield Finding("broken", f"it is {status}", command)
    else:
        is_broken = "FAILED" in status or status.startswith(("DELETE", "ROLLBACK"))
        yield Finding("broken" if is_broken else "warning", f"it is {status}", f"see why with: {events}")


@passes_with("the queues, the stream and the rules all lead to their functions")
def triggers(context: CheckContext) -> Iterator[Finding]:
    for name, mapping in context.mappings.items():
        uuid, state = mapping["UUID"], mapping["State"]
        if state not in ("Enabled", "Updating"):
            command = context.aws_command(f"lambda update-event-source-mapping --uuid {uuid} --enabled")
            yield Finding("broken", f"the event source mapping {name} is {state}", command)
    for name, rule in context.resources_of("AWS::Events::Rule").items():
        described = context.client("events").describe_rule(Name=rule)
        if described["State"] == "DISABLED":
            what = "the sweep's schedule" if described.get("ScheduleExpression") else f"the rule {name}"
            yield Finding("broken", f"{what} is disabled", context.aws_command(f"events enable-rule --name {rule}"))


@passes_with("it is versioned, and announces its changes")
def bucket(context: CheckContext) -> Iterator[Finding]:
    s3, name = context.client("s3"), context.stack.wiring.bucket_name
    if s3.get_bucket_versioning(Bucket=name).get("Status") != "Enabled":
        command = f"s3api put-bucket-versioning --bucket {name} --versioning-configuration Status=Enabled"
        yield Finding("broken", "versioning is off, so an overwritten file is lost", context.aws_command(command))
    queue = context.stack.outputs["QueueUrl"].rpartition("/")[2]
    targets = s3.get_bucket_notification_configuration(Bucket=name).get("QueueConfigurations", ())
    ours = [target for target in targets if target["QueueArn"].endswith(f":{queue}") and not _is_filtered(target)]
    if missing := sorted(_BUCKET_EVENTS - {event for target in ours for event in target["Events"]}):
        message = f"it does not send every {' and '.join(missing)} event to {queue}, so changes wait for a sweep"
        yield Finding("broken", message, REDEPLOY)


def _is_filtered(target: Values) -> bool:
    return any(rule.get("Value") for rule in target.get("Filter", {}).get("Key", {}).get("FilterRules", ()))


@passes_with("its stream and point-in-time recovery are on")
def table(context: CheckContext) -> Iterator[Finding]:
    dynamodb, name = context.client("dynamodb"), context.stack.wiring.table_name
    stream = dynamodb.describe_table(TableName=name)["Table"].get("StreamSpecification", {})
    if not stream.get("StreamEnabled") or stream.get("StreamViewType") != "NEW_AND_OLD_IMAGES":
        remedy = "turn it on with NEW_AND_OLD_IMAGES, then point the stream's mappings and roles at its new ARN"
        yield Finding("broken", "it has no stream of new and old images, so no work is routed", remedy)
    backups = dynamodb.describe_continuous_backups(TableName=name)["ContinuousBackupsDescription"]
    if backups.get("PointInTimeRecoveryDescription", {}).get("PointInTimeRecoveryStatus") != "ENABLED":
        setting = "--point-in-time-recovery-specification PointInTimeRecoveryEnabled=true"
        command = context.aws_command(f"dynamodb update-continuous-backups --table-name {name} {setting}")
        yield Finding("broken", "point-in-time recovery is off", command)


def trail(context: CheckContext) -> Iterator[Finding]:
    if context.stack.parameters.get("DriftFromCloudTrail") != "true":
        return
    cloudtrail, harm = context.client("cloudtrail"), "so drift waits for a sweep"
    trails = [entry["TrailARN"] for entry in cloudtrail.describe_trails(includeShadowTrails=True)["trailList"]]
    suitable = [arn for arn in trails if _logs_writes(cloudtrail.get_event_selectors(TrailName=arn))]
    if logging := [arn for arn in suitable if cloudtrail.get_trail_status(Name=arn)["IsLogging"]]:
        yield Finding("ok", f"{logging[0]} logs writes")
    elif suitable:
        command = f"aws cloudtrail start-logging --name {suitable[0]} --region {suitable[0].split(':')[3]}"
        yield Finding("broken", f"{suitable[0]} is stopped, {harm}", command)
    else:
        message = f"the region has {counted(len(trails), 'trail')}, and none logs management writes, {harm}"
        yield Finding("broken", message, "set one up (docs/how-to/monitor.md), or turn DriftFromCloudTrail off")


def _logs_writes(selectors: Values) -> bool:
    for selector in selectors.get("AdvancedEventSelectors", ()):
        equals = {field["Field"]: field.get("Equals", ()) for field in selector["FieldSelectors"]}
        if "Management" in equals.get("eventCategory", ()) and "false" in equals.get("readOnly", ["false"]):
            return True
    return any(
        selector.get("IncludeManagementEvents", True) and selector.get("ReadWriteType") != "ReadOnly"
        for selector in selectors.get("EventSelectors", ())
    )
