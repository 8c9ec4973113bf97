"""The parts of a group that have calls of their own."""

from sailplane.sandbox.identity import ACCOUNT
from tests.kinds.autoscaling.fleet import WEB, group, mixed, template
from tests.support.builders import with_spec

ATTACH, DETACH = "autoscaling:AttachTrafficSources", "autoscaling:DetachTrafficSources"
LAUNCHING = "autoscaling:EC2_INSTANCE_LAUNCHING"
BOOT = {"name": "boot", "lifecycleTransition": LAUNCHING}


def tags(fleet):
    return {tag["Key"]: (tag["Value"], tag["PropagateAtLaunch"]) for tag in fleet.described()["Tags"]}


def hooks(fleet):
    return {hook["LifecycleHookName"]: hook for hook in fleet.by_hand("describe_lifecycle_hooks")["LifecycleHooks"]}


def attached(fleet):
    return {source["Identifier"] for source in fleet.described()["TrafficSources"]}


def test_tags_change_and_go_but_those_of_others_stay(fleet):
    team, ecs = {"key": "team", "value": "web", "propagateAtLaunch": True}, {"key": "AmazonECSManaged"}
    fleet.apply(group(tag=[team, ecs, {"key": "cost", "value": "a"}]))
    owner = {key: tag for key, tag in tags(fleet).items() if key.startswith("sailplane:")}
    assert [propagates for _, propagates in owner.values()] == [False, False]
    assert tags(fleet) == owner | {"team": ("web", True), "cost": ("a", False), "AmazonECSManaged": ("", False)}

    theirs = {"Key": "patch", "Value": "night", "PropagateAtLaunch": True}
    fleet.autoscaling.create_or_update_tags(Tags=[theirs | {"ResourceId": "web", "ResourceType": "auto-scaling-group"}])
    fleet.apply(group(tag=[{"key": "team", "value": "shop"}]))
    spared = owner | {"patch": ("night", True), "AmazonECSManaged": ("", False)}
    assert tags(fleet) == spared | {"team": ("shop", False)}
    fleet.apply(group())
    fleet.assert_settled()
    assert tags(fleet) == spared
    assert {tag["key"] for tag in fleet.at_provider(WEB)["tag"]} == spared.keys()
    fleet.assert_at_rest()


def test_more_tags_change_than_one_call_takes(fleet):
    def many(prefix):
        return [{"key": f"{prefix}{number}"} for number in range(48)]

    fleet.apply(group(tag=many("old")))
    fleet.apply(group(tag=many("new")))
    fleet.assert_settled()
    assert {key for key in tags(fleet) if not key.startswith("sailplane:")} == {tag["key"] for tag in many("new")}


def test_a_process_resumes_only_under_the_settings_of_the_same_edit(fleet):
    fleet.add_version()
    fleet.apply(group(desiredCapacity=0, launchTemplate=template("1"), suspendedProcesses=["Launch"]))
    fleet.by_hand("set_desired_capacity", DesiredCapacity=2)
    fleet.apply(group(desiredCapacity=2, launchTemplate=template("2")))
    assert fleet.running_versions() == {"2"}

    serving = fleet.instances()
    fleet.apply(group(desiredCapacity=0, suspendedProcesses=["Terminate"]))
    fleet.apply(group(desiredCapacity=2))
    fleet.assert_settled()
    assert fleet.instances() == serving


def test_metrics_and_processes_are_switched_one_by_one(fleet):
    def switched():
        status = fleet.at_provider(WEB)
        assert len(status["enabledMetrics"]) == len(fleet.described()["EnabledMetrics"])
        return set(status["enabledMetrics"]), set(status["suspendedProcesses"])

    fleet.apply(group(enabledMetrics=["GroupMinSize"], suspendedProcesses=["AZRebalance"]))
    assert switched() == ({"GroupMinSize"}, {"AZRebalance"})
    fleet.by_hand("enable_metrics_collection", Metrics=["GroupTotalInstances"], Granularity="1Minute")
    fleet.by_hand("suspend_processes", ScalingProcesses=["HealthCheck"])
    fleet.apply(group(enabledMetrics=["GroupMaxSize"], suspendedProcesses=["AZRebalance", "ScheduledActions"]))
    assert switched() == ({"GroupMaxSize", "GroupTotalInstances"}, {"AZRebalance", "ScheduledActions", "HealthCheck"})
    fleet.apply(group(enabledMetrics=[]))
    fleet.assert_settled()
    assert switched() == ({"GroupTotalInstances"}, {"HealthCheck"})


