"""What may stand between a withdrawn record and its deletion. Each check raises if it does."""

from collections.abc import Iterable, Iterator

from sailplane.engine.api.driver import InlineList, Observation
from sailplane.engine.api.errors import Waiting, WaitingForRecord, WaitingUntil
from sailplane.engine.ownership.inlining import is_listed_by
from sailplane.engine.ownership.rivals import rivals_by_fields, rivals_by_name
from sailplane.engine.ownership.secrets import readers_of
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import DEPENDENCIES, Edge, driver_of, is_address, key_in, source_file, targets_of
from sailplane.engine.store.files import Backlog
from sailplane.engine.store.records import Record
from sailplane.engine.store.withdrawals import deletion_time
from sailplane.manifests.keys import ResourceKey


class Held(WaitingForRecord):
    """A deletion that waits for a person."""


def check_files(survey: DependencyTracker, record: Record) -> None:
    """The resource may be declared in a file that has not been read, or could not be."""
    backlog = Backlog.of(survey.services)
    backlog.ask_for_reads(survey.services.table)
    if backlog.rejected:
        survey.link("watches", source_file(backlog.rejected[0]))
        raise Held(f"nothing is deleted while a file is rejected: {', '.join(backlog.rejected[:5])}")
    backlog.require_finished(record.declaration.upload)
    if backlog.unread:
        raise Waiting(f"waiting for {backlog.unread[0]} to be read")


def check_users(survey: DependencyTracker, record: Record, *, deletes: bool) -> None:
    """Unless the record `deletes` its cloud resource, only those who need the record itself count."""
    aliases = survey.aliases(record) if deletes else [str(record.key)]
    if deletes and record.state.external:
        _yield_to(survey, rivals_by_name(survey, record.state.external, aliases), "is")
    users = survey.users(aliases, *DEPENDENCIES)
    # Those who mention each other are deleted side by side, as neither could go first.
    _block(survey, (user for how, user in users if not (how == "mentions" and user.deleting)), "still used by")
    if deletes:
        wholes = _with_aliases(survey, targets_of(record.state.edges, "completes"))
        _block(survey, _leaving_users(survey, wholes, set()), "needed for the deletion of")
        _check_served(survey, record)


def check_readers(survey: DependencyTracker, secrets: list[ResourceKey]) -> None:
    _block(survey, (reader for key in secrets for reader in readers_of(survey, key)), "still used by")


def check_successors(survey: DependencyTracker, record: Record, observed: Observation) -> None:
    """A manifest may mean the resource without giving its name."""
    if record.state.external:
        _yield_to(survey, rivals_by_fields(survey, record, record.state.external, observed), "may be")


def find_heir(survey: DependencyTracker, record: Record, inline: InlineList) -> Record | None:
    """The manifest that declares the resource as an entry of its own list."""
    targets = _with_aliases(survey, targets_of(record.state.edges, "uses", "completes"))
    for other in filter(None, map(survey.record, filter(None, map(key_in, targets)))):
        is_listed = is_listed_by(survey.services, other, inline)
        if is_listed is None:
            _block(survey, iter([other]), "it may be among the unresolved references of")
        if is_listed:
            return other
    return None


def _yield_to(survey: DependencyTracker, rivals: Iterator[Record], verb: str) -> None:
    if rival := next(rivals, None):
        if not rival.current:
            # Its pass may show that it means another resource, which is no news to those who watch it.
            raise Waiting(f"waiting for {rival.key.label}, which may mean the same cloud resource")
        cause, settings = f"the same cloud resource {verb} declared by", survey.services.settings
        if (due_at := deletion_time(rival.declaration, settings)) and survey.services.now() < due_at:
            survey.link("watches", rival.key)
            raise WaitingUntil(f"{cause} {rival.key.label}", due_at)  # A paused one has no pass at that time.
        _block(survey, iter([rival]), cause)


def _check_served(survey: DependencyTracker, record: Record) -> None:
    catalog = survey.services.catalog
    driver = driver_of(catalog, record.key.kind_key)
    if not (driver and driver.serves):
        return

    def is_served(target: str) -> bool:
        if (key := key_in(target)) is None:
            return is_address(target, driver.serves)
        other = driver_of(catalog, key.kind_key)
        return other is not None and other.resource_type == driver.serves

    served = _with_aliases(survey, filter(is_served, targets_of(record.state.edges, "uses")))
    # Its like serve the same targets, and none of them could go first.
    users = (
        user for user in _leaving_users(survey, served, set()) if driver_of(catalog, user.key.kind_key) is not driver
    )
    _block(survey, users, "needed for the deletion of")


def _block(survey: DependencyTracker, blockers: Iterator[Record], cause: str) -> None:
    if blocker := next(blockers, None):
        survey.link("watches", blocker.key)
        raise (WaitingForRecord if blocker.withdrawn else Held)(f"{cause} {blocker.key.label}")


def _with_aliases(survey: DependencyTracker, targets: Iterable[str]) -> list[str]:
    """A part may name its whole by a Ref while the whole's users have a literal, or the other way round."""
    aliases = set(targets)
    for target in list(aliases):
        key = survey.claimant(target) if is_address(target) else key_in(target)
        if key and (whole := survey.record(key)):
            aliases.update(survey.aliases(whole), *map(survey.aliases, _successors(survey, whole)))
    return sorted(aliases)


def _successors(survey: DependencyTracker, record: Record) -> Iterator[Record]:
    """Whoever now has the resource that a record has handed over."""
    driver = driver_of(survey.services.catalog, record.key.kind_key)
    if driver and record.state.external is None:
        for edge in map(Edge.parse, record.state.edges):
            key = survey.claimant(edge.target) if is_address(edge.target, driver.resource_type) else None
            if key and (successor := survey.record(key)):
                yield successor


def _leaving_users(survey: DependencyTracker, targets: list[str], visited: set[ResourceKey]) -> Iterator[Record]:
    """The withdrawn records that use a target, directly or through others."""
    for _, user in survey.users(targets, "uses"):
        if user.withdrawn and user.state.external:
            yield user
        elif user.key not in visited:
            visited.add(user.key)
            yield from _leaving_users(survey, survey.aliases(user), visited)
