"""The error that `query` and `operations` raise."""

from collections.abc import Iterable


class Failure(Exception):
    """A request that cannot be met, worded for the user: one sentence, and any details, a line each."""

    def __init__(self, message: str, details: Iterable[object] = ()) -> None:
        super().__init__(message)
        self.details = [str(detail) for detail in details]


class InvalidManifests(Failure):
    """Each detail is an error, and starts with its file and line."""
