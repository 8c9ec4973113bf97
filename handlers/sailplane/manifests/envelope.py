"""The encrypted form in which the CLI uploads a file or a message that contains a Secret.

Encrypting the whole text leaves no value in a comment, an anchor or an annotation, and keeps the line numbers.
"""

import base64
import json
from typing import NamedTuple, Self

QUEUE = "queue"
"""The source of a message. That of a file is its key in the bucket, which always has an extension."""

_HEADER = {"apiVersion": "sailplane/v1", "kind": "Encrypted"}
_BEGINNING = json.dumps(_HEADER).removesuffix("}").encode()


def encrypted_size(size: int) -> int:
    """An upper bound. Base64 adds a third, and the rest is room for the other fields."""
    return size * 4 // 3 + 16 * 1024


def is_envelope(content: bytes) -> bool:
    return content.startswith(_BEGINNING)


class Envelope(NamedTuple):
    data_key: bytes
    """The key to `data`, encrypted by KMS."""
    data: str
    """A Fernet token."""
    digest: bytes = b""
    """Of a file, for `sync` to compare. KMS encrypts it too, or it would let anyone try guesses at a password."""

    @classmethod
    def parse(cls, content: bytes) -> Self | None:
        """None if it is not a whole envelope."""
        try:
            fields = json.loads(content) if is_envelope(content) else None
            match fields:
                case {"dataKey": str(data_key), "data": str(data), "digest": str(digest)} if data.isascii():
                    return cls(base64.b64decode(data_key), data, base64.b64decode(digest))
        except (ValueError, RecursionError):
            pass
        return None

    def encoded(self) -> bytes:
        data_key, digest = (base64.b64encode(part).decode() for part in (self.data_key, self.digest))
        return json.dumps(_HEADER | {"dataKey": data_key, "digest": digest, "data": self.data}).encode()
