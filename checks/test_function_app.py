"""The Function app's package in Microsoft's worker, fed from Azurite.

The Functions host cannot be installed from a package registry, so the sandbox's stand-in polls, decodes and gives up.
"""

import base64
import json
import platform
import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml
from azure.core.exceptions import HttpResponseError

from checks.support.azurite import azurite
from checks.support.packages import assert_built_for, assert_imports_alone, libraries, pins
from checks.support.tools import OFFLINE, ONLINE, PYTHON313, ROOT, SAILPLANE, TOOLS, run, started, until
from sailplane.adapters.terraform.binaries import AZURE, local_binary
from sailplane.sandbox.functions.azure_host import HOST, StorageQueueSource
from sailplane.sandbox.functions.runtime import Outcome
from sailplane.sandbox.stack.azure_half import MANIFESTS_QUEUE, STORAGE_ACCOUNT, WORK_QUEUE
from tests.flow.azure.groups import group, identity
from tests.support.builders import secret

LIBRARIES = ".python_packages/lib/site-packages"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The zip file, unpacked."""
    assert platform.machine() == "x86_64", "Azure's package runs only there"
    folder = tmp_path_factory.mktemp("package")
    run("make", "-C", ROOT, "azure-package", f"DIST={folder}", f"PYTHON313={PYTHON313}", env=ONLINE)
    with zipfile.ZipFile(folder / "azure.zip") as archive:
        archive.extractall(folder / "wwwroot")
    return folder / "wwwroot"


class App:
    """The sandbox runs Lambda's functions in the background. The Function app gets a message when a test says so."""

    def __init__(self, package, storage, cleanup):
        from sailplane.sandbox.cloud import Cloud
        from sailplane.sandbox.functions.dispatcher import Dispatcher
        from sailplane.sandbox.functions.workers import WorkerPool
        from sailplane.sandbox.loopback import serve
        from sailplane.sandbox.stack.deployment import Deployment
        from sailplane.sandbox.stack.template import Template

        cloud = Cloud()
        workers = cleanup.enter_context(closing(WorkerPool(sys.__stderr__.buffer)))
        template = Template.sailplane({"AzureWorkQueueUrl": storage.url(WORK_QUEUE)})
        deployment = Deployment(cloud, cleanup.enter_context(serve(cloud)), template, workers.invoke)
        sources = deployment.functions.sources
        [function, _] = (source.function for source in sources if isinstance(source, StorageQueueSource))
        sources[:] = [source for source in sources if source.function is not function]
        cleanup.enter_context(closing(Dispatcher(deployment.functions)))

        self.environment = OFFLINE | deployment.environment
        self.queue = lambda name: storage.queue(STORAGE_ACCOUNT, name)
        self._triggers = {
            name: StorageQueueSource(function, storage, STORAGE_ACCOUNT, name) for name in (WORK_QUEUE, MANIFESTS_QUEUE)
        }
        script = Path(__file__).parent / "support/functions_worker.py"
        runtime = TOOLS / "functions-runtime/lib/python3.13/site-packages"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._worker = cleanup.enter_context(
            started(PYTHON313, "-I", "-S", "-B", script, package, runtime, env=function.environment, **pipes)
        )
        self.index = json.loads(self._worker.stdout.readline())

    def deliver(self, queue):
        """The outcome for the next message, or None if there is none to give the function."""
        if not (delivery := self._triggers[queue].take()):
            return None
        print(json.dumps(delivery.event), file=self._worker.stdin, flush=True)
        failure = json.loads(self._worker.stdout.readline())
        outcome = Outcome(failure, failed=failure is not None)
        delivery.settle(outcome)
        return outcome

    def send(self, queue, body):
        self.queue(queue).send(base64.b64encode(body).decode())

    def sailplane(self, *arguments):
        return json.loads(run(SAILPLANE, *arguments, "-o", "json", env=self.environment))


@pytest.fixture(scope="module")
def app(package, tmp_path_factory):
    with ExitStack() as cleanup:
        yield App(package, cleanup.enter_context(azurite(tmp_path_factory.mktemp("azurite"))), cleanup)


