"""The Function app's copy of the provider, in Azurite, which checks bearer tokens only over TLS."""

import os
import time
from dataclasses import replace
from hashlib import sha256

import jwt
import pytest
import requests
from azure.core.credentials import AccessToken

from checks.support.tools import HOST, OFFLINE, TOOLS, free_port, run, serving
from sailplane.adapters.azure_blobs import BlobStore
from sailplane.adapters.terraform.binaries import AZURE
from sailplane.adapters.terraform.mirror import Mirror
from sailplane.engine.api.errors import Retryable

CONTENT = os.urandom(5 << 20)
RELEASE = replace(AZURE, sha256=sha256(CONTENT).hexdigest())


class Identity:
    def __init__(self, audience=None):
        self._audience = audience

    def get_token(self, scope, **options):
        now = int(time.time())
        claims = {"iss": "https://sts.windows.net/tenant/", "iat": now - 60, "nbf": now - 60, "exp": now + 3600}
        claims["aud"] = self._audience or scope.removesuffix("/.default")
        return AccessToken(jwt.encode(claims, "k" * 32), claims["exp"])


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("azurite"), free_port()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    run(
        *(TOOLS / "python3.13/bin/openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=azurite"),
        *("-addext", f"subjectAltName=IP:{HOST}", "-out", certificate, "-keyout", key),
    )
    command = (
        TOOLS / "azurite/node_modules/.bin/azurite-blob",
        *("--blobHost", HOST, "--blobPort", port, "--oauth", "basic", "--cert", certificate, "--key", key),
        *("--disableTelemetry", "--inMemoryPersistence", "--silent"),
    )
    with serving(port, *command, env=OFFLINE, cwd=folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        yield f"https://{HOST}:{port}/devstoreaccount1"


def put(url, content=b"", **headers):
    token = Identity().get_token("https://storage.azure.com/.default").token
    requests.put(url, content, headers={"Authorization": f"Bearer {token}"} | headers).raise_for_status()


def test_the_package_is_downloaded_once_and_a_damaged_copy_is_replaced(account, tmp_path):
    container, downloads, file = f"{account}/copies", [], tmp_path / "package"
    put(f"{container}?restype=container")

    def fetch():
        mirror = Mirror(BlobStore(container, Identity()), lambda _, file: downloads.append(file.write_bytes(CONTENT)))
        mirror.fetch(RELEASE, file)
        return file.read_bytes() == CONTENT, len(downloads)

    assert fetch() == fetch() == (True, 1)
    put(f"{container}/{RELEASE.package}", b"damaged", **{"x-ms-blob-type": "BlockBlob"})
    assert fetch() == fetch() == (True, 2)


@pytest.mark.parametrize(
    ("audience", "cause"), [(None, "ContainerNotFound"), ("https://vault.azure.net", "AuthenticationFailed")]
)
def test_a_failure_is_named_and_retried(account, tmp_path, audience, cause):
    mirror = Mirror(BlobStore(f"{account}/absent", Identity(audience)), lambda *_: pytest.fail("It downloaded."))
    with pytest.raises(Retryable, match=f"^GetBlob on {account}/absent: {cause}$"):
        mirror.fetch(RELEASE, tmp_path / "package")
