"""The base of the models that are kept in the table."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    """Stored as JSON without its defaults, so a default can never change within a format."""

    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)

    def encoded(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
