"""Keeps secrets out of Azure's error messages, which can quote what was sent."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sailplane.engine.api.errors import ReconcileError
from sailplane.kinds.azure.api import AzureApi, Reply, SecondaryRead
from sailplane.manifests.secret import HIDDEN
from sailplane.manifests.values import Values

_SHORT = 4
"""A text shorter than this is hidden only as a whole word, or little of a message would be left."""
_SHARED_KEY = r"(?:[a-z0-9+/]|\\+u002b){86}=="
"""A workspace's key is fetched for one request and not kept, so it goes by its form."""


def scrubbed(message: str, texts: Iterable[str]) -> str:
    forms = {form for text in texts for form in (text, text.strip()) if form}
    for _ in range(2):  # An error's details can quote another error's JSON, which quotes the value.
        forms |= {escaped for form in forms for escaped in _in_json(form)}
    patterns = [
        re.escape(form) if len(form) >= _SHORT else rf"(?<![a-z0-9]){re.escape(form)}(?![a-z0-9])"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.sub("|".join([*patterns, _SHARED_KEY]), HIDDEN, message, flags=re.I)


def _in_json(text: str) -> tuple[str, ...]:
    """The last is how .NET writes it."""
    in_ascii = json.dumps(text)[1:-1]
    strict = "".join(f"\\u{ord(each):04x}" if each in "\"&'+<>`" else json.dumps(each)[1:-1] for each in text)
    return in_ascii, json.dumps(text, ensure_ascii=False)[1:-1], strict


@dataclass(frozen=True)
class ScrubbingApi:
    api: AzureApi
    texts: Callable[[], Iterable[str]]
    """Asked only when there is a message to scrub, as it may cost a call."""

    def call(self, operation: str, /, *arguments: Any, **options: Any) -> Reply:
        try:
            return self.api.call(operation, *arguments, **options)
        except ReconcileError as error:
            # Blank the message first, in case reading the secrets to scrub raises.
            original, error.message, error.args = error.message, error.code, ()
            error.message = self.cleared(original, error.code)
            error.args = (error.message,)
            raise

    def pages(self, operation: str, /, *arguments: Any) -> Iterator[Values]:
        return self.api.pages(operation, *arguments)

    def failure_of(self, operation: str) -> str | None:
        failure = self.api.failure_of(operation)
        return failure and self.cleared(failure, failure.partition(":")[0] if ":" in failure else "")

    def cleared(self, message: str, code: str = "") -> str:
        """Only the code is left if the secrets cannot be read, as there is then no telling what the message quotes."""
        with SecondaryRead() as read:
            return scrubbed(message, self.texts())
        return f"{code} (Azure's message is left out, as it may quote a secret: {read.refusal})".lstrip()
