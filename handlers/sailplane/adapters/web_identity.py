"""An AWS role, assumed from outside AWS with a token that the role trusts."""

import logging
import time
from collections.abc import Callable

import boto3
from botocore import UNSIGNED
from botocore.config import Config

from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import ReconcileError

logger = logging.getLogger(__name__)

_RENEWAL_SECONDS = 900


class WebIdentityRole:
    def __init__(self, arn: str, region: str, token: Callable[[], str]) -> None:
        self._arn = arn
        self._token = token
        self._keys: dict[str, str] = {}
        self._expires_at = 0.0
        session = boto3.Session(region_name=region)
        # To sign, the SDK would look for keys, and in the end at the instance metadata address.
        config = Config(signature_version=UNSIGNED, connect_timeout=5, read_timeout=10, retries={"mode": "standard"})
        self._sts = session.client("sts", config=config)
        self._clients = Clients(session, lambda: self._keys)

    def clients_until(self, deadline: float) -> Clients:
        """Renews the keys now if it must, so that no renewal can fail in the middle of a pass."""
        if time.time() >= self._expires_at - _RENEWAL_SECONDS:
            try:
                self._renew()
            except ReconcileError as problem:
                if deadline >= self._expires_at:
                    raise
                logger.warning("The AWS session was not renewed: %s", problem.message)
        return self._clients

    def _renew(self) -> None:
        with as_reconcile_errors("AssumeRoleWithWebIdentity", writes=False):
            issued = self._sts.assume_role_with_web_identity(
                RoleArn=self._arn, RoleSessionName="sailplane-azure", WebIdentityToken=self._token()
            )["Credentials"]
        self._keys = {
            "aws_access_key_id": issued["AccessKeyId"],
            "aws_secret_access_key": issued["SecretAccessKey"],
            "aws_session_token": issued["SessionToken"],
        }
        self._expires_at = issued["Expiration"].timestamp()
