"""Launch templates as a plan will leave them, for the groups and environments that follow their versions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sailplane.engine.api.driver import Driver, Observation, Place, Target
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.ec2.launch_template import TEMPLATES, LaunchTemplateDriver, default_after, makes_version
from sailplane.manifests.values import Values

_ID, _NAME = "LaunchTemplateId", "LaunchTemplateName"
_LATEST, _DEFAULT = "LatestVersionNumber", "DefaultVersionNumber"


class PlannedLaunchTemplates:
    def __init__(self) -> None:
        self._planned: defaultdict[Place, dict[str, Values]] = defaultdict(dict)

    def view(self, driver: Driver[Any], api: Any, target: Target) -> Any:
        planned = self._planned[target.place]
        return _Listing(api, planned) if planned and not isinstance(driver, LaunchTemplateDriver) else api

    def created(self, driver: Driver[Any], target: Target, name: str) -> None:
        if isinstance(driver, LaunchTemplateDriver):
            template = {_ID: name, _NAME: target.desired.get(_NAME, name), _LATEST: 1, _DEFAULT: 1}
            self._planned[target.place][name] = template

    def updated(self, driver: Driver[Any], target: Target, observed: Observation, changed: Values) -> bool:
        if not isinstance(driver, LaunchTemplateDriver):
            return False
        present = {name: observed.fields[name] for name in (_ID, _NAME, _LATEST, _DEFAULT)}
        latest = present[_LATEST] + makes_version(changed)
        planned = present | {_LATEST: latest, _DEFAULT: default_after(target, observed, changed, latest)}
        self._planned[target.place][target.name] = planned
        return planned != present


@dataclass(frozen=True)
class _Listing:
    """Its readers pick templates out of a listing by id or by name, so those that a filter would drop do no harm."""

    api: AwsApi
    planned: dict[str, Values]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.api, name)

    def pages(self, service: str, operation: str, key: str, /, **parameters: Any) -> Iterator[Values]:
        entries = self.api.pages(service, operation, key, **parameters)
        if operation != TEMPLATES.operation:
            return entries
        return iter([*(entry for entry in entries if entry[_ID] not in self.planned), *self.planned.values()])
