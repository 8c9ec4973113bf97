"""Resource Manager's adapter, through the real SDKs."""

import socket

import pytest
from azure.core.credentials import AccessToken
from werkzeug import Response

from sailplane.adapters import entra
from sailplane.adapters.arm import Arm
from sailplane.engine.api.errors import ReconcileError, Retryable, Terminal, Waiting
from sailplane.kinds.azure.api import NOT_FOUND
from sailplane.sandbox.azure.call import json_reply
from sailplane.sandbox.azure.entra import TOKEN_SECONDS
from sailplane.sandbox.identity import AZURE_SUBSCRIPTION, AZURE_TENANT
from tests.sandbox.azure_clients import app

PLACE = {"location": "eastus"}
GET_GROUP = ("resource_groups.get", "shop")
PUT_GROUP = ("resource_groups.create_or_update", "shop", PLACE)


class Fixed:
    def __init__(self, token="user"):
        self.token = token

    def get_token(self, *scopes, **options):
        return AccessToken(self.token, 2**40)


@pytest.fixture
def identity(cloud, monkeypatch):
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", cloud.endpoint)
    return entra.with_secret(entra.PUBLIC_AUTHORITY, AZURE_TENANT, "tester", "secret")


@pytest.fixture
def arm(cloud, identity):
    arm = Arm(identity, AZURE_SUBSCRIPTION, cloud.endpoint)
    arm.call(*PUT_GROUP)
    return arm


def problem_of(call, *arguments):
    with pytest.raises(ReconcileError) as caught:
        call(*arguments)
    return caught.value


def answer(cloud, pattern, response):
    cloud.application.interceptors.append(lambda call, proceed: response if call.name == pattern else proceed(call))


def test_a_resource_lives_and_dies_with_one_request_a_step(cloud, arm):
    start = len(cloud.log)
    assert problem_of(arm.call, "managed_environments.get", "shop", "main").code == NOT_FOUND
    created = arm.call("managed_environments.begin_create_or_update", "shop", "main", PLACE)
    assert created.body["properties"]["provisioningState"] != "Succeeded"
    assert arm.failure_of(created.operation) is None
    busy = problem_of(arm.call, "managed_environments.begin_create_or_update", "shop", "main", PLACE)
    assert isinstance(busy, Waiting)

    cloud.advance(60)
    assert arm.call("managed_environments.get", "shop", "main").body["properties"]["provisioningState"] == "Succeeded"
    deleted = arm.call("managed_environments.begin_delete", "shop", "main")
    assert (deleted.body, bool(deleted.operation)) == ({}, True)
    cloud.advance(60)
    assert arm.call("managed_environments.begin_delete", "shop", "main") == ({}, None)
    assert len(cloud.log) - start == 7


def test_a_success_that_the_sdk_does_not_expect_is_a_success(cloud, arm):
    answer(cloud, "arm:POST listSecrets", Response(status=204))
    assert arm.call("container_apps.list_secrets", "shop", "web").body == {}


def test_a_listing_follows_every_page_and_keeps_what_the_sdk_does_not_know(cloud, arm):
    for number in range(120):
        cloud.arm(f"resourceGroups/g{number}", "PUT", PLACE)
    start = len(cloud.log)
    assert len({group["name"] for group in arm.pages("resource_groups.list")}) == 121
    assert len(cloud.log) - start > 1

    cloud.fail("arm:GET resourceGroups", "TooManyRequests", 429, when=lambda call: len(call.request.args) > 1)
    assert isinstance(problem_of(list, arm.pages("resource_groups.list")), Retryable)

    cloud.arm("resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main", "PUT", PLACE)
    cloud.advance(60)
    arm.call("container_apps.begin_create_or_update", "shop", "web", app())
    assert list(arm.pages("container_apps.list_by_subscription")) == [
        arm.call("container_apps.get", "shop", "web").body
    ]
    novel = {"id": "x", "systemData": {"createdAt": "2026-01-02T03:04:05.1234567"}, "properties": {"novelty": None}}
    answer(cloud, "arm:GET containerApps", json_reply({"value": [novel]}))
    assert list(arm.pages("container_apps.list_by_subscription")) == [novel]


def test_each_refusal_is_sorted_and_none_is_retried(cloud, arm):
    for status, code, kind, unknown_outcome in [
        (400, "InvalidParameter", Terminal, False),
        (401, "InvalidAuthenticationTokenTenant", Terminal, False),
        (403, "AuthorizationFailed", Terminal, False),
        (404, "InvalidResourceType", Terminal, False),
        (404, "SubscriptionNotFound", Terminal, False),
        (408, "RequestTimeout", Retryable, True),
        (409, "MissingSubscriptionRegistration", Retryable, False),
        (429, "TooManyRequests", Retryable, False),
        (500, "InternalServerError", Retryable, True),
        (503, "ServiceUnavailable", Retryable, True),
    ]:
        for request, writes in ((PUT_GROUP, True), (GET_GROUP, False)):
            cloud.fail("arm:*", code, status, message="Because.", retry_after=17)
            start = len(cloud.log)
            problem = problem_of(arm.call, *request)
            assert (type(problem), problem.code, len(cloud.log) - start) == (kind, code, 1)
            assert problem.message == f"{request[0]}: {code}: Because."
            if kind is Retryable:
                assert (problem.retry_after, problem.unknown_outcome) == (17, unknown_outcome and writes)

    cloud.fail("arm:*", "ContainerAppOperationInProgress", 409, retry_after=9)
    assert problem_of(arm.call, *PUT_GROUP).at_least == 9
    quoted = '{"error": {"code": "ManagedEnvironmentOperationInProgress"}}'
    cloud.fail("arm:*", "ProviderError", 409, message=quoted)
    assert isinstance(problem_of(arm.call, *PUT_GROUP), Waiting)


