"""A throwaway certificate authority, with which the sandbox answers under Azure's own host names."""

import atexit
import ssl
import tempfile
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_NAME = "Sailplane sandbox"
_LIFE = timedelta(days=3650)  # Wide in both directions, since tests move the clock.
_lock = threading.Lock()


def ca_bundle() -> str:
    """The path of this process's CA certificate, which lasts until the process exits."""
    with _lock:
        return str(_authority().bundle)


def server_context(host: str) -> ssl.SSLContext:
    with _lock:
        return _server_context(host)


class Authority:
    """Its key never leaves memory."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.certificate = self._sign(_NAME, self._key, (x509.BasicConstraints(True, 0), True), (signs, True))

    def issue(self, name: str) -> tuple[bytes, bytes]:
        """A certificate and its key, as PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(name[:64], key, (x509.SubjectAlternativeName([x509.DNSName(name)]), False))
        return certificate, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def _sign(self, name: str, key: ec.EllipticCurvePrivateKey, *extensions: tuple[x509.ExtensionType, bool]) -> bytes:
        issuer, subject = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, n)]) for n in (_NAME, name))
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - _LIFE)
            .not_valid_after(now + _LIFE)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False)
        )
        for extension, critical in extensions:
            builder = builder.add_extension(extension, critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


class _Published(Authority):
    def __init__(self) -> None:
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(prefix="sailplane-ca-")
        self.bundle = Path(self.folder.name, "ca.pem")
        self.bundle.write_bytes(self.certificate)


@cache
def _authority() -> _Published:
    published = _Published()
    atexit.register(published.folder.cleanup)
    return published


@cache
def _server_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile(dir=_authority().folder.name) as chain:  # `ssl` reads keys only from files.
        chain.write(b"".join(_authority().issue(host)))
        chain.flush()
        context.load_cert_chain(chain.name)
    return context
