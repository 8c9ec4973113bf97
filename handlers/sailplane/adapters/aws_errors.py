"""Sorts the AWS SDK's errors into those that may pass and those that will not."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError, SSLError
from botocore.exceptions import ConnectionError as NotConnected

from sailplane.engine.api.errors import MaybePropagating, ReconcileError, Retryable, Terminal

_PASSING_CODES = {
    "AlreadyExists",
    "ConcurrentModification",
    "ConcurrentTagAccess",
    "DeleteConflict",
    "DependencyViolation",
    "EntityAlreadyExists",
    "EntityTemporarilyUnmodifiable",
    "ExpiredToken",
    "ExpiredTokenException",
    "IDPCommunicationError",
    "IncorrectState",
    "InstanceRefreshInProgress",
    "InvalidLaunchTemplateId.VersionNotFound",
    "NoSuchEntity",
    "RequestExpired",
    "RequestLimitExceeded",
    "ResourceContention",
    "ResourceExistsException",
    "ResourceInUse",
    "ScalingActivityInProgress",
    "SlowDown",
}
_PASSING_CODE_PARTS = ("Throttl", "TooManyRequests", ".NotFound", ".Duplicate", ".InUse")

# Some services give all their refusals one code. These are about a transition, or about IAM's slow propagation.
_PASSING_TEXTS = (
    "already exists",
    "existing jobqueue relationship",
    "invalid iam instance profile",
    "invalid iaminstanceprofile",
    "invalid principal",
    "is being modified",
    "unable to publish test message",
)

# What a role, its policies or an access key get until IAM has propagated them.
_NEW_IDENTITY_CODES = {
    "AccessDenied",
    "AccessDeniedException",
    "AuthFailure",
    "InvalidClientTokenId",
    "UnauthorizedOperation",
    "UnrecognizedClientException",
}

# Their texts quote the signed request, and with it the access key's id or the session token.
_SIGNATURE_CODE_PARTS = ("Signature", "AuthorizationHeader")


@contextmanager
def as_reconcile_errors(operation: str, *, writes: bool) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        raise _refusal(operation, error, writes) from None
    except ParamValidationError:
        # Its text quotes the parameters.
        raise Terminal(f"{operation}: the SDK refused the request's parameters") from None
    except BotoCoreError as error:
        # TLS can also fail while the reply is being read.
        sent = isinstance(error, SSLError) or not isinstance(error, NotConnected)
        raise Retryable(f"{operation}: {type(error).__name__}", unknown_outcome=writes and sent) from None


@contextmanager
def allowing_for_propagation() -> Iterator[None]:
    """For calls as, or to assume, an identity that may be seconds old."""
    try:
        yield
    except Terminal as problem:
        if problem.code in _NEW_IDENTITY_CODES and "explicit deny" not in problem.message:
            raise MaybePropagating(problem.message, code=problem.code) from None
        raise


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


def _refusal(operation: str, error: ClientError, writes: bool) -> ReconcileError:
    code, text = error_code(error), error.response.get("Error", {}).get("Message") or ""
    metadata = error.response.get("ResponseMetadata", {})
    status, retry_after = metadata.get("HTTPStatusCode", 0), metadata.get("HTTPHeaders", {}).get("retry-after", "")
    message = f"{operation}: {code}: {_shown(code, text)}".removesuffix(": ")
    known = code in _PASSING_CODES or any(part in code for part in _PASSING_CODE_PARTS) or status == 429
    broke_off = status >= 500 or status == 408 or code.startswith("RequestTimeout")
    if known or broke_off or any(passing in text.lower() for passing in _PASSING_TEXTS):
        unknown_outcome = writes and broke_off and not known
        delay = float(retry_after) if retry_after.isdecimal() else 0
        return Retryable(message, code=code, retry_after=delay, unknown_outcome=unknown_outcome)
    return Terminal(message, code=code)


def _shown(code: str, text: str) -> str:
    if any(part in code for part in _SIGNATURE_CODE_PARTS):
        return "check the access keys"
    # It differs every time, so each retry would pass for a new failure and get an event.
    return text.partition(" Encoded authorization failure message")[0]
