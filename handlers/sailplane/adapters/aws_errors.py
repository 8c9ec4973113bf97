"""Classifies the AWS SDK's errors as retryable or terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError, SSLError
from botocore.exceptions import ConnectionError as NotConnected

from sailplane.engine.api.errors import MaybePropagating, ReconcileError, Retryable, Terminal

Reclassify = Callable[[ReconcileError], ReconcileError]

_TRANSIENT_CODES = {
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
_TRANSIENT_CODE_PARTS = ("Throttl", "TooManyRequests", ".NotFound", ".Duplicate", ".InUse")

# Some services give all their refusals one code. These are about a transition, or about IAM's slow propagation.
_TRANSIENT_TEXTS = (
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

_DENIALS = {"AccessDenied", "AccessDeniedException", "AuthorizationError", "Forbidden", "UnauthorizedOperation"}
_NAT_GATEWAY_CALLS = {
    *("AllocateAddress", "DescribeAddresses", "ReleaseAddress"),
    *("CreateNatGateway", "DeleteNatGateway", "DescribeNatGateways"),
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
def reclassifying(reclassify: Reclassify) -> Iterator[None]:
    try:
        yield
    except Terminal as error:
        raise reclassify(error) from None


def unchanged(error: ReconcileError) -> ReconcileError:
    return error


def of_provider_role(error: ReconcileError) -> ReconcileError:
    """Adds to an access denial where the providers' rights come from."""
    if not isinstance(error, Terminal) or not (error.code in _DENIALS or "not authorized to" in error.message):
        return error
    if "explicit deny" in error.message:
        remedy = "ProviderPolicyArns cannot grant what is denied, such as the stack itself or a way past its boundary"
    else:
        remedy = "allow that action in one of the policies in the stack's parameter ProviderPolicyArns"
    return Terminal(f"{error.message.rstrip('.')}; {remedy}", code=error.code)


def of_new_identity(error: ReconcileError) -> ReconcileError:
    """Makes an access denial retryable, for a role or key that IAM may not have propagated yet."""
    if isinstance(error, Terminal) and error.code in _NEW_IDENTITY_CODES and "explicit deny" not in error.message:
        return MaybePropagating(error.message, code=error.code)
    return error


def error_code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


def _refusal(operation: str, error: ClientError, writes: bool) -> ReconcileError:
    code, text = error_code(error), error.response.get("Error", {}).get("Message") or ""
    metadata = error.response.get("ResponseMetadata", {})
    status, retry_after = metadata.get("HTTPStatusCode", 0), metadata.get("HTTPHeaders", {}).get("retry-after", "")
    message = f"{operation}: {code}: {_shown(code, text)}".removesuffix(": ")
    if code in _DENIALS and operation in _NAT_GATEWAY_CALLS:
        message = f"{message.rstrip('.')}; Sailplane's roles may do that only with the parameter ManageNatGateways=true"
    delay = float(retry_after) if retry_after.isdecimal() else 0
    return classify(message, code, status, writes=writes, retry_after=delay)


def classify(message: str, code: str, status: int, *, writes: bool, retry_after: float = 0) -> ReconcileError:
    known = code in _TRANSIENT_CODES or any(part in code for part in _TRANSIENT_CODE_PARTS) or status == 429
    broke_off = status >= 500 or status == 408 or code.startswith("RequestTimeout")
    if known or broke_off or any(phrase in message.lower() for phrase in _TRANSIENT_TEXTS):
        unknown_outcome = writes and broke_off and not known
        return Retryable(message, code=code, retry_after=retry_after, unknown_outcome=unknown_outcome)
    return Terminal(message, code=code)


def _shown(code: str, text: str) -> str:
    if any(part in code for part in _SIGNATURE_CODE_PARTS):
        return "check the access keys"
    # That part differs on every call, so each retry would look like a new failure and emit an event.
    return text.partition(" Encoded authorization failure message")[0]
