"""The Resource Groups Tagging API: moto's, with the services and types that it leaves out."""

from collections.abc import Iterator
from typing import Any

from moto.cognitoidp.models import CognitoIdpBackend
from moto.core.base_backend import BackendDict
from moto.core.resource_tagging import TaggedResource, make_tag_matcher, match_resource_type
from moto.resourcegroupstaggingapi.models import ResourceGroupsTaggingAPIBackend, resourcegroupstaggingapi_backends
from moto.route53.models import Route53Backend
from moto.utilities.tagging_service import TaggingService

from sailplane.sandbox.identity import REGION


class Backend(ResourceGroupsTaggingAPIBackend):
    def _get_resources_generator(
        self,
        tag_filters: list[dict[str, Any]] | None = None,
        resource_type_filters: list[str] | None = None,
        resource_arn_list: list[str] | None = None,
    ) -> Iterator[TaggedResource]:
        """As on AWS, it may list a resource that has been deleted."""
        listed = list(super()._get_resources_generator(tag_filters, resource_type_filters, resource_arn_list))
        yield from listed
        seen, matches = {each.arn for each in listed}, make_tag_matcher(tag_filters)
        for arn, tags in dict(self._others()).items():
            _, _, service, _, _, name = arn.split(":", 5)
            resource = TaggedResource(arn, tags, f"{service}:{name.replace(':', '/').partition('/')[0]}")
            is_asked_for = match_resource_type(resource.resource_type, resource_type_filters)
            if tags and arn not in seen and matches(tags) and is_asked_for and arn in (resource_arn_list or [arn]):
                yield resource

    def _others(self) -> Iterator[tuple[str, dict[str, str]]]:
        for backends in BackendDict._instances:  # type: ignore[misc]
            for region, backend in backends.get(self.account_id, {}).items():
                if region == self.region_name or (region, self.region_name) == ("aws", REGION):
                    yield from _tagged_in(backend)


def _tagged_in(backend: object) -> Iterator[tuple[str, dict[str, str]]]:
    if isinstance(backend, Route53Backend):
        for kind, ids in (("hostedzone", backend.zones), ("healthcheck", backend.health_checks)):
            yield from ((f"arn:aws:route53:::{kind}/{id_}", backend.list_tags_for_resource(id_)) for id_ in ids)
    elif isinstance(backend, CognitoIdpBackend):
        yield from ((pool.arn, pool.extended_config.get("UserPoolTags") or {}) for pool in backend.user_pools.values())
    for tagger in (each for each in vars(backend).values() if isinstance(each, TaggingService)):
        arns = (key for key in tagger.tags if str(key).startswith("arn:") and key.count(":") >= 5)
        yield from ((arn, tagger.get_tag_dict_for_resource(arn)) for arn in arns)


resourcegroupstaggingapi_backends.backend = Backend
