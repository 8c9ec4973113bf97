"""Hands a provider its AWS keys as ECS does a container's, so that it gets fresh ones during a long call."""

import json
import secrets
import threading
import time
import weakref
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from sailplane.adapters.role_credentials import KEY_NAMES, Keys
from sailplane.engine.api.errors import ReconcileError
from sailplane.engine.api.times import timestamp

_VALID_SECONDS = 480
"""Keys are renewed 15 minutes before they expire, and the provider asks again five minutes before this is over."""


class CredentialsEndpoint:
    """It serves on loopback, to whoever has its token, until this object is dropped."""

    def __init__(self, keys: Callable[[], Keys]) -> None:
        server = _Server(keys)
        threading.Thread(target=server.serve, daemon=True).start()
        weakref.finalize(self, server.close)
        self.environment = {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{server.server_port}/",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": server.token,
        }


class _Server(HTTPServer):
    timeout = 5

    def __init__(self, keys: Callable[[], Keys]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.keys, self.token, self._is_open = keys, secrets.token_urlsafe(), True

    def serve(self) -> None:
        with self:
            while self._is_open:
                self.handle_request()

    def close(self) -> None:
        self._is_open = False


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5

    def do_GET(self) -> None:
        if not secrets.compare_digest(self.headers.get("Authorization", "").encode(), self.server.token.encode()):
            self._reply(HTTPStatus.FORBIDDEN, {"code": "AccessDenied", "message": "the token is wrong"})
            return
        try:
            keys = self.server.keys()
        except ReconcileError as error:
            self._reply(HTTPStatus.BAD_REQUEST, {"code": error.code, "message": error.message})
        else:
            names = zip(("AccessKeyId", "SecretAccessKey", "Token"), KEY_NAMES, strict=True)
            body = {theirs: keys.get(ours) or "" for theirs, ours in names}
            self._reply(HTTPStatus.OK, body | {"Expiration": timestamp(time.time() + _VALID_SECONDS)})

    def log_message(self, format: str, *args: object) -> None:
        """It would write to standard error."""

    def _reply(self, status: HTTPStatus, body: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
