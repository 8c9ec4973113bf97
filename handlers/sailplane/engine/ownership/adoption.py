"""Whether a manifest may take on a cloud resource that exists already. A shared name alone is no evidence."""

from sailplane.engine.api.driver import Driver, Observation
from sailplane.engine.api.errors import WaitingForRecord
from sailplane.engine.ownership.tags import bears, owner_tags
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.approvals import is_approved
from sailplane.engine.store.edges import is_address, key_in, targets_of
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Settings
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.metadata import EXTERNAL_NAME


class AdoptionHeld(WaitingForRecord):
    hold = "adoption"

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} exists already, and nothing shows that it is this manifest's, so it is left alone; "
            f"to adopt it, run `sailplane approve` or set the annotation {EXTERNAL_NAME}: {name}"
        )


def is_asked_for(record: Record) -> bool:
    return bool(record.metadata.external_name) or is_approved(record, "adoption")


def require_evidence(run: Pass, driver: Driver[object], name: str, observed: Observation) -> None:
    if is_asked_for(run.record):
        return
    if driver.taggable:
        keys = [run.key, *map(ResourceKey.parse, filter(None, [run.state.predecessor]))]
        if any(_is_tagged_for(run.services.settings, key, observed.tags) for key in keys):
            return
    elif run.surveying(lambda survey: _is_part_of_a_managed_resource(survey, run.record)):
        return
    raise AdoptionHeld(name)


def _is_tagged_for(settings: Settings, key: ResourceKey, tags: dict[str, str]) -> bool:
    """By this stack or by Crossplane. An orphan keeps its tags, so they must name this very manifest."""
    by_crossplane = (tags.get("crossplane-kind"), tags.get("crossplane-namespace", ""), tags.get("crossplane-name"))
    ours = (str(key.kind_key).lower(), key.namespace, key.name)
    return by_crossplane == ours or bears(tags, owner_tags(settings, key))


def _is_part_of_a_managed_resource(survey: DependencyTracker, record: Record) -> bool:
    """As an attachment is of its role. Such a part takes no tags, so the whole vouches for it."""
    wholes = targets_of(record.state.edges, "completes")
    keys = (survey.claimant(target) if is_address(target) else key_in(target) for target in wholes)
    return any(whole and whole.state.holding.held for whole in map(survey.record, filter(None, keys)))
