"""One request to Azure, and the ways to answer it."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from werkzeug import Request, Response

from sailplane.sandbox.azure.paths import Path
from sailplane.sandbox.identity import Principal

Json = dict[str, Any]


class AzureError(Exception):
    def __init__(self, code: str, message: str, status: int = 400, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status
        self.headers = {} if retry_after is None else {"Retry-After": str(retry_after)}

    @property
    def details(self) -> Json:
        return {"code": self.code, "message": self.message}


class NotImitated(AzureError):
    """Its status is one that no SDK retries."""

    def __init__(self, what: str) -> None:
        super().__init__("NotImplemented", f"The sandbox does not imitate {what}.", 501)


def require(condition: object, code: str, message: str, status: int = 400) -> None:
    if not condition:
        raise AzureError(code, message, status)


def json_reply(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, mimetype="application/json")


@dataclass
class AzureCall(ABC):
    """Has the members by which an AWS call is counted, logged and intercepted."""

    request: Request
    caller: Principal
    service: ClassVar[str]
    region: ClassVar[None] = None

    @property
    def name(self) -> str:
        return f"{self.service}:{self.operation}"

    @property
    @abstractmethod
    def operation(self) -> str: ...

    @property
    @abstractmethod
    def params(self) -> Json: ...

    @abstractmethod
    def refuse(self, error: AzureError) -> Response: ...


class ArmCall(AzureCall):
    service = "arm"

    @cached_property
    def path(self) -> Path:
        """An API's first revision is what its plain name means."""
        return Path.parse(re.sub(r";rev=1(?=/|$)", "", self.request.path))

    @property
    def operation(self) -> str:
        return f"{self.request.method} {self.path.subject}"

    @property
    def params(self) -> Json:
        """The body, or nothing if it is unreadable."""
        try:
            return self.body()
        except AzureError:
            return {}

    def body(self) -> Json:
        try:
            body = json.loads(self.request.get_data(), parse_constant=_no_constant)
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise AzureError("InvalidRequestContent", "The request's content is not a JSON object.")
        return body

    def refuse(self, error: AzureError) -> Response:
        return json_reply({"error": error.details}, error.status, error.headers)


def _no_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")
