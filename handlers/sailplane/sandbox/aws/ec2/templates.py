"""The operations on launch templates."""

from sailplane.sandbox.aws.ec2.listing import Listing
from sailplane.sandbox.aws.ec2.region import Region, new_id
from sailplane.sandbox.aws.ec2.request import Request, idempotent
from sailplane.sandbox.aws.ec2.tags import initial_tags, shown_tags
from sailplane.sandbox.aws.ec2.template import ALIASES, Template, Version, checked_name, parse_number
from sailplane.sandbox.aws.ec2.template_data import version_data
from sailplane.sandbox.call import AwsError, Json

PAGE_SIZES = range(1, 201)
MAX_DELETED_VERSIONS = 200
MAX_DESCRIPTION_LENGTH = 255

_DATA_FILTERS = {
    "ebs-optimized": "EbsOptimized",
    "host-resource-group-arn": "Placement.HostResourceGroupArn",
    "http-endpoint": "MetadataOptions.HttpEndpoint",
    "http-tokens": "MetadataOptions.HttpTokens",
    "iam-instance-profile": "IamInstanceProfile.Arn",
    "image-id": "ImageId",
    "instance-type": "InstanceType",
    "kernel-id": "KernelId",
    "license-configuration-arn": "LicenseSpecifications.LicenseConfigurationArn",
    "network-card-index": "NetworkInterfaces.NetworkCardIndex",
    "ram-disk-id": "RamDiskId",
}
_TEMPLATES = Listing(
    "LaunchTemplates",
    "LaunchTemplateId",
    {"create-time": "CreateTime", "launch-template-name": "LaunchTemplateName"},
    page_sizes=PAGE_SIZES,
    default_size=max(PAGE_SIZES),
)
_VERSIONS = Listing(
    "LaunchTemplateVersions",
    "VersionNumber",
    {
        "create-time": "CreateTime",
        "is-default-version": "DefaultVersion",
        **{name: f"LaunchTemplateData.{path}" for name, path in _DATA_FILTERS.items()},
    },
    page_sizes=PAGE_SIZES,
    default_size=max(PAGE_SIZES),
    tagged=False,
)


