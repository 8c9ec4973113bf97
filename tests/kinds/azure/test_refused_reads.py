"""A read beside a resource's own may be refused. The resource stays managed, and what was published stays."""

import math

import pytest

from tests.kinds.azure.apps import PATH, PUT, WEB, Shop, app, container, secret_entry
from tests.kinds.azure.groundwork import WORKSPACES, environment, group, published, workspace
from tests.support.builders import secret, with_spec

LIST_SECRETS, REVISIONS, RESTART = "arm:POST listSecrets", "arm:GET revisions", "arm:POST restart"
USES = [{"name": "LOGIN", "secretName": "db-login"}]


@pytest.fixture
def shop(estate):
    return Shop(estate)


def refuse(estate, pattern, code="AuthorizationFailed", status=403):
    return estate.fail(pattern, code, status, times=math.inf)


def publishing(document):
    return with_spec(document, writeConnectionSecretToRef={"name": "out", "namespace": "apps"})


def vault(value="first-value"):
    return secret("vault", dbName="db-login", db=value)


def user(tag=1):
    return app(container(tag, env=USES), secret=[secret_entry()])


@pytest.mark.parametrize(("code", "status"), [("AuthorizationFailed", 403), ("ScopeLocked", 409)])
def test_a_workspace_whose_keys_are_refused_is_updated_and_deleted_and_its_secret_stays(estate, code, status):
    path, label = f"{WORKSPACES}/logs", "Workspace/logs"
    estate.apply(group(), publishing(workspace()))
    keys, refusal = published(estate, "out"), refuse(estate, "arm:POST sharedKeys", code, status)
    estate.apply(group(), publishing(workspace(retentionInDays=60)), seconds=60)
    assert estate.cloud.arm(path)["properties"]["retentionInDays"] == estate.at_provider(label)["retentionInDays"] == 60
    assert (estate.condition(label, "Ready")["status"], published(estate, "out")) == ("True", keys)
    assert f"get_shared_keys: {code}" in estate.message(label)

    refusal.remaining = 0
    estate.sweep()
    estate.assert_settled(2)
    refusal.remaining = math.inf
    estate.apply(group())
    assert (estate.cloud.arm(path), published(estate, "out")) == (None, None)


def test_an_app_whose_secrets_are_refused_is_still_updated_rotated_and_deleted(shop):
    refusal = refuse(shop, LIST_SECRETS)

    def writes(*documents):
        start = len(shop.log)
        shop.apply(*documents)
        assert [shop.condition(WEB, name)["status"] for name in ("Ready", "Synced")] == ["True", "True"]
        assert "secrets' values cannot be checked" in shop.message(WEB, "UpToDate")
        return shop.cloud_writes(start)

    assert writes(vault(), publishing(user())) == writes(vault(), publishing(user(2))) == [PUT]
    assert writes(vault("second"), publishing(user(2))) == [PUT, RESTART]
    assert list(shop.running_secrets(PATH).values()) == [{"db-login": "second"}]
    assert published(shop, "out")["attribute.secret.0.value"] == "second"
    shop.assert_at_rest()

    refusal.remaining = 0
    shop.assert_at_rest()
    shop.assert_settled()
    refusal.remaining = math.inf
    shop.apply()
    assert shop.arm(PATH) is None


def test_an_update_does_not_drop_someone_elses_secret_that_cannot_be_read(shop):
    shop.settle(app())
    shop.edit(lambda properties: properties["configuration"].update(secrets=[{"name": "theirs", "value": "x"}]))
    refusal = refuse(shop, LIST_SECRETS)
    shop.apply(app(container(2)))
    assert "list_secrets: AuthorizationFailed" in shop.message(WEB)
    refusal.remaining = 0
    assert (shop.secrets, shop.cloud_writes()) == ({"theirs": "x"}, [PUT])


def test_a_message_that_cannot_be_scrubbed_gives_only_its_code(shop):
    shop.settle(vault(), user())
    refuse(shop, LIST_SECRETS)
    shop.fail(PUT, "ContainerAppSecretInvalid", 400, message="Not valid: some-stored-value", times=9)
    shop.apply(vault(), user(2))
    assert shop.message(WEB).startswith("ContainerAppSecretInvalid (Azure's message is left out")
    assert "some-stored-value" not in shop.stored()


def test_without_its_revisions_an_app_is_updated_and_loses_no_secret(shop):
    shop.settle(vault(), user())
    refusal = refuse(shop, REVISIONS)
    shop.apply(vault(), app(container(2)))
    assert (shop.template["containers"][0]["image"][-1], shop.secrets) == ("2", {"db-login": "first-value"})
    assert "revisions cannot be checked" in shop.message(WEB, "UpToDate")
    refusal.remaining = 0
    shop.sweep()
    shop.assert_settled()
    assert shop.secrets == {}


def test_a_rotation_waits_until_the_revisions_to_restart_can_be_listed(shop):
    shop.settle(vault(), user())
    refusal = refuse(shop, REVISIONS)
    shop.apply(vault("second"), user())
    assert "list_revisions: AuthorizationFailed" in shop.message(WEB)
    refusal.remaining = 0
    shop.sweep()
    assert list(shop.running_secrets(PATH).values()) == [{"db-login": "second"}]


def test_a_key_that_has_left_a_secret_does_not_leave_what_was_published(shop):
    observer = with_spec(publishing(user()), managementPolicies=["Observe"])
    shop.settle(vault(), publishing(user()))
    details = published(shop, "out")
    shop.apply(secret("vault", other="key"), observer, seconds=30)
    assert "the key dbName of Secret/apps/vault does not exist" in shop.message(WEB)
    assert published(shop, "out") == details


def test_the_connection_string_stays_published_while_it_cannot_be_read(estate):
    reference = {"name": "dapr", "namespace": "apps", "key": "url"}
    main = publishing(environment(daprApplicationInsightsConnectionStringSecretRef=reference))
    estate.apply(group(), secret("dapr", url="InstrumentationKey=1"), main)
    estate.apply(group(), secret("dapr", other="key"), main, seconds=30)
    assert "no Secret dapr with the key url" in estate.message("Environment/main")
    assert list(published(estate, "out").values()) == ["InstrumentationKey=1"]
