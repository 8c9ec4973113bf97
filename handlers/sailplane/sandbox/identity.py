"""Who is calling. An access key or a bearer token names a principal; signatures are not checked."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

ACCOUNT = "123456789012"
REGION = "us-east-1"
AZURE_TENANT = "00000000-0000-4000-8000-000000000001"
AZURE_SUBSCRIPTION = "00000000-0000-4000-8000-000000000002"

# Keeps an SDK away from the user's profiles, proxies and instance metadata.
ISOLATION = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "BOTO_CONFIG": os.devnull,
    "NO_PROXY": "*",
}
_SETTING_PREFIXES = ("AWS_", "AZURE_", "IDENTITY_", "MSI_", "MOTO_", "SAILPLANE_")
PROVIDER_SETTINGS = ("SAILPLANE_AWS_PROVIDER", "SAILPLANE_AZURE_PROVIDER", "SAILPLANE_CACHE_DIR")
"""They say where the Terraform providers are on this machine."""


def isolated(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment without anything that could point an SDK at a real account."""
    kept = {
        name: value
        for name, value in environment.items()
        if name in PROVIDER_SETTINGS or not (name.startswith(_SETTING_PREFIXES) or name.lower().endswith("_proxy"))
    }
    return kept | ISOLATION


@dataclass(frozen=True)
class Principal:
    account: str = ACCOUNT
    role_arn: str | None = None
    session: str = "sandbox"
    function: str | None = None
    """The function that holds this identity, or that assumed it."""

    @property
    def arn(self) -> str:
        if self.role_arn is None:
            return f"arn:aws:iam::{self.account}:user/{self.session}"
        return f"arn:aws:sts::{self.account}:assumed-role/{self.role_arn.rpartition('/')[2]}/{self.session}"


class Keyring:
    def __init__(self) -> None:
        self._principals: dict[str, Principal] = {}

    def issue(self, principal: Principal) -> dict[str, str]:
        """New credentials, as environment variables."""
        key = f"SANDBOX{secrets.token_hex(7).upper()[:13]}"
        self._principals[key] = principal
        credentials = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": "sandbox"}
        return credentials | ({"AWS_SESSION_TOKEN": "sandbox"} if principal.role_arn else {})

    def issue_token(self, principal: Principal, token: str = "") -> str:
        """A bearer token for Azure: the given one, or a new one."""
        token = token or f"sandbox-{secrets.token_hex(16)}"
        self._principals[token] = principal
        return token

    def owner(self, key: str) -> Principal:
        """A key or token that was not issued here is the user's."""
        return self._principals.get(key) or Principal()