@idempotent
def create_launch_template(request: Request) -> Json:
    region, name = request.region, checked_name(request.required("LaunchTemplateName"))
    data, tags = version_data(request.required("LaunchTemplateData"), {}), initial_tags(request, "launch-template")
    if region.find_template(None, name):
        raise AwsError("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
    template = Template(new_id("lt"), name, request.caller.arn)
    template.operator = request.params.get("Operator", {}).get("Principal")
    template.add_version(data, _version_description(request), request.caller.arn)
    region.templates[template.id] = template
    region.create_tags([template.id], tags)
    return {"LaunchTemplate": _description(region, template)}


@idempotent
def create_launch_template_version(request: Request) -> Json:
    template, source = _named_template(request), request.params.get("SourceVersion")
    data = version_data(request.required("LaunchTemplateData"), template.version(source).data if source else {})
    version = template.add_version(data, _version_description(request), request.caller.arn)
    return {"LaunchTemplateVersion": _shown_version(template, version)}


@idempotent
def modify_launch_template(request: Request) -> Json:
    template = _named_template(request)
    if "DefaultVersion" in request.params:
        template.default = template.version(request.params["DefaultVersion"]).number
    return {"LaunchTemplate": _description(request.region, template) | {"Tags": None}}


def delete_launch_template(request: Request) -> Json:
    """EC2 does not ask whether an Auto Scaling group uses it."""
    region, template = request.region, _named_template(request)
    del region.templates[template.id]
    region.forget(template.id)
    return {"LaunchTemplate": _description(region, template)}


def delete_launch_template_versions(request: Request) -> Json:
    """The default version fails the whole call. One that does not exist is only reported in the reply."""
    template, spellings = _named_template(request), request.required("Versions")
    if len(spellings) > MAX_DELETED_VERSIONS:
        raise AwsError("InvalidParameterValue", f"At most {MAX_DELETED_VERSIONS} versions can be deleted at a time.")
    numbers = dict.fromkeys(map(parse_number, spellings))
    if template.default in numbers:
        raise AwsError("InvalidParameterValue", "The default version cannot be deleted. Make another the default.")
    deleted, kept = [], []
    for number in numbers:
        entry = {"LaunchTemplateId": template.id, "LaunchTemplateName": template.name, "VersionNumber": number}
        if template.versions.pop(number, None) is None:
            error = {"Code": "launchTemplateVersionDoesNotExist", "Message": "The version does not exist."}
            kept.append(entry | {"ResponseError": error})
        else:
            deleted.append(entry)
    return {"SuccessfullyDeletedLaunchTemplateVersions": deleted, "UnsuccessfullyDeletedLaunchTemplateVersions": kept}


def describe_launch_templates(request: Request) -> Json:
    region, params = request.region, dict(request.params)
    wanted = [region.template(id_, None) for id_ in params.pop("LaunchTemplateIds", [])]
    wanted += [region.template(None, name) for name in params.get("LaunchTemplateNames", [])]
    templates = {template.id: template for template in wanted} or region.templates
    return _TEMPLATES.page(params, templates, lambda template: _description(region, template))


def describe_launch_template_versions(request: Request) -> Json:
    params = request.params
    spellings = params.get("Versions", [])
    if params.keys() & {"LaunchTemplateId", "LaunchTemplateName"}:
        templates = [_named_template(request)]
    elif spellings and set(spellings) <= set(ALIASES):
        templates = list(request.region.templates.values())
    else:
        message = "Specify a launch template's ID or name, or else no other versions than $Latest and $Default."
        raise AwsError("MissingParameter", message)
    lowest = parse_number(params.get("MinVersion", "1"))
    highest = parse_number(params["MaxVersion"]) if "MaxVersion" in params else float("inf")
    # The keys sort each template's newest version first.
    found = {
        f"{template.id}:{10**9 - version.number}": (template, version)
        for template in templates
        for version in [template.version(spelling) for spelling in spellings] or template.versions.values()
        if lowest <= version.number <= highest
    }
    return _VERSIONS.page(params, found, lambda pair: _shown_version(*pair))


def _named_template(request: Request) -> Template:
    template_id, name = request.params.get("LaunchTemplateId"), request.params.get("LaunchTemplateName")
    if template_id and name:
        raise AwsError("InvalidParameterCombination", "Specify the launch template's ID or its name, but not both.")
    if not (template_id or name):
        raise AwsError("MissingParameter", "The request must contain LaunchTemplateId or LaunchTemplateName.")
    return request.region.template(template_id, name)


def _version_description(request: Request) -> str | None:
    text: str = request.params.get("VersionDescription", "")
    if len(text) > MAX_DESCRIPTION_LENGTH:
        raise AwsError("InvalidParameterValue", f"VersionDescription is over {MAX_DESCRIPTION_LENGTH} characters.")
    return text or None


def _description(region: Region, template: Template) -> Json:
    return {
        "LaunchTemplateId": template.id,
        "LaunchTemplateName": template.name,
        "CreateTime": template.created,
        "CreatedBy": template.creator,
        "DefaultVersionNumber": template.default,
        "LatestVersionNumber": template.latest,
        "Operator": {"Managed": template.operator is not None, "Principal": template.operator},
        "Tags": shown_tags(region, template.id),
    }


def _shown_version(template: Template, version: Version) -> Json:
    return {
        "LaunchTemplateId": template.id,
        "LaunchTemplateName": template.name,
        "VersionNumber": version.number,
        "VersionDescription": version.description,
        "CreateTime": version.created,
        "CreatedBy": version.creator,
        "DefaultVersion": version.number == template.default,
        "LaunchTemplateData": version.data,
        "Operator": {"Managed": False},
    }
