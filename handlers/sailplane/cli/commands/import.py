"""`sailplane import`."""  # noqa: N999 (it is loaded by name)

import re
from typing import Annotated, Literal, cast

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import show_data
from sailplane.engine.api.driver import ManagedKind
from sailplane.kinds.aws.regions import REGION_PATTERN
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedSpec
from sailplane.operations.importing import Request, import_resource
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.naming import KindName

_PLACE_OPTIONS = {"region": "--region", "resourceGroupName": "--resource-group"}


def command(
    kind: Annotated[str, typer.Argument(metavar="KIND", autocompletion=options.complete_kind)],
    external_name: Annotated[str, typer.Argument(metavar="EXTERNAL_NAME", help="Its name, id or ARN in the cloud.")],
    region: Annotated[str, typer.Option(metavar="NAME", help="For AWS.  [default: the stack's]")] = "",
    resource_group: Annotated[str, typer.Option(metavar="NAME", help="For Azure.")] = "",
    namespace: Annotated[str, typer.Option("--namespace", "-n", metavar="NAME", help="For a namespaced kind.")] = "",
    provider_config: Annotated[str, typer.Option(metavar="NAME", help="The config that reaches it.")] = "default",
    output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o")] = "yaml",
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It only reads. Applying the manifest adopts the resource, and removing it afterwards deletes the resource.

    What belongs to AWS or to another account gets a manifest that only observes.
    """
    spelling = _spelling(KindName(kind), wants_namespace=bool(namespace))
    places = {"region": region, "resourceGroupName": resource_group.lower()}
    place = places.pop(spelling.driver.region_field)
    if misplaced := next((field for field, value in places.items() if value), None):
        raise Failure(f"{_PLACE_OPTIONS[misplaced]} does not apply to {spelling.name}")
    if region and not re.fullmatch(REGION_PATTERN, region):
        raise Failure(f"--region must look like us-east-1, not {region!r}")
    namespace = (namespace or "default") if spelling.model.namespaced else ""
    config = _config(spelling, provider_config)

    with connected(stack) as target:
        imported = import_resource(target.services, Request(spelling, external_name, place, config, namespace))
    if provider_config != "default":
        reference = {"kind": config.kind} if namespace else {}
        imported.manifest["spec"]["providerConfigRef"] = reference | {"name": provider_config}
    for note in imported.notes:
        terminal.note(note)
    show_data(imported.manifest, output)


def _spelling(name: KindName, *, wants_namespace: bool) -> ManagedKind:
    """The newest version of the one group that the name means."""
    kinds = [kind for kind in name.lookup() if isinstance(kind, ManagedKind)]
    if not kinds:
        raise Failure(f"{name.text} is not a cloud resource")
    kinds = [kind for kind in kinds if kind.model.namespaced or not wants_namespace]
    if not kinds:
        raise Failure(f"{name.text} has no namespace")
    if len({kind.key for kind in kinds}) > 1:
        raise name.ambiguity(kind.key for kind in kinds)
    return kinds[0]


def _config(kind: ManagedKind, name: str) -> ResourceKey:
    """As a manifest of this kind would name it. A namespaced one gets the cluster's."""
    spec = cast(type[ManagedSpec], kind.model.model_fields["spec"].annotation)
    default = spec.model_construct().provider_config("")  # type: ignore[call-arg]
    return default._replace(name=name)
