"""An instance's start-up script, as launch templates and launch configurations take it."""

import base64
import binascii
from typing import Annotated

from pydantic import AfterValidator

from sailplane.manifests.markers import Normalise

_MAX_BYTES = 16384


def decoded(text: str) -> bytes | None:
    """None if the text is not base64. Line breaks, which `base64` and YAML both add, do not count."""
    try:
        return base64.b64decode(text.replace("\r", "").replace("\n", "").encode(), validate=True)
    except binascii.Error:
        return None


def content(text: str) -> bytes:
    """A script that may or may not be in base64 already."""
    return decoded(text) or text.encode()


def _fitting(text: str) -> str:
    if len(content(text)) > _MAX_BYTES:
        raise ValueError("is larger than AWS's limit of 16 KiB")
    return text


def _encoded(text: str) -> str:
    if decoded(text) is None:
        raise ValueError("must be in base64")
    return text


def _canonical(text: str) -> str:
    return base64.b64encode(content(text)).decode()


UserData = Annotated[str, AfterValidator(_fitting), Normalise(_canonical)]
EncodedUserData = Annotated[UserData, AfterValidator(_encoded)]
