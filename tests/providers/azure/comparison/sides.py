"""Sends the same manifests through a kind's native driver and through the provider, and says where they differ."""

import json
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from unittest.mock import patch

from sailplane.kinds import NATIVE
from sailplane.kinds.azure.terraform import ARCHIVE
from sailplane.kinds.terraform.archive import Archive
from sailplane.manifests.catalog import Catalog
from sailplane.manifests.loading import load_file
from sailplane.sandbox.azure.apps import configuration
from sailplane.sandbox.azure.bodies import dig
from sailplane.sandbox.azure.operations import STATUS_HEADER, Operation
from sailplane.sandbox.azure.paths import Path
from tests.providers.azure.comparison.requests import asked, normalised
from tests.providers.azure.rig import AzureRig

KEYS = {
    "ResourceGroup": "ResourceGroup",
    "Workspace": "Workspace.operationalinsights",
    "Environment": "Environment.containerapp",
    "ContainerApp": "ContainerApp.containerapp",
}
_CHOSEN_BY_AZURE = (
    "identity.principalId",
    "properties.customerId",
    "properties.defaultDomain",
    "properties.staticIp",
    "properties.latestRevisionName",
)


class Difference(NamedTuple):
    kind: str
    path: str
    """It starts with `request`, `atProvider`, `details`, `plan` or `trouble`, and has no list indexes."""
    native: object
    provider: object


@contextmanager
def without_waits(live):
    """Each operation is over by the next call, and says so. The provider would sleep up to ten seconds for each."""

    def hurry(call, proceed):
        reply = proceed(call)
        if call.service == "arm" and call.request.method == "PUT" and STATUS_HEADER not in reply.headers:
            place = f"{call.path.subscription}/providers/Microsoft.Resources/locations/global"
            over = Operation(live.application.timeline, place, None)
            store(live).operations[over.name] = over
            reply.headers.update(over.headers(call, STATUS_HEADER))
        if "Retry-After" in reply.headers:
            reply.headers["Retry-After"] = "0"
        return reply

    live.application.timeline.transition_seconds = 0
    live.application.interceptors.append(hurry)
    # The provider takes another spelling of a secret's identity for drift.
    with patch.object(configuration, "echoed_identity", str):
        yield live


def store(live):
    return live.application.azure.store


def compare(live, stages, beside=()):
    """Each side creates the first of `stages`, and then edits it into the others. `beside` are Secrets.

    It yields the differences of each stage that it reaches, and nothing if both sides find a manifest invalid.
    """
    kind = stages[0]["kind"]
    for stage in stages:
        ours, theirs = (_errors(stage, catalog) for catalog in (NATIVE, provider_catalog(kind)))
        if ours or theirs:
            yield from [] if ours and theirs else [[Difference(kind, "trouble", ours, theirs)]]
            return
    native, provider = (list(_run(live, side, stages, beside)) for side in ("native", "provider"))
    for ours, theirs in zip(native, provider, strict=False):
        if ours.get("trouble") or theirs.get("trouble"):
            yield [Difference(kind, "trouble", ours.get("trouble"), theirs.get("trouble"))]
            return
        yield [Difference(kind, *each) for each in _differences(ours, theirs)]


@cache
def provider_catalog(kind):
    archive = Archive("azure", ARCHIVE.package, ARCHIVE.folder)
    wrapping = {"v1beta2": False, "v1beta1": True}
    archive.index = {KEYS[kind]: wrapping if kind in ("ContainerApp", "Workspace") else {"v1beta1": False}}
    return Catalog.of_kinds([other for other in NATIVE.all() if other.name != kind]).extended(archive.loaders)


def _errors(document, catalog):
    return "; ".join(map(str, load_file(json.dumps(document).encode(), "case.json", catalog).errors)) or None


def _rig(live, side, kind):
    rig = AzureRig(live)
    if side == "provider":
        rig.services = replace(rig.services, catalog=provider_catalog(kind))
    return rig


def _run(live, side, stages, beside):
    """What each stage leads to. The resource is then removed, so that the other side can have its name."""
    kind, start = stages[0]["kind"], len(live.log)
    rig, other = _rig(live, side, kind), "native" if side == "provider" else "provider"
    before = set(store(live).resources)
    for number, document in enumerate(stages):
        rig.apply(*beside, document, seconds=60)
        if trouble := rig.unsettled():
            yield {"trouble": "; ".join(trouble.values())}
            break
        [label] = [label for label, record in rig.records().items() if record.key.kind == kind]
        shown = rig.resource(label)["status"]["atProvider"]
        resource = store(live).resources[Path.parse(shown["id"]).key]
        published = document["spec"]["writeConnectionSecretToRef"]
        details = rig.secret(published["name"], published.get("namespace") or document["metadata"]["namespace"])
        outcome = {
            "request": normalised(asked(live.log[start:], shown["id"]), resource.model),
            "atProvider": _sets_sorted(shown),
            "details": dict(details or {}),
        }
        if number == 0:
            outcome["plan"] = _plan(_rig(live, other, kind), label, [*beside, document])
        yield _with_placeholders(outcome, resource)
    for key in set(store(live).resources) - before:
        store(live).resources.pop(key)


def _plan(rig, label, documents):
    """What the other side would change in a resource that it adopts."""
    entry = rig.plan(*documents)[label]
    steps = {step.path.removeprefix("spec.forProvider."): "changes" for step in entry.steps}
    return steps | ({} if entry.action == "adopt" else {"action": f"{entry.action}: {entry.reason}"})


def _sets_sorted(shown):
    """Neither side chooses the order of an environment's profiles."""
    profiles = sorted(shown.get("workloadProfile", ()), key=lambda profile: profile["name"])
    return shown | ({"workloadProfile": profiles} if profiles else {})


def _with_placeholders(outcome, resource):
    """Azure chooses these anew for each side, so each is replaced by its name."""
    view, text = resource.view(), json.dumps(outcome)
    chosen = {path: dig(view, path) for path in _CHOSEN_BY_AZURE} | getattr(resource, "keys", {})
    for name, value in chosen.items():
        text = text.replace(value, f"<{name}>") if value else text
    if revision := chosen["properties.latestRevisionName"]:
        text = text.replace(json.dumps(revision.partition("--")[2]), '"<suffix>"')
    return json.loads(text)


def _differences(ours, theirs, path=()):
    if isinstance(ours or {}, dict) and isinstance(theirs or {}, dict) and (ours or theirs):
        ours, theirs = ours or {}, theirs or {}
        for name in sorted(ours.keys() | theirs.keys()):
            yield from _differences(ours.get(name), theirs.get(name), (*path, name))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for pair in zip(ours, theirs, strict=True):
            yield from _differences(*pair, path)
    elif ours != theirs:
        yield ".".join(path), ours, theirs
