"""The sandbox in real time, with real worker processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import boto3
import pytest
from azure.storage.queue import QueueClient, TextBase64EncodePolicy

from sailplane.adapters.azure_connections import AzureConnector
from sailplane.sandbox.server import Sandbox
from sailplane.sandbox.stack.template import Template
from tests.flow.azure.groups import group
from tests.sandbox import toy

REPOSITORY = Path(__file__).parents[2]
# Prints the id of a worker that is in the middle of an invocation, and serves until it is stopped.
HOST_PROGRAM = """
import json, time, boto3
from sailplane.sandbox.server import Sandbox
from sailplane.sandbox.stack.template import Template
from tests.sandbox import toy

with Sandbox(template=Template.parse(toy.TEMPLATE)) as sandbox:
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl=sandbox.environment["SAILPLANE_QUEUE_URL"], MessageBody="hang")
    print(json.loads(toy.drain(sqs, "Seen", WaitTimeSeconds=20)[0])["pid"], flush=True)
    time.sleep(60)
"""


def toy_sandbox(log_file=None, **parameters):
    return Sandbox(log_file=log_file, template=Template.parse(toy.TEMPLATE, parameters))


def invoke(order):
    reply = boto3.Session().client("lambda").invoke(FunctionName="sailplane-Toy", Payload=json.dumps({"order": order}))
    return json.load(reply["Payload"])


def has_ended(pid):
    """An orphan that has exited may wait to be collected."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "(zombie)" in status.read_text()


def test_a_message_reaches_a_warm_worker_which_ends_with_the_block(tmp_path, monkeypatch):
    sandbox = toy_sandbox(tmp_path / "log")
    monkeypatch.setenv("AWS_PROFILE", "production")
    monkeypatch.setenv("PRIVATE_TOKEN", "x")
    with sandbox:
        reply = invoke("rest")
        sqs = boto3.Session().client("sqs")
        toy.drain(sqs, "Seen")
        sqs.send_message(QueueUrl=sandbox.environment["SAILPLANE_QUEUE_URL"], MessageBody="rest", DelaySeconds=1)
        [event] = map(json.loads, toy.drain(sqs, "Seen", WaitTimeSeconds=20))
        with urlopen(f"{sandbox.environment['AWS_ENDPOINT_URL']}/_sailplane/calls") as calls:
            assert json.load(calls) == {"sqs:SendMessage": 2}
    assert event["pid"] == reply["pid"] != os.getpid()
    assert {"AWS_PROFILE", "PRIVATE_TOKEN"}.isdisjoint(reply["environment"])
    assert has_ended(reply["pid"])
    assert "toy ran" in (tmp_path / "log").read_text()
    assert os.environ["AWS_PROFILE"] == "production"


def test_a_worker_that_dies_is_replaced():
    with toy_sandbox():
        assert invoke("exit")["errorMessage"].endswith("exit status 3")
        assert invoke("rest")["batchItemFailures"] == []


def test_a_function_is_killed_at_its_timeout():
    with toy_sandbox(Seconds="1"):
        assert invoke("hang")["errorType"] == "Sandbox.Timedout"


def test_sailplanes_own_stack_gives_the_documented_environment_and_reconciles_azure():
    with Sandbox() as sandbox:
        queue = QueueClient.from_queue_url(
            sandbox.environment["SAILPLANE_AZURE_QUEUE_URL"], "sig=any", message_encode_policy=TextBase64EncodePolicy()
        )
        queue.send_message(json.dumps(group()))
        arm, deadline = AzureConnector.for_caller("")(None, {}).api(""), time.monotonic() + 120
        while [found["name"] for found in arm.pages("resource_groups.list")] != ["shop"]:
            assert time.monotonic() < deadline, "the group was not created"
            time.sleep(0.1)
        with urlopen(f"{sandbox.environment['AWS_ENDPOINT_URL']}/_sailplane/calls") as calls:
            assert json.load(calls)["arm:PUT resourceGroups"] == 1
        [stack] = boto3.Session().client("cloudformation").describe_stacks(StackName="sailplane")["Stacks"]
    assert "SweepFunction" in {output["OutputKey"] for output in stack["Outputs"]}
    assert sandbox.environment.keys() == {
        *(f"AWS_{name}" for name in ("ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "DEFAULT_REGION")),
        *(f"SAILPLANE_{name}" for name in ("STACK", "BUCKET", "TABLE", "QUEUE_URL", "TOPIC_ARN")),
        *(f"SAILPLANE_{name}" for name in ("ARM_ENDPOINT", "ARM_CA_BUNDLE", "AZURE_SUBSCRIPTION", "AZURE_QUEUE_URL")),
        *(f"AZURE_{name}" for name in ("AUTHORITY_HOST", "TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
    }


def test_the_users_profile_is_never_read():
    program = "from sailplane.sandbox.server import Sandbox\nwith Sandbox(): print('serving')"
    result = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"AWS_PROFILE": "absent"}, capture_output=True
    )
    assert (result.stdout, result.stderr) == (b"serving\n", b"")


def test_a_taken_port_is_an_error_that_changes_nothing():
    before = dict(os.environ)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        Sandbox(port=taken.getsockname()[1]).__enter__()
    assert os.environ == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_no_worker_outlives_the_sandbox(stop):
    # A shell's background job inherits an ignored SIGINT.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{HOST_PROGRAM}"
    with subprocess.Popen([sys.executable, "-c", program], cwd=REPOSITORY, stdout=subprocess.PIPE) as host:
        try:
            worker = int(host.stdout.readline())
            assert not has_ended(worker)
            host.send_signal(stop)
            host.wait(10)
        finally:
            host.kill()
    deadline = time.monotonic() + 10
    while not has_ended(worker):
        assert time.monotonic() < deadline, "the worker is still running"
        time.sleep(0.05)
