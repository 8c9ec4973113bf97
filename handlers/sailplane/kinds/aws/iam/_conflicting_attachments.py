"""Finds the RolePolicyAttachments that a role's `managedPolicyArns` would undo, as far as manifests alone can tell."""

from collections.abc import Iterator, Mapping

from sailplane.kinds.aws.driver import short_name
from sailplane.manifests.blocks import FieldError
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource, Parameters
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.references import ReferenceSite, reference_sites

_LIST = "managedPolicyArns"
_Manifests = Mapping[ResourceKey, Manifest]


def conflicting_attachment_errors(parameters: Parameters, others: _Manifests) -> Iterator[FieldError]:
    managed = [manifest for manifest in others.values() if isinstance(manifest, ManagedResource)]
    role = next(manifest for manifest in managed if manifest.spec.parameters is parameters)
    site = next((site for site in reference_sites(parameters) if site.field.name == _LIST), None)
    listed = _names(site, role, others) if site else set()
    if listed is None or not role.spec.allows("Update"):
        return
    field = site.link_names[0] if site and not site.explicit else _LIST
    for other in managed:
        if other.key.kind == "RolePolicyAttachment" and _attached_by(other, role, others) - listed:
            yield FieldError(
                (field,),
                f"is the whole list, so it would detach the policy of {other.key.label} again and again; "
                "add that policy here, or leave all of them to attachments",
            )


def _attached_by(attachment: ManagedResource, role: ManagedResource, others: _Manifests) -> set[str]:
    sites = {site.target_kind.kind: site for site in reference_sites(attachment.spec.parameters)}
    attaches = attachment.spec.allows("Create") and sites.keys() == {"Role", "Policy"}
    if attaches and _is_role(sites["Role"], attachment, role):
        return _names(sites["Policy"], attachment, others) or set()
    return set()


def _is_role(site: ReferenceSite, attachment: ManagedResource, role: ManagedResource) -> bool:
    if site.deciding_selector:
        return False
    if site.references_decide:
        return site.target_of(site.references[0], attachment.key.namespace) == role.key
    # Another config may lead to another account.
    return attachment.provider_config == role.provider_config and site.explicit.lower() == _name(role)


def _names(site: ReferenceSite, owner: ManagedResource, others: _Manifests) -> set[str] | None:
    """The names of the policies that a field means. None if that depends on manifests that may be elsewhere."""
    if site.deciding_selector:
        return None
    if not site.references_decide:
        return {short_name(arn).lower() for arn in site.literals}
    keys = [site.target_of(reference, owner.key.namespace) for reference in site.references]
    return {_name(others[key]) for key in keys} if all(key in others for key in keys) else None


def _name(manifest: Manifest) -> str:
    # Only a crossplane.io Policy has its name among its parameters.
    declared = manifest.spec.parameters.values().get("name") if isinstance(manifest, ManagedResource) else None
    return short_name(manifest.metadata.external_name or declared or manifest.metadata.name).lower()
