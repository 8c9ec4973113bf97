"""The calls of the plugin protocol, on a configured provider."""

import json
import time
from collections.abc import Callable
from typing import Any

from sailplane.adapters.terraform import wire
from sailplane.adapters.terraform.process import Process
from sailplane.engine.api.errors import ReconcileError
from sailplane.kinds.terraform.api import Diagnostic, Diagnostics, Instance, Planned
from sailplane.kinds.terraform.schema import ResourceSchema
from sailplane.manifests.values import FieldPath, Values

READ_SECONDS = 180
"""A provider retries by itself, for up to two minutes where it waits for eventual consistency."""
_LONGEST_WRITE_SECONDS = 24 * 3600
_RESERVE_SECONDS = 40
"""For the provider to stop, and for its partial state to be stored."""
_ERROR = 1
_NO_IDENTITY = "Missing Resource Identity After Read"


class Plugin:
    def __init__(self, process: Process, classify: Callable[[str, bool], ReconcileError]) -> None:
        self.process, self._classify = process, classify

    def classified(self, message: str, *, writes: bool) -> ReconcileError:
        return self._classify(message, writes)

    def configure(self, schema: ResourceSchema, config: Values) -> None:
        reply = self.process.call("Configure", READ_SECONDS, terraform_version="1.11.0", config=_value(schema, config))
        try:
            _check(reply)
        except Diagnostics as failure:
            raise self.classified(failure.errors[0].text, writes=False) from None

    def validate(self, schema: ResourceSchema, config: Values) -> None:
        capabilities = {"write_only_attributes_allowed": True}
        _check(
            self._call("ValidateResourceTypeConfig", schema, config=_value(schema, config), capabilities=capabilities)
        )

    def upgrade(self, schema: ResourceSchema, attributes: Values, version: int) -> Values:
        raw_state = {"json": json.dumps(attributes).encode()}
        reply = _check(self._call("UpgradeResourceState", schema, version=version, raw_state=raw_state))
        return dict(wire.decode(schema.type, reply.state.msgpack))

    def import_state(self, schema: ResourceSchema, id_or_identity: str | Values) -> Instance | None:
        key = {"id": id_or_identity} if isinstance(id_or_identity, str) else {"identity": _identity(id_or_identity)}
        reply = _check(self._call("ImportResourceState", schema, **key))
        return next((_instance(schema, each) for each in reply.imported if each.type_name == schema.name), None)

    def read(self, schema: ResourceSchema, prior: Instance) -> Instance | None:
        reply = self._call("ReadResource", schema, state=_value(schema, prior.attributes), **_extras(prior))
        # The plugin framework answers so if the resource is absent, and the state had no identity yet.
        if not prior.identity and [d.summary for d in reply.diagnostics if d.severity == _ERROR] == [_NO_IDENTITY]:
            return _instance(schema, reply)
        return _instance(schema, _check(reply))

    def plan(self, schema: ResourceSchema, prior: Instance | None, proposed: Values, config: Values) -> Planned:
        values = {"prior": prior and prior.attributes, "proposed": proposed, "config": config}
        request = {name: _value(schema, value) for name, value in values.items()}
        reply = _check(self._call("PlanResourceChange", schema, **request, **_extras(prior)))
        planned = _instance(schema, reply)
        assert planned is not None
        return Planned(planned, [path for path in map(_path, reply.requires_replace) if path])

    def apply(
        self, schema: ResourceSchema, prior: Instance | None, planned: Instance | None, config: Values, deadline: float
    ) -> Instance | None:
        values = {"prior": prior and prior.attributes, "planned": planned and planned.attributes}
        request = {name: _value(schema, value) for name, value in (values | {"config": planned and config}).items()}
        seconds = min(max(deadline - time.time() - _RESERVE_SECONDS, 1), _LONGEST_WRITE_SECONDS)
        reply = self.process.call(
            "ApplyResourceChange", seconds, writes=True, type_name=schema.name, **request, **_extras(planned or prior)
        )
        instance = _instance(schema, reply)
        _check(reply, instance)
        return instance

    def _call(self, method: str, schema: ResourceSchema, **fields: Any) -> Any:
        return self.process.call(method, READ_SECONDS, type_name=schema.name, **fields)


def _value(schema: ResourceSchema, attributes: Any) -> Values:
    return {"msgpack": wire.encode(schema.type, attributes)}


def _identity(identity: Values) -> Values:
    return {"data": {"msgpack": wire.encode_untyped(identity)}}


def _extras(instance: Instance | None) -> Values:
    if instance is None:
        return {}
    return {"private": instance.private} | ({"identity": _identity(instance.identity)} if instance.identity else {})


def _instance(schema: ResourceSchema, reply: Any) -> Instance | None:
    attributes = wire.decode(schema.type, reply.state.msgpack)
    return (
        None
        if attributes is None
        else Instance(attributes, reply.private, wire.decode(None, reply.identity.data.msgpack))
    )


def _path(path: Any) -> FieldPath:
    return tuple(step.attribute or step.key or step.index for step in path.steps)


def _check(reply: Any, instance: Instance | None = None) -> Any:
    errors = [
        Diagnostic(_text(each.summary, each.detail), _path(each.path))
        for each in reply.diagnostics
        if each.severity == _ERROR
    ]
    if errors:
        raise Diagnostics(errors, instance)
    return reply


def _text(summary: str, detail: str) -> str:
    return f"{summary}: {detail}" if detail and summary not in detail else detail or summary
