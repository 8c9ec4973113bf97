"""Secrets reach the running app whole, stay while they are needed, and show nowhere else."""

import json

import pytest

from sailplane.engine.api.digests import digest
from sailplane.kinds.azure.scrubbing import scrubbed
from sailplane.sandbox.azure.call import json_reply
from tests.kinds.azure.apps import PATH, PUT, WEB, Shop, app, container, key, secret_entry
from tests.kinds.azure.groundwork import published
from tests.support.builders import annotated, secret, with_spec

RESTART = "arm:POST restart"
VAULTED = "https://shop.vault.azure.net/secrets/api"
USES = [{"name": "LOGIN", "secretName": "db-login"}]


@pytest.fixture
def shop(estate):
    return Shop(estate)


def vault(value="first-value", **more):
    return secret("vault", **{"dbName": "db-login", "db": value} | more)


def user(tag=1, **fields):
    return app(container(tag, env=USES), **{"secret": [secret_entry()]} | fields)


def add_theirs(name):
    return lambda properties: properties["configuration"]["secrets"].append({"name": name, "value": "their-value"})


def running(shop):
    return [values.get("db-login") for values in shop.running_secrets(PATH).values()]


def test_an_update_sends_every_secret_whole(shop):
    def meddle(properties):
        add_theirs("theirs")(properties)
        properties["configuration"]["secrets"].append({"name": "kv", "keyVaultUrl": VAULTED, "identity": "system"})

    identity = {"type": "SystemAssigned"}
    shop.settle(vault(), user(identity=identity))
    shop.edit(meddle)
    assert shop.settle(vault(), user(2, identity=identity)) == [PUT]
    assert shop.secrets == {"db-login": "first-value", "theirs": "their-value", "kv": VAULTED}
    sent = next(call for call in reversed(shop.log) if call.name == PUT).params["properties"]["configuration"]
    assert sent["secrets"][1] == {"name": "kv", "keyVaultUrl": VAULTED, "identity": "system"}


@pytest.mark.parametrize("mode", ["Single", "Multiple"])
def test_an_identity_outlives_the_secret_that_it_reads(shop, mode):
    entry = {"nameSecretRef": key("dbName"), "keyVaultSecretId": VAULTED, "identity": "System"}
    shop.settle(vault(), user(secret=[entry], identity={"type": "SystemAssigned"}, revisionMode=mode))
    [first] = shop.revisions
    shop.apply(vault(), app(container(2), revisionMode=mode), seconds=20)
    assert shop.properties["provisioningState"] == "Succeeded"
    if mode == "Multiple":
        assert (shop.secrets, shop.arm(PATH)["identity"]["type"]) == ({"db-login": VAULTED}, "SystemAssigned")
        assert "an identity stays" in shop.message(WEB)
        shop.arm(f"{PATH}/revisions/{first}/deactivate", "POST")
    shop.run()
    shop.assert_settled()
    assert (shop.secrets, shop.arm(PATH)["identity"]["type"]) == ({}, "None")


def test_nothing_is_sent_while_a_name_or_a_value_is_missing(shop):
    for values, trouble in (
        ({"db": "x"}, "secret[0].nameSecretRef: the key dbName of Secret/apps/vault does not exist"),
        ({"dbName": "db-login"}, "secret[0].valueSecretRef: the key db of Secret/apps/vault does not exist"),
        ({"dbName": "db-login", "db": ""}, "is empty"),
        ({"dbName": "Not A Name", "db": "x"}, "must hold a name"),
    ):
        shop.apply(secret("vault", **values), user(), seconds=5)
        assert trouble in shop.message(WEB)
    shop.apply(vault(bName="db-login", b="x"), user(secret=[secret_entry(), secret_entry("b")]), seconds=5)
    assert "have the same name" in shop.message(WEB)
    assert (shop.cloud_writes(), "Not A Name" in shop.stored()) == ([], False)

    shop.settle(vault(), user())
    shop.apply(secret("vault", db="first-value"), user(2), seconds=5)
    assert "dbName of Secret/apps/vault does not exist" in shop.message(WEB)
    assert (shop.condition(WEB, "Ready")["status"], shop.cloud_writes()) == ("True", [PUT])
    assert shop.events("DriftDetected") == []
    shop.apply()
    assert shop.arm(PATH) is None


def test_a_rotated_secret_reaches_every_running_revision(shop):
    for tag in (1, 2):
        shop.settle(vault(), user(tag, revisionMode="Multiple"))
    assert shop.settle(vault(other="key"), user(2, revisionMode="Multiple")) == []
    assert shop.settle(vault("second"), user(2, revisionMode="Multiple")) == [PUT, RESTART, RESTART]
    assert running(shop) == ["second"] * 2

    # The new revision starts with the new value, and the retired ones need none.
    assert shop.settle(vault("third"), user(3)) == [PUT]
    assert running(shop) == ["third"]
    assert shop.events("DriftDetected") == []
    shop.assert_at_rest()


