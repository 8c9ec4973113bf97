"""Says why a text misses a field's pattern, where an example of the right form would not show that."""

import re

_CLASS = r"\[(?:\\.|[^\]])+\]"
_COUNT = r"\{(\d+),(\d+)\}"
_RUN = re.compile(rf"\^{_CLASS}{_COUNT}\$")
"""One class of characters, repeated."""
_NAME_LIKE = re.compile(rf"(?:{_CLASS}|{_COUNT}|[$^()?*+-])+")
"""Classes and hyphens alone. An ARN's pattern spells out words, and is better explained by its example."""


def wrong_length(pattern: str, text: str) -> str | None:
    if run := _RUN.fullmatch(pattern):
        least, most = map(int, run.groups())
        if text and len(text) < least:
            return f"must have at least {least} characters"
        if len(text) > most:
            return f"must have at most {most} characters"
    return None if text else "cannot be empty"


def wrong_character(pattern: str, text: str) -> str | None:
    if not _NAME_LIKE.fullmatch(pattern):
        return None
    hyphen = ["-"] if "-" in re.sub(_CLASS, "", pattern) else []
    if strays := re.sub("|".join(re.findall(_CLASS, pattern) + hyphen), "", text):
        return f"cannot hold {strays[0]!r}"
    for end, character, rest in (("start", text[0], text[1:]), ("end", text[-1], text[:-1])):
        if not character.isalnum() and re.fullmatch(pattern, rest):
            return f"cannot {end} with {character!r}"
    return None
