"""An app's custom domains, which its own manifest and CustomDomains can both declare."""

from sailplane.engine.api.driver import Entry
from sailplane.kinds.azure.ids import ArmId

DOMAIN_KINDS = ("ContainerApp", "CustomDomain")


def domain_entry(group: str | None, app: str | None, domain: str | None) -> Entry:
    return ("domain", *(part.lower() if part else None for part in (group, app, domain)))


def entry_for(app_id: str, name: str) -> Entry:
    """For a CustomDomain, whose `name` ends in the domain. The app's id is empty while it waits for a reference."""
    app = ArmId.parse(app_id)
    return domain_entry(app.group if app else None, app.name if app else None, name.rpartition("/")[2])
