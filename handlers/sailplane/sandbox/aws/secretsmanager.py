"""Secrets Manager: moto's, with AWS's rules for staging labels, deletion and eventual consistency."""

import json
import time
from typing import Any

from moto.secretsmanager.models import FakeSecret, secretsmanager_backends
from moto.secretsmanager.responses import SecretsManagerResponse
from werkzeug import Response

from sailplane.sandbox.call import AwsError, Call, through_moto
from sailplane.sandbox.timeline import Timeline

CURRENT, PREVIOUS = "AWSCURRENT", "AWSPREVIOUS"
MAX_VALUE_BYTES = 65536
MAX_LABELS = 20


class SecretsManager:
    """What takes time. `_Corrected` answers the rest."""

    def __init__(self, timeline: Timeline) -> None:
        self.lag_seconds = 0.0
        """How long calls miss a create or a restore. AWS mostly shows them at once, and promises nothing."""
        self._timeline = timeline
        self._answer = through_moto(_Corrected)
        self._visible_at: dict[str, float] = {}
        self._being_destroyed: set[str] = set()

    def __call__(self, call: Call) -> Response:
        body = json.loads(call.request.data or "{}")
        secrets = secretsmanager_backends[call.caller.account][call.region].secrets
        secret = secrets.get(body.get("SecretId", ""))
        if not isinstance(secret, FakeSecret):
            response = self._answer(call)
            if call.operation == "CreateSecret" and response.status_code == 200:
                self._visible_at[secrets[body["Name"]].arn] = time.time() + self.lag_seconds
            return response

        if time.time() < self._visible_at.get(secret.arn, 0):
            raise AwsError("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
        if body.get("ForceDeleteWithoutRecovery") and "RecoveryWindowInDays" not in body:
            self._destroy_soon(secret)
            return call.reply({"ARN": secret.arn, "Name": secret.name, "DeletionDate": secret.deleted_date})
        if secret.arn in self._being_destroyed and call.operation != "DescribeSecret":
            message = "You can't perform this operation on the secret because it was deleted."
            raise AwsError("InvalidRequestException", message)
        if call.operation == "RestoreSecret" and self.lag_seconds:
            self._timeline.after(self.lag_seconds, lambda: self._restore(secret))
            return call.reply({"ARN": secret.arn, "Name": secret.name})
        return self._answer(call)

    def _restore(self, secret: FakeSecret) -> None:
        if secret.arn not in self._being_destroyed:
            secret.restore()

    def _destroy_soon(self, secret: FakeSecret) -> None:
        """Even a forced deletion runs in the background, and the name is taken until it is over."""
        if secret.arn not in self._being_destroyed:
            self._being_destroyed.add(secret.arn)
            secret.delete(time.time() + max(self._timeline.transition_seconds, self.lag_seconds))


class _Corrected(SecretsManagerResponse):
    def call_action(self) -> Any:
        for name, secret in list(self.backend.secrets.items()):
            if isinstance(secret, FakeSecret) and secret.deleted_date and secret.deleted_date <= time.time():
                self.backend.secrets.pop(name)
        return super().call_action()

    def create_secret(self) -> Any:
        self._check_size()
        secret = self._find("Name")
        if secret and secret.is_deleted():
            reason = "a secret with this name is already scheduled for deletion"
            raise AwsError("InvalidRequestException", f"You can't create this secret because {reason}.")
        result = super().create_secret()
        if created := self._find("Name"):
            created.created_date = round(time.time(), 3)  # type: ignore[assignment]  # moto drops the fraction.
        return result

    def put_secret_value(self) -> Any:
        self._check_size()
        secret = self._find_live()
        if secret is None:
            return super().put_secret_value()
        labels, wanted = _labels(secret), self._get_param("VersionStages") or [CURRENT]
        _check_label_count({*labels, *wanted})
        known = set(secret.versions)
        result = super().put_secret_value()
        # moto strips the other versions of labels that the request never named.
        for version in secret.versions.keys() - known:
            for label in wanted if known else {CURRENT, *wanted}:
                _move(labels, label, version)
            _apply(secret, labels)
        return result

    def update_secret_version_stage(self) -> Any:
        secret = self._find_live()
        if secret is None:
            return super().update_secret_version_stage()
        label, source, target = map(self._get_param, ("VersionStage", "RemoveFromVersionId", "MoveToVersionId"))
        labels = _labels(secret)
        holder = labels.get(label)
        if label == CURRENT and not target:
            raise AwsError("InvalidParameterException", f"You can only move staging label {CURRENT}, not remove it.")
        if holder not in (None, source, target):
            message = f"Staging label {label} is currently attached to version {holder}, so you must explicitly"
            raise AwsError("InvalidParameterException", f"{message} reference that version in RemoveFromVersionId.")
        _check_label_count({*labels, label})
        result = super().update_secret_version_stage()
        if target:
            _move(labels, label, target)
        elif source:
            del labels[label]
        _apply(secret, labels)
        return result

    def tag_resource(self) -> Any:
        self._find_live()
        return super().tag_resource()

    def untag_resource(self) -> Any:
        self._find_live()
        return super().untag_resource()

    def _find(self, parameter: str) -> FakeSecret | None:
        name = self._get_param(parameter)
        secret = self.backend.secrets[name] if name in self.backend.secrets else None  # noqa: SIM401
        return secret if isinstance(secret, FakeSecret) else None

    def _find_live(self) -> FakeSecret | None:
        secret = self._find("SecretId")
        if secret and secret.is_deleted():
            message = "You can't perform this operation on the secret because it was marked for deletion."
            raise AwsError("InvalidRequestException", message)
        return secret

    def _check_size(self) -> None:
        if len((self._get_param("SecretString") or "").encode()) > MAX_VALUE_BYTES:
            rule = f"Member must have length less than or equal to {MAX_VALUE_BYTES}"
            raise AwsError("ValidationException", f"Value at 'secretString' failed to satisfy constraint: {rule}")


def _labels(secret: FakeSecret) -> dict[str, str]:
    """The version that each label is on."""
    return {label: version for version, details in secret.versions.items() for label in details["version_stages"]}


def _move(labels: dict[str, str], label: str, version: str) -> None:
    if label == CURRENT and labels.get(CURRENT, version) != version:
        labels[PREVIOUS] = labels[CURRENT]
    labels[label] = version


def _apply(secret: FakeSecret, labels: dict[str, str]) -> None:
    for version, details in secret.versions.items():
        details["version_stages"] = [label for label, holder in labels.items() if holder == version]
    secret.set_default_version_id(labels[CURRENT])


def _check_label_count(labels: set[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise AwsError("LimitExceededException", f"A secret can have at most {MAX_LABELS} staging labels.")
