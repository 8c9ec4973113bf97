"""Hands a provider its credentials on loopback, so that it gets fresh ones during a long call, and no others."""

import json
import secrets
import threading
import weakref
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from sailplane.engine.api.errors import ReconcileError
from sailplane.manifests.values import Values

Answer = Callable[[Mapping[str, str]], Values]
"""From a request's query to the reply."""


class CredentialsEndpoint:
    """It serves whoever has its token, as the path or the Authorization header, until this object is dropped."""

    def __init__(self, answer: Answer) -> None:
        server = _Server(answer)
        threading.Thread(target=server.serve, daemon=True).start()
        weakref.finalize(self, server.close)
        self.url, self.token = f"http://127.0.0.1:{server.server_port}/", server.token


class _Server(HTTPServer):
    timeout = 5

    def __init__(self, answer: Answer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.token, self._is_open = answer, secrets.token_urlsafe(), True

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
        url = urlsplit(self.path)
        given = self.headers.get("Authorization") or url.path.removeprefix("/")
        if not secrets.compare_digest(given.encode(), self.server.token.encode()):
            self._reply(HTTPStatus.FORBIDDEN, {"code": "AccessDenied", "message": "the token is wrong"})
            return
        try:
            self._reply(HTTPStatus.OK, self.server.answer(dict(parse_qsl(url.query))))
        except ReconcileError as error:
            self._reply(HTTPStatus.BAD_REQUEST, {"code": error.code, "message": error.message})

    def log_message(self, format: str, *args: object) -> None:
        """It would write to standard error."""

    def _reply(self, status: HTTPStatus, body: Values) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
