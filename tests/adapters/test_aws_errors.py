import pytest
from botocore import exceptions

from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.engine.api.errors import ReconcileError, Retryable, Terminal

URL = "http://127.0.0.1"


def refusal(code, status=400, message="text", **headers):
    metadata = {"HTTPStatusCode": status, "HTTPHeaders": headers}
    return exceptions.ClientError({"Error": {"Code": code, "Message": message}, "ResponseMetadata": metadata}, "Op")


def problem_of(error, writes=True):
    with pytest.raises(ReconcileError) as caught, as_reconcile_errors("Op", writes=writes):
        raise error
    return caught.value


@pytest.mark.parametrize(
    ("error", "may_have_happened"),
    [
        (refusal("Throttling"), False),
        (refusal("RequestLimitExceeded", 503), False),
        (refusal("Anything", 429), False),
        (refusal("InvalidVpcID.NotFound"), False),
        (refusal("MalformedPolicyDocument", message="Invalid principal in policy"), False),
        (refusal("ClientException", message="Cannot update, resource is being modified"), False),
        (refusal("InternalError", 500), True),
        (refusal("RequestTimeout"), True),
        (exceptions.EndpointConnectionError(endpoint_url=URL), False),
        (exceptions.ConnectTimeoutError(endpoint_url=URL), False),
        (exceptions.ReadTimeoutError(endpoint_url=URL), True),
        (exceptions.ConnectionClosedError(endpoint_url=URL), True),
        (exceptions.SSLError(endpoint_url=URL, error="EOF"), True),
    ],
)
def test_what_may_pass_and_whether_a_write_may_have_happened(error, may_have_happened):
    problem = problem_of(error)
    assert (type(problem), problem.unknown_outcome) == (Retryable, may_have_happened)
    assert not problem_of(error, writes=False).unknown_outcome


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidParameterValue", "VpcLimitExceeded", "ClientException"])
def test_other_refusals_are_terminal(code):
    problem = problem_of(refusal(code))
    assert (type(problem), problem.code, problem.message) == (Terminal, code, f"Op: {code}: text")


@pytest.mark.parametrize(("header", "seconds"), [("17", 17), ("soon", 0), ("-1", 0), ("", 0)])
def test_retry_after(header, seconds):
    assert problem_of(refusal("Throttling", **{"retry-after": header})).retry_after == seconds


@pytest.mark.parametrize(
    "error",
    [
        exceptions.ParamValidationError(report="value: hush"),
        exceptions.HTTPClientError(error="Invalid header value hush"),
        refusal("SignatureDoesNotMatch", 403, "x-amz-security-token:hush"),
        refusal("InvalidSignatureException", 403, "x-amz-security-token:hush"),
        refusal("UnauthorizedOperation", 403, "Not authorized. Encoded authorization failure message: hush"),
    ],
)
def test_text_that_quotes_the_request_is_left_out(error):
    problem = problem_of(error)
    assert "hush" not in problem.message
    assert (problem.__cause__, problem.__suppress_context__) == (None, True)
