"""One request to an AWS API, and the ways to answer it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

from botocore import xform_name
from moto.core.exceptions import ServiceException
from moto.core.parse import PROTOCOL_PARSERS
from moto.core.request import Request, determine_request_protocol
from moto.core.responses import BaseResponse
from moto.core.serialize import XFormedAttributePicker, get_serializer_class
from moto.core.utils import get_service_model
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from sailplane.sandbox.aws.signing import route
from sailplane.sandbox.identity import REGION, Keyring, Principal

Json = dict[str, Any]

_CREDENTIAL_SCOPE = re.compile(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/")


class AwsError(ServiceException):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(code, message)
        self.status = status


class NotImitated(AwsError):
    """Its status is one that no SDK retries."""

    def __init__(self, what: str) -> None:
        super().__init__("NotImplemented", f"The sandbox does not imitate {what}.", 501)


@dataclass
class Call:
    request: Request
    service: str
    operation: str
    region: str
    caller: Principal
    path_params: Json

    @classmethod
    def parse(cls, request: Request, keyring: Keyring) -> Self:
        scope = _CREDENTIAL_SCOPE.search(request.headers.get("Authorization", ""))
        # Only STS and S3 take requests that have no signature in a header.
        key, region, signed_as = scope.groups() if scope else ("", REGION, "sts" if request.path == "/" else "s3")
        service, operation, path_params = route(signed_as, request)
        if operation == "AssumeRoleWithWebIdentity" and not scope:
            key = request.values.get("WebIdentityToken", "")
        return cls(request, service, operation, region, keyring.owner(key), path_params)

    @property
    def name(self) -> str:
        return f"{self.service}:{self.operation}"

    @cached_property
    def params(self) -> Json:
        request = self.request
        parts = {"method": request.method, "values": request.values, "headers": request.headers, "body": request.data}
        parser = PROTOCOL_PARSERS[self._protocol](self.model, map_type=dict)
        return dict(parser.parse(parts | {"url_path": request.path, "url_params": self.path_params}))  # type: ignore[arg-type]

    @property
    def model(self) -> Any:
        return get_service_model(self.service).operation_model(self.operation)

    @property
    def _protocol(self) -> str:
        return determine_request_protocol(get_service_model(self.service), self.request)

    def reply(self, result: Json | AwsError) -> Response:
        """The result or the error, in the service's own protocol."""
        serializer = get_serializer_class(self.service, self._protocol)
        parts = serializer(operation_model=self.model, value_picker=XFormedAttributePicker()).serialize(result)
        status = result.status if isinstance(result, AwsError) else parts["status_code"]
        return Response(parts["body"], status, dict(parts["headers"]))


Service = Callable[[Call], Response]


class Fake:
    """A service written here. Each operation is a method of the same name, from the call to its result.

    moto answers the other operations, and the calls that `is_mine` leaves to it.
    """

    def is_mine(self, call: Call) -> bool:
        """A fake that holds only the stack's resources says here whether the call is about one of them."""
        return True

    def __call__(self, call: Call) -> Response:
        operation = getattr(self, xform_name(call.operation), None)
        return call.reply(operation(call)) if operation and self.is_mine(call) else plain_moto(call)


def through_moto(dispatch: Callable[..., Any] | type[BaseResponse]) -> Service:
    """A service that one of moto's handlers, or a correction of it, answers."""
    handle = dispatch.dispatch if isinstance(dispatch, type) else dispatch  # type: ignore[attr-defined]

    def service(call: Call) -> Response:
        request = call.request
        request.environ["HTTP_X_MOTO_ACCOUNT_ID"] = call.caller.account
        try:
            status, headers, body = handle(request, request.raw_url, request.headers)
        except NotImplementedError as error:
            raise NotImitated(call.name) from error
        except HTTPException as error:
            return Response(error.description, error.code, error.get_headers())
        response = Response(body, status, headers)
        if request.method == "HEAD" and "content-length" in headers:
            response.headers["Content-Length"] = headers["content-length"]
        return response

    return service


def plain_moto(call: Call) -> Response:
    """The answer of moto's own handler for the service and the path."""
    for pattern, handler in _moto_handlers(call.service):
        if pattern.match(call.request.raw_path):
            return through_moto(handler)(call)
    raise NotImitated(call.name)


@cache
def _moto_handlers(service: str) -> list[tuple[re.Pattern[str], Callable[..., Any]]]:
    package = f"moto.{'awslambda' if service == 'lambda' else service.replace('-', '')}"
    paths = import_module(f"{package}.urls").url_paths if find_spec(package) else {}
    return [(re.compile(path.format("")), handler) for path, handler in paths.items()]