def test_only_the_traffic_sources_that_were_declared_are_detached(fleet):
    ours = [fleet.target_group(f"ours{n}") for n in range(11)]
    theirs, classic = fleet.target_group("theirs"), fleet.classic_balancer("classic")
    fleet.apply(group(trafficSource=[{"identifier": arn} for arn in ours]))
    assert sorted(fleet.at_provider(WEB)["targetGroupArns"]) == sorted(ours)
    fleet.by_hand("attach_load_balancer_target_groups", TargetGroupARNs=[theirs])

    fleet.cloud.set_transition_seconds(300)
    calls = len(fleet.log)
    fleet.apply(group(trafficSource=[{"identifier": classic, "type": "elb"}]), seconds=200)
    assert fleet.state("Synced") == "True", "waiting is no failure"
    assert fleet.state("UpToDate") == "False"
    assert attached(fleet) == {*ours, theirs, classic}
    fleet.finish()
    fleet.finish()
    fleet.assert_settled()
    assert attached(fleet) == {theirs, classic}
    assert fleet.at_provider(WEB)["loadBalancers"] == [classic]
    assert fleet.cloud_writes(calls) == [ATTACH, DETACH, DETACH]

    fleet.apply(group())
    assert attached(fleet) == {theirs}
    fleet.assert_at_rest()


def test_a_traffic_source_that_is_declared_again_while_it_drains_comes_back(fleet):
    sources = [{"identifier": fleet.target_group("ours")}]
    fleet.apply(group(trafficSource=sources))
    fleet.cloud.set_transition_seconds(100)
    fleet.apply(group(), seconds=10)
    fleet.apply(group(trafficSource=sources))
    fleet.advance(200)
    fleet.assert_settled()
    assert attached(fleet) == {sources[0]["identifier"]}


def test_a_group_keeps_its_traffic_source_until_the_next_one_serves(fleet):
    def on(identifier, **options):
        fleet.apply(group(minSize=1, trafficSource=[{"identifier": identifier}]), **options)

    def states():
        listed = fleet.by_hand("describe_traffic_sources")["TrafficSources"]
        return {source["Identifier"]: source["State"] for source in listed}

    blue, green = fleet.target_group("blue"), fleet.target_group("green")
    on(blue)
    on("misspelt", seconds=10)
    assert "may not be valid" in fleet.message(WEB)
    fleet.by_hand("start_instance_refresh", Preferences={"InstanceWarmup": 1000})
    on(green, seconds=30)
    assert states() == {blue: "Added"}

    fleet.by_hand("cancel_instance_refresh", WaitForTransitioningInstances=False)
    fleet.cloud.set_transition_seconds(300)
    fleet.run(100)
    assert states() == {blue: "Added", green: "Adding"}
    fleet.run(350)
    assert states() == {blue: "Removing", green: "Added"}
    on(blue, seconds=10)
    assert states() == {blue: "Removing", green: "Added"}
    fleet.run(1500)
    fleet.assert_settled()
    assert states() == {blue: "Added"}


def test_a_group_at_its_quota_detaches_first(fleet):
    lattice = [{"identifier": f"arn:aws:vpc-lattice:us-east-1:{ACCOUNT}:targetgroup/tg-{n}"} for n in range(6)]
    fleet.apply(group(trafficSource=lattice))
    assert "at most 5" in fleet.message(WEB)
    fleet.apply(group(trafficSource=lattice[:5]))
    calls = len(fleet.log)
    fleet.apply(group(trafficSource=lattice[1:]))
    fleet.assert_settled()
    assert fleet.cloud_writes(calls) == [DETACH, ATTACH]


def test_a_removal_that_the_sdk_repeats_after_a_lost_reply_is_no_failure(fleet):
    sources = [{"identifier": fleet.target_group("ours")}]
    fleet.apply(group(maxSize=0, initialLifecycleHook=[BOOT], warmPool={}, trafficSource=sources))
    fleet.cloud.set_transition_seconds(0)
    for call in ("autoscaling:DeleteLifecycleHook", "autoscaling:DeleteWarmPool", DETACH):
        fleet.fail(call, after=True)
    fleet.apply(group(maxSize=0))
    fleet.assert_settled()
    assert (hooks(fleet), attached(fleet), fleet.described().get("WarmPoolConfiguration")) == ({}, set(), None)
    assert not fleet.events("Failed")


def test_a_group_that_is_not_found_just_after_its_creation_is_tried_again(fleet):
    fleet.fail("autoscaling:SuspendProcesses", "ValidationError", 400, message="Group web not found")
    fleet.apply(group(suspendedProcesses=["AZRebalance"]))
    fleet.assert_settled()
    assert not fleet.events("Failed")


