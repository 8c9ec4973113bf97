"""A request to any of Azure's hosts but Resource Manager's and Entra's."""

from werkzeug import Response

from sailplane.sandbox.azure.call import AzureCall, AzureError, Json, json_reply


class HostCall(AzureCall):
    service = "host"

    @property
    def resource_name(self) -> str:
        return self.request.host.partition(".")[0]

    @property
    def segments(self) -> list[str]:
        return [segment for segment in self.request.path.split("/") if segment]

    @property
    def operation(self) -> str:
        return f"{self.request.method} {self.request.host}"

    @property
    def params(self) -> Json:
        return self.request.args.to_dict()

    def refuse(self, error: AzureError) -> Response:
        return json_reply({"error": error.details}, error.status, error.headers)