@pytest.mark.parametrize("status", [200, 502])
@pytest.mark.parametrize("content_type", ["text/html", "application/json"])
def test_a_reply_that_is_not_json_leaves_a_write_unknown(cloud, arm, status, content_type):
    answer(cloud, "arm:PUT resourceGroups", Response("<html>hunter2", status, content_type=content_type))
    problem = problem_of(arm.call, *PUT_GROUP)
    assert (type(problem), problem.unknown_outcome) == (Retryable, True)
    assert "hunter2" not in problem.message


def test_a_lost_reply_is_unknown_and_a_refused_connection_is_not(cloud, arm):
    def hang_up(call, proceed):
        proceed(call)
        raise ConnectionResetError

    cloud.application.interceptors.append(hang_up)
    assert problem_of(arm.call, "resource_groups.create_or_update", "new", PLACE).unknown_outcome
    cloud.application.interceptors.remove(hang_up)
    assert cloud.arm("resourceGroups/new")

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        unreachable = Arm(Fixed(), AZURE_SUBSCRIPTION, f"http://127.0.0.1:{silent.getsockname()[1]}")
        problem = problem_of(unreachable.call, *PUT_GROUP)
    assert (type(problem), problem.unknown_outcome) == (Retryable, False)


def test_a_token_is_kept_until_it_expires(cloud, arm, identity):
    stale = Arm(Fixed(identity.get_token(f"{cloud.endpoint}/.default").token), AZURE_SUBSCRIPTION, cloud.endpoint)
    assert list(arm.pages("workspaces.list")) == []
    assert len(cloud.application.azure.entra.grants) == 1
    cloud.advance(TOKEN_SECONDS)
    assert arm.call(*GET_GROUP).body["name"] == "shop"
    assert len(cloud.application.azure.entra.grants) == 2
    problem = problem_of(stale.call, *PUT_GROUP)
    assert (type(problem), problem.code, problem.unknown_outcome) == (Retryable, "ExpiredAuthenticationToken", False)


def test_an_operation_tells_why_it_failed_and_only_to_resource_manager(cloud, arm):
    url = arm.call("managed_environments.begin_create_or_update", "shop", "main", PLACE).operation
    start = len(cloud.log)
    assert arm.failure_of(url.replace("127.0.0.1", "localhost")) is None
    assert len(cloud.log) == start
    for status in (401, 429, 503):
        cloud.fail("arm:*", "Unrelated", status)
        assert isinstance(problem_of(arm.failure_of, url), Retryable)
    for status in (403, 404):
        cloud.fail("arm:*", "Unrelated", status)
        assert arm.failure_of(url) is None

    for body, status, expected in [
        ({"status": "Succeeded", "error": None}, 200, None),
        ({"status": "Failed", "error": {"code": "BadImage", "message": "No such tag."}}, 200, "BadImage: No such tag."),
        ({"error": {"code": "BadImage", "message": "No such tag."}}, 400, "BadImage: No such tag."),
    ]:
        answer(cloud, cloud.log[-1].name, json_reply(body, status))
        assert arm.failure_of(url) == expected
        cloud.application.interceptors.pop()


def test_an_errors_details_are_in_its_message(cloud, arm):
    url = arm.call("managed_environments.begin_create_or_update", "shop", "main", PLACE).operation
    inner = {"Code": "TooBig", "Target": "cpu", "Message": "At most 4."}
    nested = [{"code": "Invalid", "message": None, "details": [inner, inner]}, None, "text"]
    many = [{"code": f"E{number}"} for number in range(50)]
    for details, expected in [
        (nested, " (Invalid; TooBig: cpu: At most 4.)"),
        (many, f" ({'; '.join(detail['code'] for detail in many[:10])})"),
        (None, ""),
    ]:
        error = {"code": "BadRequest", "message": "See the details.", "details": details}
        for body in ({"error": error}, error):
            cloud.application.interceptors.append(lambda call, proceed, body=body: json_reply(body, 400))
            problem = problem_of(arm.call, *PUT_GROUP)
            assert (problem.code, problem.message) == ("BadRequest", f"{PUT_GROUP[0]}: {arm.failure_of(url)}")
            assert arm.failure_of(url) == f"BadRequest: See the details.{expected}"
            cloud.application.interceptors.pop()
