"""Secret manifests, connection details, and where values must never show."""

import base64
import json

from sailplane.operations.aws import find_stack
from tests.flow.reconciling.looking import assert_sweep_writes_no_record, table_items, tags_of
from tests.support.builders import labelled, provider_config, ref, role, secret, vpc, with_spec

PREFIX = "sailplane/sailplane/"


def stored(estate):
    """The live secrets' values."""
    store = estate.aws("secretsmanager")
    names = [entry["Name"] for entry in store.list_secrets()["SecretList"] if "DeletedDate" not in entry]
    return {n.removeprefix(PREFIX): json.loads(store.get_secret_value(SecretId=n)["SecretString"]) for n in names}


def put(estate, path, **values):
    estate.aws("secretsmanager").put_secret_value(SecretId=PREFIX + path, SecretString=json.dumps(values))


def encryption_of(estate):
    """As the CLI has it."""
    return find_stack(estate.env["SAILPLANE_STACK"])[0].encryption


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_a_secret_is_written_only_when_its_manifest_changes_and_goes_with_it(estate):
    login = secret("login", user="plain") | {"data": {"user": encoded("beaten"), "password": encoded("one")}}
    estate.apply(login)
    estate.assert_settled(1)
    assert stored(estate) == {"apps/login": {"user": "plain", "password": "one"}}

    put(estate, "apps/login", password="rotated")
    estate.apply(labelled(login, team="x"))
    estate.sweep()
    assert stored(estate) == {"apps/login": {"password": "rotated"}}

    estate.apply(secret("login", password="two"))
    assert stored(estate) == {"apps/login": {"password": "two"}}
    estate.apply()
    assert stored(estate) == {}
    estate.apply(secret("login", password="two"))
    estate.assert_settled(1)
    assert stored(estate) == {"apps/login": {"password": "two"}}


def test_an_immutable_secret_keeps_its_values(estate):
    estate.apply(secret("login", a="1") | {"immutable": True})
    estate.apply(secret("login", a="2") | {"immutable": True})
    assert (stored(estate), "is immutable" in estate.message("Secret/apps/login")) == ({"apps/login": {"a": "1"}}, True)
    estate.apply(secret("login", a="1") | {"immutable": True})
    estate.assert_settled(1)


def test_connection_details_are_written_repaired_moved_and_removed(estate):
    def writing_to(name):
        return with_spec(role("a"), writeConnectionSecretToRef={"name": name, "namespace": "apps"})

    empty = with_spec(vpc(), writeConnectionSecretToRef={"name": "net", "namespace": "apps"})
    estate.apply(writing_to("first"), empty)
    details = {"arn": estate.at_provider("Role/a")["arn"]}
    assert stored(estate) == {"apps/first": details, "apps/net": {}}
    assert_sweep_writes_no_record(estate)

    put(estate, "apps/first", arn="wrong")
    estate.aws("secretsmanager").delete_secret(SecretId=f"{PREFIX}apps/net")
    estate.sweep()
    assert stored(estate) == {"apps/first": details, "apps/net": {}}

    estate.apply(writing_to("second"))
    assert stored(estate) == {"apps/second": details}


def test_connection_details_never_take_another_s_secret(estate):
    estate.aws("secretsmanager").create_secret(Name=f"{PREFIX}apps/mine", SecretString='{"a": "1"}')
    estate.apply(with_spec(role("a"), writeConnectionSecretToRef={"name": "mine", "namespace": "apps"}), seconds=5)
    assert estate.message("Role/a") == "Secret/apps/mine belongs to someone else, and is left alone"
    estate.apply()
    assert (estate.records(), stored(estate)) == ({}, {"apps/mine": {"a": "1"}})


def test_published_details_go_to_the_store_config_s_scope(estate):
    def store_config(scope):
        header = {"apiVersion": "aws.crossplane.io/v1alpha1", "kind": "StoreConfig", "metadata": {"name": "vault"}}
        return header | {"spec": {"defaultScope": scope}}

    published = {"name": "a", "configRef": ref("vault"), "metadata": {"labels": {"team": "x"}, "type": "Opaque"}}
    roles = [
        with_spec(role("a"), publishConnectionDetailsTo=published),
        with_spec(role("b"), publishConnectionDetailsTo={"name": "b"}),
    ]
    estate.apply(*roles)
    assert estate.message("Role/a") == "StoreConfig/vault is not declared"
    estate.apply(*roles, store_config("one"))
    label = estate.aws("secretsmanager").describe_secret(SecretId=f"{PREFIX}one/a")
    assert (tags_of(label)["team"], json.loads(label["Description"])) == ("x", {"type": "Opaque"})
    estate.apply(*roles, store_config("two"))
    estate.assert_settled(3)
    assert stored(estate) == {
        "two/a": {"arn": estate.at_provider("Role/a")["arn"]},
        "crossplane-system/b": {"arn": estate.at_provider("Role/b")["arn"]},
    }


def test_a_planted_value_reaches_no_item_event_log_or_status(estate, capfd):
    planted = "".join(reversed("EULAVDETNALP"))
    config = provider_config(
        credentials={"source": "Secret", "secretRef": {"name": "aws", "namespace": "apps", "key": "v"}}
    )
    keys = f"[default]\naws_access_key_id={planted}ID\naws_secret_access_key={planted}\naws_session_token={planted}\n"
    last_applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret("aws", v=planted))}
    exported = secret("aws") | {"data": {"v": encoded(planted)}}
    exported["metadata"]["annotations"] = last_applied

    estate.apply(exported, config, vpc())
    assert "is not an AWS credentials file" in estate.message("VPC/main")
    estate.fail("sts:GetCallerIdentity", "SignatureDoesNotMatch", 403, message=f"x-amz-security-token:{planted}")
    estate.apply(secret("aws", v=keys), config, vpc())
    assert "SignatureDoesNotMatch" in estate.message("VPC/main")
    estate.sweep()
    estate.assert_settled(3)

    estate.aws("secretsmanager").put_secret_value(SecretId=f"{PREFIX}apps/aws", SecretString=planted)
    estate.upload("bad.yaml", secret("bad", v=[planted]) | {"data": {"v": f"{planted}!"}})
    estate.send(f"apiVersion: v1\nkind: Secret\nmetadata: {{name: q}}\nstringData: {{v: *{planted}}}")
    estate.sweep()
    assert "must hold a JSON object" in estate.message("VPC/main")
    assert len(estate.events("Rejected")) == 2

    logs = "".join(capfd.readouterr())
    assert "VPC.ec2.aws.crossplane.io//main is failed" in logs
    sent = [call.params for call in estate.log if call.name.startswith(("dynamodb:", "sns:", "sqs:"))]
    everything = repr([logs, sent, table_items(estate), [estate.resource(label) for label in estate.records()]])
    assert planted not in everything
    assert encoded(planted) not in everything
