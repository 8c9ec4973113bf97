"""Follows a launch template's `$Latest` or `$Default` version.

Batch turns either into a number only when it creates an environment or replaces its instances, and never shows that
number. So an update sends the number itself, and the next read proves whether Batch took it, even if no answer came.
For an environment that still holds the alias, the driver goes by its note of what that stood for.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.batch._update_rules import instance_refusal, resources_of
from sailplane.manifests.values import Values

_MEMORY_KEY = "launchTemplate"
_NO_TEMPLATE = (
    "InvalidLaunchTemplateId.Malformed",
    "InvalidLaunchTemplateId.NotFound",
    "InvalidLaunchTemplateName.NotFoundException",
)
_NUMBER_FIELDS = {"$Latest": "LatestVersionNumber", "$Default": "DefaultVersionNumber"}


class _MovingVersion(NamedTuple):
    template: str
    """Its id or its name, whichever the manifest gives."""
    alias: str

    def note(self, templates: Mapping[str, Values]) -> Values | None:
        """What the alias stands for now. None if there is no such template, which Batch reports itself."""
        found = templates.get(self.template)
        return self.at(found["LaunchTemplateId"], found[_NUMBER_FIELDS[self.alias]]) if found else None

    def at(self, template_id: str, number: int) -> Values:
        return self._asdict() | {"id": template_id, "number": number}


def template_of(environment: Values) -> Values:
    template: Values = resources_of(environment).get("launchTemplate", {})
    return template


class TemplateRead(NamedTuple):
    number: int | None
    has_image: bool
    note: Values
    """What belongs in the driver's memory once Batch has taken the call."""


def read_template(api: AwsApi, template: Values) -> TemplateRead:
    """Comes before a call that makes Batch read the template, so that a version that appears in between is not missed.

    A numbered version may still be on its way from the same file. EC2's refusal then requeues the reconcile.
    """
    id_, name = template.get("launchTemplateId"), template.get("launchTemplateName")
    if not (id_ or name):
        return TemplateRead(None, False, {})
    query = {"LaunchTemplateId": id_} if id_ else {"LaunchTemplateName": name}
    # Batch itself reports a template that does not exist.
    with tolerating(*_NO_TEMPLATE):
        version = template.get("version") or "$Default"
        reply = api.call("ec2", "describe_launch_template_versions", Versions=[version], **query)
        for found in reply["LaunchTemplateVersions"]:
            number, moving = found["VersionNumber"], _moving_version(template)
            note = {_MEMORY_KEY: moving.at(found["LaunchTemplateId"], number)} if moving else {}
            return TemplateRead(number, bool(found.get("LaunchTemplateData", {}).get("ImageId")), note)
    return TemplateRead(None, False, {})


def show_moved_versions(api: AwsApi, targets: Sequence[Target], observations: Mapping[str, Observation]) -> None:
    """Makes each environment whose template has moved on differ from its manifest, or else marks it as outdated."""
    followers = [
        (target, moving)
        for target in targets
        if target.name in observations and (moving := _followed_version(target, observations[target.name]))
    ]
    templates = _list_templates(api) if followers else {}
    for target, moving in followers:
        observed, current = observations[target.name], moving.note(templates)
        shown, captured = template_of(observed.fields), target.memory.get(_MEMORY_KEY)
        number = shown.get("version", "")
        if number.isdecimal():
            shown["version"] = moving.alias
        if current is None:
            continue
        if not (captured and (captured["template"], captured["alias"]) == moving):
            # The version behind a newly seen alias is unknown. Assuming the current one avoids replacing instances.
            captured = current
        if number.isdecimal():
            captured = captured | {"number": int(number)}
        target.memory[_MEMORY_KEY] = captured
        if captured != current:
            _show_lag(target, observed, captured, current)


def _show_lag(target: Target, observed: Observation, captured: Values, current: Values) -> None:
    obstacle = instance_refusal(observed.fields, target.desired)
    if not obstacle and not template_of(target.desired).get("version"):
        obstacle = f"declare version: {current['alias']} to follow it"
    if obstacle:
        observed.outdated = (
            f"the environment keeps version {captured['number']} of launch template {captured['id']}, but "
            f"{current['alias']} is now version {current['number']} of {current['id']}; {obstacle}"
        )
    else:
        template_of(observed.fields)["version"] = str(captured["number"])


def _followed_version(target: Target, observed: Observation) -> _MovingVersion | None:
    """None too while the environment has another template or version than it should: the diff sees that unaided."""
    declared = {name: value for name, value in template_of(target.desired).items() if value}
    shown = {"version": "$Default"} | template_of(observed.fields)
    if shown["version"].isdecimal() and declared.get("version") in _NUMBER_FIELDS:
        shown["version"] = declared["version"]
    if any(shown.get(name) != value for name, value in declared.items()):
        return None
    return _moving_version(declared | {"version": shown["version"]})


def _moving_version(template: Values) -> _MovingVersion | None:
    name = template.get("launchTemplateId") or template.get("launchTemplateName")
    alias = template.get("version") or "$Default"
    return _MovingVersion(name, alias) if name and alias in _NUMBER_FIELDS else None


def _list_templates(api: AwsApi) -> dict[str, Values]:
    """By id and by name. A call that named them could not mix the two, and one missing template would fail it."""
    templates = api.pages("ec2", "describe_launch_templates", "LaunchTemplates", MaxResults=200)
    return {template[key]: template for template in templates for key in ("LaunchTemplateId", "LaunchTemplateName")}
