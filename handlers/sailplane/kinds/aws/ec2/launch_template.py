"""LaunchTemplate: numbered versions of all that it takes to launch an instance."""

from collections.abc import Iterator, Mapping, Sequence

from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import Retryable, retrying, tolerating
from sailplane.engine.diff.mapping import patched
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.ec2._shared import Ec2Driver, Listing, made_up_name
from sailplane.kinds.aws.ec2._template_model import PINNED, TemplateParameters, TemplateStatus
from sailplane.kinds.aws.iam._limits import Limits, refuse
from sailplane.kinds.upbound.spellings import Version, upbound_kinds
from sailplane.manifests.values import Values

TEMPLATES = Listing("describe_launch_templates", "LaunchTemplates", "LaunchTemplateId", page_size=200)

_NOT_FOUND = ("InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateId.Malformed")
_DEFAULT, _FOLLOWS, _DESCRIPTION = "DefaultVersionNumber", "UpdateDefaultVersion", "VersionDescription"
_TEMPLATE_FIELDS = ("LaunchTemplateName", "Tags", PINNED, _FOLLOWS)
_DATA = "LaunchTemplateData"
_READ_SINGLY = 3
"""For more templates than this, a listing of the whole account's latest versions is likely to take fewer calls."""


class LaunchTemplateDriver(Ec2Driver):
    resource_type = "ec2:launch-template"
    listing = TEMPLATES
    id_prefix = "lt"
    takes_token = True
    known_by_fields = True

    def alias(self, values: Values) -> str | None:
        return values.get("LaunchTemplateName")

    def may_mean(self, desired: Values, observed: Observation) -> bool:
        return self.alias(desired) == self.alias(observed.fields)

    def find(self, api: AwsApi, target: Target) -> str | None:
        owned, name = super().find(api, target), self.alias(target.desired)
        return owned or next(iter(TEMPLATES.ids(api, {"launch-template-name": name}) if name else ()), None)

    def suggest_names(self, api: AwsApi, target: Target) -> list[str]:
        return TEMPLATES.ids(api, {"launch-template-name": target.name}) or super().suggest_names(api, target)

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        templates = _templates(api, [target.name for target in targets])
        versions = _latest_versions(api, list(templates))
        if lagging := templates.keys() - versions.keys():
            raise Retryable(f"the latest version of {min(lagging)} is not visible")
        return {
            t.name: self._observation(t, templates[t.name], versions[t.name]) for t in targets if t.name in templates
        }

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        request = _version({}, target.desired) | {
            "LaunchTemplateName": target.desired.get("LaunchTemplateName") or made_up_name(target, token, 100),
            "TagSpecifications": self.tag_specifications(target),
        }
        with retrying("InvalidLaunchTemplateName.AlreadyExistsException"):
            # EC2 refuses a token with other parameters. If the manifest has changed, the name prevents a duplicate.
            reply = api.call("ec2", "create_launch_template", ClientToken=digest(token, request), **request)
        return str(reply["LaunchTemplate"]["LaunchTemplateId"])

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)
        fields, latest = observed.fields, observed.fields["LatestVersionNumber"]
        if makes_version(changed):
            request = _version(_as_request(fields[_DATA]) | picked(fields, _DESCRIPTION), changed)
            _check_profile(api, request)
            # Made from what was read, so that a repeat after a crash or a stale read adds no second version.
            token = digest(target.name, latest, request)
            reply = api.call(
                "ec2", "create_launch_template_version", LaunchTemplateId=target.name, ClientToken=token, **request
            )
            latest = reply["LaunchTemplateVersion"]["VersionNumber"]
        if (default := default_after(target, observed, changed, latest)) != fields[_DEFAULT]:
            if not (makes_version(changed) and default == latest):
                for version in _versions(api, str(default), LaunchTemplateId=target.name):
                    _check_profile(api, version)
            api.call("ec2", "modify_launch_template", LaunchTemplateId=target.name, DefaultVersion=str(default))

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        with tolerating(*_NOT_FOUND):
            api.call("ec2", "delete_launch_template", LaunchTemplateId=target.name)

    def _observation(self, target: Target, template: Values, version: Values) -> Observation:
        latest, default = version["VersionNumber"], template[_DEFAULT]
        fields = version.get(_DATA, {}) | template | picked(version, _DESCRIPTION)
        fields |= {_DATA: version.get(_DATA, {}), "LatestVersionNumber": latest}
        fields[_FOLLOWS] = bool(target.desired.get(_FOLLOWS)) and latest == default
        fields[PINNED] = default if PINNED in target.desired else None
        observation = self.observation(target, fields)
        # No Ref reads these exports. A change in them requeues the groups and environments that follow a version.
        observation.exports |= {"latestVersion": str(latest), "defaultVersion": str(default)}
        return observation


