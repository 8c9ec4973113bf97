"""Counts, lists and durations in messages."""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

_Entry = TypeVar("_Entry")
_UNITS = {"d": 86400.0, "h": 3600.0, "ms": 0.001, "m": 60.0, "s": 1.0}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
_PART = re.compile(rf"({_NUMBER})({'|'.join(_UNITS)})")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def abridged(entries: Sequence[_Entry], most: int) -> list[_Entry | str]:
    rest = len(entries) - most
    return [*entries[:most], f"and {rest:,} more"] if rest > 0 else [*entries]


def parse_duration(text: str) -> float:
    """In seconds, from `90s`, `1h30m` or a bare number of seconds."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not text or _PART.sub("", text):
        raise ValueError(f"{text!r} is no duration; write one such as 30s, 5m or 1h30m")
    return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(text))


def brief(seconds: float) -> str:
    """`45s`, `3m20s`, `2d4h`: the two largest units."""
    rest = max(int(seconds), 0)
    parts: list[str] = []
    for unit in "dhms":
        count, rest = divmod(rest, int(_UNITS[unit]))
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2]) or "0s"


def age(since: float | str) -> str:
    """Given seconds since the epoch, or an RFC 3339 time."""
    return brief(time.time() - (datetime.fromisoformat(since).timestamp() if isinstance(since, str) else since))
