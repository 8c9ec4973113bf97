"""A Secret's `data` may hold any bytes, such as a keystore's."""

import base64
import json

import pytest

from tests.flow.access.test_configs import from_secret
from tests.flow.access.test_secrets import PREFIX, stored
from tests.flow.azure.groups import FROM_SECRET, azure_config, group
from tests.kinds.azure.apps import Shop, app, secret_entry
from tests.support.builders import labelled, provider_config, secret, vpc
from tests.support.validation import errors_in

BYTES = bytes(range(256))
ENCODED = base64.b64encode(BYTES).decode()


def with_binary(name, key, **text):
    return secret(name, **text) | {"data": {key: ENCODED}}


def test_bytes_are_stored_beside_text_and_written_only_when_they_change(estate):
    keystore = with_binary("tls", "store.p12", password="x")
    estate.apply(keystore)
    estate.apply(labelled(keystore, team="a"))
    estate.assert_settled(1)
    assert stored(estate) == {"apps/tls": {"store.p12": {"sailplane:base64": ENCODED}, "password": "x"}}
    assert estate.services.secrets.read(estate.records()["Secret/apps/tls"].key)["store.p12"] == BYTES
    assert estate.calls()["secretsmanager:PutSecretValue"] == 1

    estate.apply(secret("tls", **{"store.p12": ENCODED, "password": "x"}))
    assert stored(estate)["apps/tls"]["store.p12"] == ENCODED


def test_what_was_stored_as_text_or_by_hand_reads_as_before(estate):
    estate.apply(secret("login", a="1"))
    values = {"text": "é\0", "number": 5, "object": {"base64": "AA=="}, "odd": {"sailplane:base64": "!"}}
    estate.aws("secretsmanager").put_secret_value(SecretId=f"{PREFIX}apps/login", SecretString=json.dumps(values))
    assert estate.services.secrets.read(estate.records()["Secret/apps/login"].key) == {
        "text": "é\0",
        "number": "5",
        "object": '{"base64": "AA=="}',
        "odd": '{"sailplane:base64": "!"}',
    }


def test_the_size_limit_counts_bytes_as_they_are_stored():
    fits, exceeds = (secret("big") | {"data": {"a": base64.b64encode(b"\xff" * n).decode()}} for n in (49_000, 49_200))
    assert (errors_in(fits), "64 KiB" in str(errors_in(exceeds))) == ({}, True)


@pytest.mark.parametrize(
    ("name", "key", "config", "user", "label"),
    [
        ("aws", "value", provider_config(credentials=from_secret()), vpc(), "VPC/main"),
        ("azure", "json", azure_config(credentials=FROM_SECRET), group(), "ResourceGroup/shop"),
    ],
    ids=["aws", "azure"],
)
def test_a_config_says_that_it_needs_text(estate, name, key, config, user, label):
    estate.apply(with_binary(name, key), config, user)
    assert f"the key {key} of Secret/apps/{name} holds binary data" in estate.message(label)


def test_an_app_reads_the_text_beside_bytes_and_says_when_it_is_given_bytes(estate):
    shop, web = Shop(estate), app(secret=[secret_entry()])
    shop.settle(with_binary("vault", "other", dbName="db", db="text"), web)
    shop.apply(with_binary("vault", "db", dbName="db"), web)
    assert "the key db of Secret/apps/vault holds binary data" in shop.message("ContainerApp/web")
