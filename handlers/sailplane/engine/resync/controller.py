"""A sweep of one kind: finds drift with batched reads, and picks up whatever a lost message left behind.

It only wakes the records that need a pass, so a clean sweep writes none.
"""

import logging
from collections.abc import Iterator
from itertools import islice

from sailplane.engine.api.driver import ManagedKind
from sailplane.engine.api.errors import ReconcileError, Retryable
from sailplane.engine.managed.external import Reading, read_all
from sailplane.engine.ownership.secrets import is_released
from sailplane.engine.references.provider_configs import connect
from sailplane.engine.references.secret_refs import SecretReader
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.secrets.controller import is_missing
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import ExternalRef, Record, record_key
from sailplane.engine.store.services import Connection, Services
from sailplane.engine.store.table import TableError
from sailplane.engine.store.tasks import Lease, wake
from sailplane.manifests.keys import SECRET, KindKey, ResourceKey

logger = logging.getLogger(__name__)

PAGE_SIZE = 500
_OVERDUE_SECONDS = 60


def sweep_page(services: Services, lease: Lease) -> None:
    """Checks the next page of one kind's records. Each page has an invocation of its own."""
    kind, cursor = KindKey.parse(lease.key.sk), lease.item.get("cursor", "")
    began_with = lease.item.get("began_with", lease.schedule.wakes)
    size = int(lease.item.get("page_size", PAGE_SIZE))
    # This stands only if the invocation dies, so that a page that takes too long cannot stop every sweep.
    services.table.update(lease.writing({"page_size": max(size // 4, 1)}))
    records = list(islice(Record.of_kind(services.table, kind, after=cursor), size + 1))
    page = _Page(services)
    for record in page.needing_a_pass(records[:size]):
        wake(services.table, record_key(record.key), swept_at=services.now())

    trouble = page.trouble or (lease.item.get("trouble") if cursor else None)
    if len(records) > size:
        cursor = records[size - 1].item["sk"]
        progress = {"cursor": cursor, "page_size": size, "began_with": began_with, "handled": lease.schedule.handled}
    else:
        progress = {
            "cursor": None,
            "page_size": min(size + size // 4 + 1, PAGE_SIZE),
            "began_with": None,
            "handled": began_with,
        }
        progress["swept_at"] = services.now()
    services.table.update(lease.finishing(progress | {"trouble": trouble}))


class _Page:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.trouble: str | None = None
        """Why some resources could not be read."""
        self._stack_brake = Pause.of_stack(services.table)
        self._secrets = SecretReader(services.secrets)
        self._connections: dict[str, Connection | None] = {}

    def needing_a_pass(self, records: list[Record]) -> Iterator[Record]:
        readings = []
        for record in records:
            try:
                verdict = self._triage(record)
            except TableError:
                raise
            except Exception:
                verdict = True  # The pass meets the same fault, and puts it into the record's status.
            if isinstance(verdict, Reading):
                readings.append((record, verdict))
            elif verdict:
                yield record
        read_all([reading for _, reading in readings])
        yield from (record for record, reading in readings if self._differs(record, reading))

    def _triage(self, record: Record) -> Reading | bool:
        """Whether the record needs a pass, or the read that will tell."""
        schedule, state, now = record.schedule, record.state, self.services.now()
        if schedule.is_leased(now):
            return False
        if schedule.unfinished or schedule.due_at is not None:
            return schedule.is_due(now - _OVERDUE_SECONDS)
        brake = strongest(Pause.on(record.item), self._stack_brake)
        if not record.current or state.brake not in (None, brake and brake.mode):
            return True
        if brake and not brake.reads:
            return False
        failed = state.progress == "failed" and not state.conditions["Synced"].status
        if failed or (state.doubtful and not state.holding.may_lag_at(now)):
            return True
        kind = record.kind_in(self.services.catalog)
        unread = state.progress == "paused" and not brake
        if record.withdrawn or unread:
            return False
        if not isinstance(kind, ManagedKind):
            return kind.key == SECRET and state.ready and is_missing(self.services.secrets.describe(record.key))
        if not (state.external and state.external.name and state.seen):
            return False
        connection = self._connection(record.key, kind, state.external)
        if connection is None or connection.account != state.external.account:
            return state.progress != "waiting"
        desired = state.last_desired
        api = connection.api(state.external.region)
        reading = Reading.of(
            self.services.settings, record.key, kind, api, state, state.external, desired, self._secrets
        )
        reading.target.in_sweep = True
        return reading

    def _connection(self, key: ResourceKey, kind: ManagedKind, external: ExternalRef) -> Connection | None:
        if external.config not in self._connections:
            try:
                survey, config = DependencyTracker(self.services, key), ResourceKey.parse(external.config)
                self._connections[external.config] = connect(survey, kind.driver.cloud, config, in_use=True)
            except ReconcileError:
                self._connections[external.config] = None
        return self._connections[external.config]

    def _differs(self, record: Record, reading: Reading) -> bool:
        if isinstance(reading.error, Retryable):
            # Waking them all would only add to the load on a cloud that is throttling. The next sweep tries again.
            if self.trouble != reading.error.message:
                logger.warning("The sweep could not read %s: %s", record.key.kind_key, reading.error.message)
            self.trouble = reading.error.message
            return False
        try:
            return bool(reading.error) or reading.summary != record.state.seen or self._unpublished(record, reading)
        except Exception:
            return True

    def _unpublished(self, record: Record, reading: Reading) -> bool:
        """Connection details are in no digest, so they are compared with the secrets themselves."""
        if reading.observed is None or record.state.progress != "settled":
            return False
        store, details = self.services.secrets, reading.observed.connection_details
        secrets = map(ResourceKey.parse, record.state.holding.published)
        return any(store.read(key) != details and not is_released(store.describe(key)) for key in secrets)