def test_hooks_are_there_for_the_first_launch_and_then_kept(fleet):
    notifying = {
        "notificationTargetArn": f"arn:aws:sns:us-east-1:{ACCOUNT}:boot",
        "roleArn": f"arn:aws:iam::{ACCOUNT}:role/notify",
        "notificationMetadata": "{}",
        "heartbeatTimeout": 60,
        "defaultResult": "CONTINUE",
    }
    fleet.cloud.set_transition_seconds(30)
    fleet.apply(group(minSize=1, initialLifecycleHook=[BOOT | notifying]), seconds=10)
    assert [instance["LifecycleState"] for instance in fleet.described()["Instances"]] == ["Pending:Wait"]
    fleet.finish()
    assert fleet.at_provider(WEB)["initialLifecycleHook"] == [BOOT | notifying]

    fleet.by_hand("put_lifecycle_hook", LifecycleHookName="theirs", LifecycleTransition=LAUNCHING)
    fleet.apply(group(minSize=1, initialLifecycleHook=[BOOT, BOOT | {"name": "second"}]))
    fleet.assert_settled()
    found = hooks(fleet)
    assert not found["boot"].pop("NotificationMetadata").strip()
    assert found["boot"] == found["theirs"] | {
        "LifecycleHookName": "boot",
        "HeartbeatTimeout": 60,
        "GlobalTimeout": 6000,
    }

    fleet.by_hand("delete_lifecycle_hook", LifecycleHookName="second")
    fleet.sweep()
    assert hooks(fleet).keys() == {"boot", "second", "theirs"}
    fleet.apply(group(minSize=1))
    assert hooks(fleet).keys() == {"theirs"}


def test_init_provider_sets_the_side_parts_once_and_costs_no_call_later(fleet):
    initial = {"initialLifecycleHook": [BOOT], "warmPool": {}, "suspendedProcesses": ["AZRebalance"]}
    fleet.apply(with_spec(group(), initProvider=initial))
    fleet.assert_settled()
    assert hooks(fleet).keys() == {"boot"}
    assert fleet.described()["WarmPoolSize"] == 4
    fleet.by_hand("resume_processes", ScalingProcesses=["AZRebalance"])
    fleet.assert_at_rest()
    calls = len(fleet.log)
    fleet.sweep()
    assert fleet.cloud_calls(calls) == ["autoscaling:DescribeAutoScalingGroups"]


def test_a_warm_pool_is_made_changed_reset_and_drained(fleet):
    def pool():
        fleet.assert_settled()
        return fleet.at_provider(WEB).get("warmPool")

    fleet.apply(group(warmPool={"minSize": 0}))
    defaults = pool()
    assert defaults == {"minSize": 0, "poolState": "Stopped"}
    declared = {"minSize": 1, "maxGroupPreparedCapacity": 2, "poolState": "Running"}
    fleet.apply(group(warmPool=declared | {"instanceReusePolicy": {"reuseOnScaleIn": True}}))
    assert pool() == declared | {"instanceReusePolicy": {"reuseOnScaleIn": True}}
    fleet.apply(group(warmPool={}))
    assert pool() == defaults | {"instanceReusePolicy": {"reuseOnScaleIn": False}}
    fleet.assert_at_rest()

    # Spot cannot be had beside a warm pool, so the pool has to go first.
    fleet.apply(group(**mixed(onDemandPercentageAboveBaseCapacity=0)))
    assert pool() is None
    assert "WarmPoolConfiguration" not in fleet.described()
    assert [call["ForceDelete"] for call in fleet.sent("autoscaling:DeleteWarmPool")] == [False]
    assert "Failed" not in fleet.reasons(WEB)


def test_a_pool_that_is_declared_again_while_it_drains_fills_up_again(fleet):
    fleet.apply(group(warmPool={}))
    fleet.advance(10)
    fleet.cloud.set_transition_seconds(100)
    fleet.apply(group(), seconds=10)
    assert fleet.described()["WarmPoolConfiguration"]["MaxGroupPreparedCapacity"] == 0
    fleet.apply(group(warmPool={}))
    fleet.assert_settled()
    assert "MaxGroupPreparedCapacity" not in fleet.described()["WarmPoolConfiguration"]

    calls = len(fleet.log)
    fleet.apply(group(forceDeleteWarmPool=True))
    assert fleet.cloud_writes(calls) == ["autoscaling:DeleteWarmPool"]
    assert "WarmPoolConfiguration" not in fleet.described()
