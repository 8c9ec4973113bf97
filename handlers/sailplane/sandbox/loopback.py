"""An HTTP server on 127.0.0.1 for a WSGI application.

Werkzeug's and wsgiref's servers close the connection after every reply, which costs more than most calls do.
As a proxy it forwards nothing: it ends TLS itself, and the application answers for every host.
"""

import io
import re
import ssl
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote
from wsgiref.types import WSGIApplication

from werkzeug.datastructures import Headers
from werkzeug.serving import DechunkedInput
from werkzeug.test import run_wsgi_app

from sailplane.sandbox.azure.tls import server_context

HOST = "127.0.0.1"

_HOST_NAME = re.compile(r"[a-z0-9_.-]{1,253}")
_AWS_HOST = re.compile(r"(^|\.)(amazonaws\.com(\.cn)?|amazon\.com|aws)$")


@contextmanager
def serve(application: WSGIApplication, port: int = 0) -> Iterator[str]:
    """Serves from background threads, and yields the URL."""
    with _Server(application, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()


def respond(
    application: WSGIApplication,
    port: int,
    method: str,
    target: str,
    headers: Iterable[tuple[str, str]],
    body: bytes,
    scheme: str = "http",
) -> tuple[str, Headers, bytes]:
    """The status, headers and body with which the application answers a request for a path and its query."""
    environ: dict[str, Any] = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers}
    for name in ("HTTP_CONTENT_LENGTH", "HTTP_TRANSFER_ENCODING"):
        environ.pop(name, None)
    target = re.sub(r"^http://[^/]*", "", target)  # As a client sends it to a proxy.
    path, _, query = target.partition("?")
    environ |= {
        "CONTENT_LENGTH": str(len(body)),
        "CONTENT_TYPE": environ.pop("HTTP_CONTENT_TYPE", ""),
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "RAW_URI": target,
        "REQUEST_METHOD": method,
        "SERVER_NAME": HOST,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": _Connection.protocol_version,
        "wsgi.input": io.BytesIO(body),
        "wsgi.url_scheme": scheme,
    }
    chunks, status, reply_headers = run_wsgi_app(application, environ, buffered=True)
    reply = b"".join(chunks)
    reply_headers.setdefault("Content-Length", str(len(reply)))
    return status, reply_headers, reply


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, application: WSGIApplication, port: int) -> None:
        super().__init__((HOST, port), _Connection)
        self.application = application

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients hang up all the time: a worker is killed, a command ends.
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):
            super().handle_error(request, client_address)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server
    _scheme = "http"

    def do_CONNECT(self) -> None:
        """Go's clients retry a refused tunnel, so an unknown host gets one, and the application's refusal in it."""
        host = self.path.rpartition(":")[0].lower()
        if self._scheme == "https" or not _HOST_NAME.fullmatch(host) or _AWS_HOST.search(host):
            self.send_error(501)
            return
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self.finish()
        with server_context(host).wrap_socket(self.request, server_side=True) as self.request:
            self._scheme = "https"
            self.setup()
            self.handle()
        self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """A refusal is in the reply, and need not be on the user's terminal too."""

    def _answer(self) -> None:
        request = self.command, self.path, self.headers.items(), self._body(), self._scheme
        status, headers, body = respond(self.server.application, self.server.server_address[1], *request)
        if self._scheme == "https":
            # The Azure provider opens a connection for each request and leaves it idle, holding a thread here.
            headers["Connection"], self.close_connection = "close", True
        headers.setdefault("Date", self.date_time_string())
        self.wfile.write(f"HTTP/1.1 {status}\r\n{headers}".encode("latin-1") + body)

    do_DELETE = do_GET = do_HEAD = do_PATCH = do_POST = do_PUT = _answer  # noqa: N815

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") == "chunked":
            return DechunkedInput(self.rfile).readall()  # type: ignore[arg-type]
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        return body
