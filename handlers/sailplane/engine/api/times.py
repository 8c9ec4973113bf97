"""Times are seconds since the epoch in the engine, and RFC 3339 wherever people read them."""

from datetime import UTC, datetime


def timestamp(seconds: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
