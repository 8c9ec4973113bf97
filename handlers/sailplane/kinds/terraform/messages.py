"""A provider's diagnostics, in the manifest's words and without secrets."""

import json
import re
from collections.abc import Collection

from sailplane.kinds.terraform.api import Diagnostic
from sailplane.kinds.terraform.definition import Fields
from sailplane.kinds.terraform.translation import in_manifest_words, manifest_path
from sailplane.manifests.secret import HIDDEN

_SHORT = 6
"""A shorter secret is hidden only where it stands alone. Hiding it inside words would spoil them, and give it away."""


def message_of(errors: list[Diagnostic], fields: Fields, secrets: Collection[str]) -> str:
    forms = {form for text in secrets for form in (text, json.dumps(text, ensure_ascii=False)[1:-1])}
    messages = []
    for text, path in errors:
        where = manifest_path(fields, path) if path else ""
        for form in sorted(forms, key=len, reverse=True):
            pattern = re.escape(form)
            text = re.sub(rf"(?<![^\W_]){pattern}(?![^\W_])" if len(form) < _SHORT else pattern, HIDDEN, text)
        # A validator may quote only a part of the value.
        text = "the provider refuses this value" if "SecretRef" in where else in_manifest_words(fields, text)
        messages.append(f"{where}: {text}" if where else text)
    return "; ".join(dict.fromkeys(messages))