def test_the_package_holds_only_its_own_pins_and_imports_alone(package):
    assert json.loads((package / "host.json").read_text()) == HOST
    assert_built_for("x86_64", package)
    installed = libraries(package / LIBRARIES)
    assert installed == pins("azure", "provider")
    assert not installed.keys() & {"aws-lambda-powertools", "azure-storage-queue"}
    sdks = ("azure.mgmt.appcontainers", "azure.mgmt.loganalytics", "azure.mgmt.resource.resources")
    assert_imports_alone([package / LIBRARIES, package], "sailplane.triggers.azure_app", "function_app", *sdks)
    assert_imports_alone([package / LIBRARIES, package], "sailplane.triggers.azure_providers")


def test_the_package_and_the_provider_fit_the_plans_temporary_disk(package):
    """Azure may unpack the package there too. The provider's download is kept until its program is unpacked."""
    unpacked = sum(file.stat().st_size for file in package.rglob("*") if file.is_file())
    assert unpacked + AZURE.size + local_binary(AZURE).stat().st_size < 0.8e9


def test_the_worker_indexes_both_triggers(app):
    assert {name: (b["type"], b["queueName"], b["connection"]) for name, b in app.index.items()} == {
        "intake": ("queueTrigger", MANIFESTS_QUEUE, "SAILPLANE_QUEUES"),
        "reconcile": ("queueTrigger", WORK_QUEUE, "SAILPLANE_QUEUES"),
    }


def test_a_manifest_and_the_work_that_lambda_relays_bring_a_group_to_ready(app):
    app.send(MANIFESTS_QUEUE, yaml.safe_dump(group(tags={"café": "<&>"}), allow_unicode=True).encode())
    assert app.deliver(MANIFESTS_QUEUE) == Outcome(None)

    def is_ready():
        if not (outcome := app.deliver(WORK_QUEUE)):
            return None
        assert outcome == Outcome(None)
        status = app.sailplane("get", "resourcegroup", "shop")["status"]
        return ("Ready", "True") in [(found["type"], found["status"]) for found in status["conditions"]] and status

    assert until(is_ready)["atProvider"]["tags"]["café"] == "<&>"
    assert app.queue(MANIFESTS_QUEUE).size == 0


def test_the_packages_own_libraries_run_the_provider(app):
    app.send(MANIFESTS_QUEUE, yaml.safe_dump_all([group(), identity()]).encode())
    assert app.deliver(MANIFESTS_QUEUE) == Outcome(None)

    def is_made():
        if not (outcome := app.deliver(WORK_QUEUE)):
            return None
        assert outcome == Outcome(None)
        return app.sailplane("get", "userassignedidentity", "web")["status"].get("atProvider", {}).get("id")

    assert until(is_made).endswith("/userAssignedIdentities/web")


def test_a_manifest_of_48_kib_is_the_largest(app):
    largest = yaml.safe_dump(secret("full", "default", key="value")).encode().ljust(48 * 1024, b"#")
    with pytest.raises(HttpResponseError, match="RequestBodyTooLarge"):
        app.send(MANIFESTS_QUEUE, largest + b"#")
    app.send(MANIFESTS_QUEUE, largest)
    assert app.deliver(MANIFESTS_QUEUE) == Outcome(None)
    assert app.sailplane("get", "secret", "full")["metadata"]["name"] == "full"


def test_bad_text_is_rejected_and_what_is_not_base64_is_poison(app):
    app.send(MANIFESTS_QUEUE, b"kind: \xff")
    assert app.deliver(MANIFESTS_QUEUE) == Outcome(None)
    assert [event["data"]["reason"] for event in app.sailplane("events", "-A")].count("Rejected") == 1

    app.queue(MANIFESTS_QUEUE).send("kind: ResourceGroup")
    assert app.deliver(MANIFESTS_QUEUE) is None
    assert app.queue(f"{MANIFESTS_QUEUE}-poison").visible == ["kind: ResourceGroup"]
    assert app.queue(MANIFESTS_QUEUE).size == 0


def test_a_message_that_keeps_failing_is_retried_and_then_poison(app):
    work, poison = app.queue(WORK_QUEUE), app.queue(f"{WORK_QUEUE}-poison")
    app.send(WORK_QUEUE, b"no work")

    def fails():  # The other tests' resources may still have work.
        return (outcome := app.deliver(WORK_QUEUE)) and outcome.failed and outcome.payload

    for _ in range(HOST["extensions"]["queues"]["maxDequeueCount"] - 1):
        assert "it is not a work message for Azure" in until(fails)
        assert "bm8gd29yaw==" not in work.visible + poison.visible
        work.skip_delay()
    until(fails)
    assert poison.visible == ["bm8gd29yaw=="]