def test_a_sweep_notices_a_value_that_was_put_into_the_store(shop):
    store, name = shop.aws("secretsmanager"), f"sailplane/{shop.env['SAILPLANE_STACK']}/apps/vault"
    store.create_secret(Name=name, SecretString=json.dumps(vault()["stringData"]))
    shop.settle(annotated(user(), {"sailplane/drift": "report"}))
    store.put_secret_value(SecretId=name, SecretString=json.dumps(vault("second")["stringData"]))
    shop.sweep()
    shop.assert_settled()
    assert running(shop) == ["second"]

    store.put_secret_value(SecretId=name, SecretString="not an object")
    shop.sweep()
    assert "must hold a JSON object" in shop.message(WEB)
    assert (shop.condition(WEB, "Ready")["status"], running(shop)) == ("True", ["second"])
    shop.apply()
    assert shop.arm(PATH) is None


def test_a_rotation_survives_a_fault_at_each_step(shop):
    shop.settle(vault(), user())
    for index, (call, after) in enumerate([(PUT, False), (PUT, True), (RESTART, False), (RESTART, True)]):
        fault = shop.fail(call, after=after)
        shop.settle(vault(f"value-{index}"), user())
        assert (fault.remaining, running(shop)) == (0, [f"value-{index}"])


def test_the_restart_is_on_record_before_the_new_value_is_sent(shop):
    shop.settle(vault(), user())
    start, revision = len(shop.log), shop.properties["latestRevisionName"]
    shop.settle(vault("second"), user())
    calls = shop.log[start:]
    before_the_put = calls[: [call.name for call in calls].index(PUT)]
    assert f'"restarts":["{revision}"]' in repr([call.params for call in before_the_put]).replace("\\", "")


def test_a_secret_changed_or_deleted_in_azure_is_drift(shop):
    declared = user(secret=[secret_entry(), secret_entry("spare")])
    shop.settle(vault(spareName="spare", spare="kept"), declared)
    shop.edit(lambda p: p["configuration"].update(secrets=[{"name": "db-login", "value": "first-value"}]))
    shop.sweep()
    shop.edit(lambda properties: properties["configuration"]["secrets"][0].update(value="by-hand"))
    shop.arm(f"{PATH}/revisions/{shop.properties['latestRevisionName']}/restart", "POST")
    assert running(shop) == ["by-hand"]
    shop.sweep()
    shop.assert_settled()
    assert (shop.secrets, running(shop)) == ({"db-login": "first-value", "spare": "kept"}, ["first-value"])
    assert len(shop.events("DriftDetected")) == 2


def test_a_secret_moves_to_key_vault_and_back(shop):
    identity = {"type": "SystemAssigned"}
    entry = {"nameSecretRef": key("dbName"), "keyVaultSecretId": VAULTED, "identity": "System"}
    shop.settle(vault(), user(identity=identity))
    assert shop.settle(vault(), user(identity=identity, secret=[entry])) == [PUT, RESTART]
    assert shop.secrets == {"db-login": VAULTED}
    assert shop.settle(vault(), user(identity=identity)) == [PUT, RESTART]
    assert running(shop) == ["first-value"]


def test_a_dropped_secret_is_kept_while_an_active_revision_needs_it(shop):
    shop.settle(vault(), user(revisionMode="Multiple"))
    old = shop.properties["latestRevisionName"]
    shop.apply(app(revisionMode="Multiple"))
    assert ("env" in shop.template["containers"][0], shop.secrets) == (False, {"db-login": "first-value"})
    assert [shop.condition(WEB, name)["status"] for name in ("Ready", "Synced")] == ["True", "True"]
    assert f"kept while it is used by {old}" in shop.message(WEB, "UpToDate")
    shop.assert_at_rest()

    shop.arm(f"{PATH}/revisions/{old}/deactivate", "POST")
    shop.sweep()
    shop.assert_settled(1)
    assert shop.secrets == {}


def test_a_secret_goes_even_if_its_name_goes_with_it(shop):
    both = user(secret=[secret_entry(), secret_entry("api")])
    shop.settle(vault(apiName="old-name", api="token"), both)
    shop.edit(add_theirs("theirs"))
    shop.sweep()
    shop.settle(vault(apiName="new-name", api="token"), both)
    assert set(shop.secrets) == {"db-login", "new-name", "theirs"}
    shop.settle(secret("vault", other="key"), app())
    assert set(shop.secrets) == {"theirs"}

    shop.edit(add_theirs("later"))
    shop.assert_at_rest()


def test_when_a_lost_name_could_be_someone_elses_both_are_kept(shop):
    shop.settle(vault(), app(secret=[secret_entry()]))
    shop.edit(add_theirs("theirs"))
    shop.settle(secret("vault", other="key"), app(container(2)))
    assert set(shop.secrets) == {"db-login", "theirs"}


def test_a_secret_from_init_provider_is_sent_once_and_then_left(shop):
    def declared(tag):
        return with_spec(app(container(tag)), initProvider={"secret": [secret_entry()]})

    shop.settle(vault(), declared(1))
    assert shop.settle(vault("second"), declared(2)) == [PUT]
    assert shop.secrets == {"db-login": "first-value"}


