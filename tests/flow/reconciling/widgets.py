"""A kind whose cloud is a dict, for what no real kind can be made to do: cycles, ignored updates, huge fields."""

from copy import deepcopy
from typing import Annotated

from sailplane.engine.api.driver import Observation, Phase
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.driver import AwsDriver
from sailplane.manifests.blocks import Block
from sailplane.manifests.managed import Parameters
from sailplane.manifests.markers import Refers, Reset, Unordered
from sailplane.manifests.references import Reference, Selector
from tests.support.builders import manifest

WIDGET = "Widget.toys.aws.crossplane.io"


class WidgetParameters(Parameters):
    size: Annotated[int | None, Reset(1)] = None
    notes: list[str] | None = None
    parent: Annotated[str | None, Refers(WIDGET, export="id"), Reset("")] = None
    parent_ref: Reference | None = None
    parent_selector: Selector | None = None
    peers: Annotated[list[str] | None, Refers(WIDGET, export="id", stem="peer"), Unordered(), Reset([])] = None
    peer_refs: list[Reference] | None = None
    peer_selector: Selector | None = None


class WidgetStatus(Block):
    id: str | None = None
    notes: list[str] | None = None
    log: str | None = None


class Widgets(AwsDriver):
    resource_type = "toys:widget"
    taggable = False

    def __init__(self):
        self.cloud_state = {}
        self.phases = {}
        self.writes = []
        self.reads = []
        """The names of each batch."""
        self.ignores_updates = False
        self.before_read = lambda names: None
        self.kind = classic_kind("toys", "v1", "Widget", WidgetParameters, WidgetStatus, self)

    def __getitem__(self, name):
        return self.cloud_state[name]

    def add(self, name, **fields):
        self.cloud_state[name] = {"Id": f"{name}-0", "Size": 1} | fields

    def writes_to(self, name):
        return [action for action, written in self.writes if written == name]

    def observe(self, api, targets):
        names = [target.name for target in targets]
        self.reads.append(names)
        self.before_read(names)
        return {
            name: Observation(deepcopy(self[name]), *self.phases.get(name, (Phase.READY, "")), {"id": self[name]["Id"]})
            for name in names
            if name in self.cloud_state
        }

    def create(self, api, target, token):
        self.writes.append(("create", target.name))
        self.add(target.name, Id=f"{target.name}-{self.writes_to(target.name).count('create')}", **target.desired)
        return target.name

    def update(self, api, target, observed, changed):
        self.writes.append(("update", target.name))
        if not self.ignores_updates:
            self[target.name].update(changed)

    def delete(self, api, target, observed):
        self.writes.append(("delete", target.name))
        del self.cloud_state[target.name]


def widget(name, **fields):
    return manifest("toys.aws.crossplane.io/v1", "Widget", name, **fields)