def makes_version(changed: Values) -> bool:
    return bool(changed.keys() - _TEMPLATE_FIELDS)


def default_after(target: Target, observed: Observation, changed: Values, latest: int) -> int:
    return latest if target.desired.get(_FOLLOWS) else changed.get(PINNED) or observed.fields[_DEFAULT]


def _check_profile(api: AwsApi, version: Values) -> None:
    """A group that follows `$Latest` or `$Default` takes up another version with no check of `iam:PassRole`."""
    for profile in filter(None, version.get(_DATA, {}).get("IamInstanceProfile", {}).values()):
        refuse(Limits(api).on_passing_profile(profile), "the template's users do not get that version")


def _templates(api: AwsApi, ids: list[str]) -> dict[str, Values]:
    # There is no filter for ids, and one that is missing fails a list of them.
    if len(ids) <= TEMPLATES.page_size:
        with tolerating(*_NOT_FOUND):
            found = api.pages("ec2", TEMPLATES.operation, TEMPLATES.key, LaunchTemplateIds=ids)
            return {template["LaunchTemplateId"]: template for template in found}
        if len(ids) == 1:
            return {}
    wanted = set(ids)
    return {t["LaunchTemplateId"]: t for t in TEMPLATES.matching(api, {}) if t["LaunchTemplateId"] in wanted}


def _latest_versions(api: AwsApi, ids: list[str]) -> dict[str, Values]:
    scopes: list[Values] = [{"MaxResults": 200}] if len(ids) > _READ_SINGLY else [{"LaunchTemplateId": i} for i in ids]
    return {version["LaunchTemplateId"]: version for scope in scopes for version in _versions(api, "$Latest", **scope)}


def _versions(api: AwsApi, which: str, **scope: object) -> Iterator[Values]:
    return api.pages("ec2", "describe_launch_template_versions", "LaunchTemplateVersions", Versions=[which], **scope)


def _version(earlier: Values, changed: Values) -> Values:
    """The whole of a new version. One that named a source version could not drop a field."""
    merged = patched(earlier, {name: value for name, value in changed.items() if name not in _TEMPLATE_FIELDS})
    data = {name: value for name, value in merged.items() if name != _DESCRIPTION and value not in ({}, [])}
    # EC2 refuses a version with no data at all.
    return picked(merged, _DESCRIPTION) | {_DATA: data or {"DisableApiStop": False}}


def _as_request(data: Values) -> Values:
    """Leaves out what only a reply may hold."""
    request = {name: value for name, value in data.items() if name != "Operator"}
    if options := data.get("MetadataOptions"):
        request["MetadataOptions"] = {name: value for name, value in options.items() if name != "State"}
    if interfaces := data.get("NetworkInterfaces"):
        request["NetworkInterfaces"] = [
            interface | {"Ipv6Addresses": [picked(address, "Ipv6Address") for address in interface["Ipv6Addresses"]]}
            if "Ipv6Addresses" in interface
            else interface
            for interface in interfaces
        ]
    return request


_VERSIONS = (Version("v1beta2"), Version("v1beta1", wraps=True))

KINDS = upbound_kinds("ec2", "LaunchTemplate", TemplateParameters, TemplateStatus, LaunchTemplateDriver(), _VERSIONS)
