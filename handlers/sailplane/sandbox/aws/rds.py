"""RDS: moto's, with what it leaves out of parameter groups."""

from moto.core.responses import ActionResult
from moto.rds.responses import RDSResponse


class Rds(RDSResponse):
    def describe_db_parameters(self) -> ActionResult:
        parameters = super().describe_db_parameters().result["Parameters"]  # type: ignore[index]
        return ActionResult({"Parameters": [{"Source": "user"} | each for each in parameters]})
