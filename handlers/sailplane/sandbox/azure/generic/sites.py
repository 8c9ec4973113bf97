"""App Service's apps, whose `siteConfig` is their child `config/web`."""

from sailplane.sandbox.azure.bodies import merge_patch
from sailplane.sandbox.azure.call import Json
from sailplane.sandbox.azure.generic.stored import Stored

_OFF = {"enabled": False}
_NO_LOGS = {
    "applicationLogs": {"fileSystem": {"level": "Off"}, "azureBlobStorage": {"level": "Off"}},
    "httpLogs": {"fileSystem": _OFF, "azureBlobStorage": _OFF},
    "detailedErrorMessages": _OFF,
    "failedRequestsTracing": _OFF,
}


class Site(Stored):
    type = "Microsoft.Web/sites"

    def write(self, sent: Json) -> None:
        body = self.read(sent)
        given = self.read({"properties": body.get("properties", {}).pop("siteConfig", {})})["properties"]
        settings = given.pop("appSettings", None)
        super().write(body)
        if not (logs := self._config("logs")).body:
            logs.write({"properties": _NO_LOGS})
        web = self._config("web")
        web.write({"properties": merge_patch(web.properties, given)})
        if isinstance(settings, list):
            values = {str(item.get("name")): item.get("value") for item in settings if isinstance(item, dict)}
            self._config("appsettings").write({"properties": values})

    def _config(self, name: str) -> Stored:
        path = self.path.child("config", name)
        return self.store.find(Stored, path) or Stored(self.store, path)


class Slot(Site):
    type = "Microsoft.Web/sites/slots"

    def admit(self, body: Json) -> None:
        """It is on its app's plan, unless it names another."""
        super().admit(body)
        if app := self.store.find(Site, self.path.parent):
            body["properties"].setdefault("serverFarmId", app.properties.get("serverFarmId"))