def test_connection_details_have_crossplanes_keys_and_follow_a_rotation(shop):
    def published(namespace, name):
        secret_id = f"sailplane/{shop.env['SAILPLANE_STACK']}/{namespace}/{name}"
        return json.loads(shop.aws("secretsmanager").get_secret_value(SecretId=secret_id)["SecretString"])

    declared = with_spec(
        user(),
        writeConnectionSecretToRef={"name": "written", "namespace": "apps"},
        publishConnectionDetailsTo={"name": "published"},
    )
    for value in ("first-value", "second"):
        shop.settle(vault(value), declared)
        assert published("apps", "written") == published("crossplane-system", "published")
        assert published("apps", "written") == {
            "attribute.custom_domain_verification_id": shop.properties["customDomainVerificationId"],
            "attribute.secret.0.name": "db-login",
            "attribute.secret.0.value": value,
        }


def test_connection_details_and_the_status_are_numbered_as_a_terraform_set_sorts(shop):
    vaulted = {"nameSecretRef": key("kvName"), "keyVaultSecretId": VAULTED, "identity": "System"}
    values = vault(kvName="api", bName="db", b="b-value", cName="cache", c="c-value")
    entries = [vaulted, secret_entry(), secret_entry("b"), secret_entry("c")]
    for order in (entries, entries[::-1]):
        declared = app(secret=order, identity={"type": "SystemAssigned"})
        shop.settle(values, with_spec(declared, writeConnectionSecretToRef={"name": "out", "namespace": "apps"}))
        details = published(shop, "out")
        assert [tuple(details[f"attribute.secret.{n}.{part}"] for part in ("name", "value")) for n in range(4)] == [
            ("cache", "c-value"),
            ("db", "b-value"),
            ("db-login", "first-value"),
            ("api", ""),
        ]
        assert [entry.get("keyVaultSecretId") for entry in shop.at_provider(WEB)["secret"]] == [None] * 3 + [VAULTED]


def test_a_secret_moves_between_a_value_and_a_key_vault(shop):
    vaulted = {"nameSecretRef": key("dbName"), "keyVaultSecretId": VAULTED, "identity": "System"}
    for entry, held in ((secret_entry(), "first-value"), (vaulted, VAULTED), (secret_entry(), "first-value")):
        shop.settle(vault(), user(secret=[entry], identity={"type": "SystemAssigned"}))
        assert shop.secrets == {"db-login": held}


def test_no_name_or_value_reaches_the_table_or_a_log(shop, caplog):
    caplog.set_level("INFO", "sailplane")
    hidden = ["quiet-name", "first-value", 'se"cond', "their-value", "vaulted-name"]
    entry = {
        "nameSecretRef": key("kvName"),
        "keyVaultSecretId": VAULTED.replace("api", "missing"),
        "identity": "system",
    }
    shop.settle(vault(dbName="quiet-name"), app(secret=[secret_entry()]))
    shop.edit(add_theirs("theirs"))

    shop.fail(PUT, "ContainerAppSecretInvalid", 400, message=f"Not valid: {json.dumps(hidden[:4])} QUIET-NAME")
    rotated = vault('se"cond', dbName="quiet-name", kvName="vaulted-name")
    shop.apply(rotated, app(secret=[secret_entry()]))
    assert 'Not valid: ["(hidden)", "(hidden)", "(hidden)", "(hidden)"] (hidden)' in shop.message(WEB)

    shop.apply(rotated, app(secret=[secret_entry(), entry], identity={"type": "SystemAssigned"}))
    assert "The value of '(hidden)' is not in its Key Vault" in shop.message(WEB, "Ready")
    shop.settle(rotated, app())
    everything = shop.stored() + caplog.text
    assert [text for text in [*hidden, *map(digest, hidden), "cond\\"] if text in everything] == []
    assert shop.properties["customDomainVerificationId"] not in everything


def test_the_details_of_a_refusal_show_without_the_secrets_that_they_quote(shop):
    def refuse(call, proceed):
        details = [{"code": "Invalid", "message": json.dumps({"name": "db-login", "value": 'se"cret'})}]
        error = {"code": "BadRequest", "message": "See the details.", "details": details}
        return json_reply({"error": error}, 400) if call.name == PUT else proceed(call)

    shop.cloud.application.interceptors.append(refuse)
    shop.apply(vault('se"cret'), user())
    assert shop.message(WEB).endswith('See the details. (Invalid: {"name": "(hidden)", "value": "(hidden)"})')


def test_a_short_secret_is_hidden_only_as_a_word():
    assert (
        scrubbed("The value 'a' of a.b is invalid", ["a", "", "a.b"]) == "The value '(hidden)' of (hidden) is invalid"
    )
    assert scrubbed("nothing to hide", []) == "nothing to hide"


def test_a_secret_is_hidden_in_json_that_is_quoted_in_json():
    text, shared_key = 'pa"ss+wörd', "a+" * 43 + "=="
    for form in (json.dumps(json.dumps(text))[3:-3], r"pa\u0022ss\u002Bw\u00F6rd", shared_key.replace("+", r"\u002B")):
        assert scrubbed(f"Bad: {form}.", [text]) == "Bad: (hidden)."
