"""Long-running operations, and the two URLs at which each is followed."""

import math
import secrets
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import urlencode

from werkzeug import Response

from sailplane.sandbox.azure.call import ArmCall, AzureError, Json, json_reply, require
from sailplane.sandbox.azure.paths import Path
from sailplane.sandbox.timeline import Timeline

STATUS_HEADER = "Azure-AsyncOperation"
RESULT_HEADER = "Location"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Operation:
    """Does its work after one transition. The work returns the result, or raises the reason for failing.

    Without work, it is over from the start.
    """

    def __init__(self, timeline: Timeline, provider: str, work: Callable[[], Json | None] | None) -> None:
        self.name = str(uuid.uuid4())
        self.running = work is not None
        self._provider = provider
        self._started = now()
        self._signature = secrets.token_urlsafe(2100)  # As long as Azure's, for the sake of whoever stores the URL.
        self._retry_after = {"Retry-After": str(max(1, math.ceil(timeline.transition_seconds)) if work else 0)}
        self._result: Json | None = None
        self._error: AzureError | None = None
        if work:
            timeline.after_transition(lambda: self._finish(work))

    def _finish(self, work: Callable[[], Json | None]) -> None:
        self.running = False
        try:
            self._result = work()
        except AzureError as error:
            self._error = error

    def headers(self, call: ArmCall, *names: str) -> dict[str, str]:
        query = urlencode({"api-version": call.request.args["api-version"], "c": self._signature})
        base = f"{call.request.host_url.rstrip('/')}{self._provider}"
        collections = {STATUS_HEADER: "operationStatuses", RESULT_HEADER: "operationResults"}
        return {name: f"{base}/{collections[name]}/{self.name}?{query}" for name in names} | self._retry_after

    def report(self, call: ArmCall) -> Response:
        signed = call.request.args.get("c") == self._signature and Path.parse(self._provider).holds(call.path)
        require(signed, "InvalidAsyncOperationSignature", "The URL is not the one that the operation gave.")
        return self._status(call) if call.path.subject == "operationStatuses" else self._outcome(call)

    def _status(self, call: ArmCall) -> Response:
        body: Json = {"id": str(call.path), "name": self.name, "startTime": self._started}
        if self.running:
            return json_reply(body | {"status": "InProgress"}, headers=self._retry_after)
        if self._error:
            return json_reply(body | {"status": "Failed", "error": self._error.details})
        return json_reply(body | {"status": "Succeeded"})

    def _outcome(self, call: ArmCall) -> Response:
        if self.running:
            return Response(status=202, headers=self.headers(call, RESULT_HEADER))
        if self._error:
            return call.refuse(self._error)
        return Response(status=204) if self._result is None else json_reply(self._result)
