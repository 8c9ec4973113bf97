"""Dapr's connection string, which Azure never shows. What is remembered is the reference and the Secret's version."""

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Observation, SecretValue, Target
from sailplane.engine.api.errors import Retryable
from sailplane.engine.ownership.tags import bears
from sailplane.kinds.azure.api import SecondaryRead
from sailplane.manifests.values import Values

FIELD = "daprApplicationInsightsConnectionStringSecretRef"
PATH = f"spec.forProvider.{FIELD}"
PROPERTY = "daprAIConnectionString"
_SENT = "dapr"


def secret_of(target: Target) -> SecretValue | None:
    reference = target.desired.get(FIELD)
    return target.secret(reference) if reference else None


def texts(target: Target) -> list[str]:
    """All that must not be shown."""
    return [secret.text] if (secret := secret_of(target)) else []


def required_secret(target: Target) -> SecretValue | None:
    reference, secret = target.desired.get(FIELD), secret_of(target)
    if reference and not secret:
        raise _missing(reference)
    return secret


def remember(target: Target, secret: SecretValue | None) -> None:
    target.memory[_SENT] = _note(target, secret)


def add_to(observed: Observation, target: Target) -> None:
    secret = None
    with SecondaryRead() as read:
        secret = secret_of(target)
    # An adopted environment is taken to have what its manifest says at that time.
    sent = target.memory.get(_SENT) or _note(target, secret)
    if bears(observed.tags, target.owner_tags):
        target.memory[_SENT] = sent
    observed.fields[FIELD] = sent["reference"]
    if secret is None:
        if target.publishes and (reference := target.desired.get(FIELD)):
            observed.details_error = read.refusal or _missing(reference)
        return
    observed.connection_details["attribute.dapr_application_insights_connection_string"] = secret.text
    # The version also moves with the Secret's other keys. Only Azure can tell whether this one has changed.
    if sent["reference"] == target.desired[FIELD] and sent["version"] != secret.version:
        observed.follow_ups.append(Change(PATH, f"version {sent['version']}", f"version {secret.version}"))


def _missing(reference: Values) -> Retryable:
    return Retryable(f"{PATH}: there is no Secret {reference['name']} with the key {reference['key']}")


def _note(target: Target, secret: SecretValue | None) -> Values:
    return {"reference": target.desired.get(FIELD), "version": secret and secret.version}
