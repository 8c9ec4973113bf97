"""Hooks into every AWS SDK session that the tests or the handlers make, through botocore's events."""

import io
from contextlib import contextmanager
from urllib.parse import urlsplit

import botocore
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from sailplane.sandbox.loopback import respond

call_listeners = []
"""Each is given the operation and the parameters of every call, before it is sent."""


@contextmanager
def hooked_sessions(application, endpoint):
    """Hands requests for `endpoint` straight to its WSGI application. Tests of `sailplane sandbox` use the socket."""
    address = urlsplit(endpoint)

    def send(request, **_):
        body = request.body.encode() if isinstance(request.body, str) else request.body
        # An upload is a stream, which the server has to take apart.
        if not request.url.startswith(f"{endpoint}/") or not isinstance(body, bytes | None):
            return None
        sent = [(name, text.decode() if isinstance(text, bytes) else text) for name, text in request.headers.items()]
        parts = request.method, request.url.removeprefix(endpoint), [*sent, ("Host", address.netloc)], body or b""
        status, headers, reply = respond(application, address.port, *parts)
        raw = HTTPResponse(io.BytesIO(reply), dict(headers), preload_content=False, request_method=request.method)
        return AWSResponse(request.url, int(status[:3]), dict(headers), raw)

    def announce(model, params, **_):
        for listener in call_listeners:
            listener(model.name, params)

    def hook(session):
        session.register("before-send", send)
        session.register("provide-client-params", announce)

    botocore.register_initializer(hook)
    try:
        yield
    finally:
        botocore.unregister_initializer(hook)
