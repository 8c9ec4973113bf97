"""Types and markers that the models of several kinds share."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from sailplane.manifests.markers import Coded, Reset

BLANK_IS_UNSET = BeforeValidator(lambda value: None if value == "" else value)
"""A cluster's export may hold an empty string for a field that was never set."""
ZERO_IS_UNSET = BeforeValidator(lambda value: None if type(value) is int and value == 0 else value)
"""The same for a number."""
NO_ENTRIES_IS_UNSET = AfterValidator(lambda entries: entries or None)
"""The same for a list."""

Text = Annotated[str | None, BLANK_IS_UNSET]
Flag = Annotated[bool | None, Reset(False)]
"""Off unless it is declared."""


def listed_as(key: str) -> Coded:
    """For a list of values that the cloud holds as a list of blocks, each with this one field."""
    return Coded(lambda values: [{key: value} for value in values], lambda entries: [entry[key] for entry in entries])
