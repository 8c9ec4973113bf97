"""The schedule and `sailplane drift`, which start a sweep, and CloudTrail, whose events wake one resource."""

from functools import cache

from aws_lambda_powertools.utilities.typing import LambdaContext

from sailplane.adapters.wiring import Wiring
from sailplane.engine.store import sweeps
from sailplane.engine.store.probes import is_answered, send_probe
from sailplane.engine.store.services import Services
from sailplane.kinds import lives_in_azure
from sailplane.manifests.keys import KindKey
from sailplane.manifests.values import Values
from sailplane.triggers.invocation import count, logger, until_timeout
from sailplane.triggers.routing import has_azure_half

wiring = cache(Wiring.from_environment)


@logger.inject_lambda_context(log_event=False)
def handler(event: Values, context: LambdaContext) -> Values:
    services = until_timeout(wiring().services, context)
    if event.get("detail-type") == "AWS API Call via CloudTrail":
        return {"woken": _wake_changed(services, event)}
    is_scheduled = event.get("detail-type") == "Scheduled Event"
    complete = _clouds_swept(services) if is_scheduled else []
    started_at = services.now()
    tickets = sweeps.start_sweep(services, is_asked=not is_scheduled)
    for cloud in complete:
        count(f"{cloud}Sweeps", 1)
    logger.info("Started a sweep", woken=len(tickets))
    return {"startedAt": started_at, "tickets": tickets}


def _wake_changed(services: Services, event: Values) -> list[str]:
    # These bring in pydantic, which the schedule's invocations can start without.
    from sailplane.engine.resync.drift_triggers import wake_touched
    from sailplane.kinds.aws._trail import TrailEvent

    if (write := TrailEvent.of(event)) is None:
        return []
    touched = write.touched(services.catalog, sweeps.kinds_in_use(services.table))
    woken = [str(key) for key in wake_touched(services, touched, write.call)]
    logger.info("Heard of a call", call=write.call.as_json(), woken=woken)
    return woken


def _clouds_swept(services: Services) -> list[str]:
    """The clouds that finished the previous sweep. Each has an alarm that fires without this metric."""
    table = services.table
    items = list(table.query(sweeps.PARTITION))
    azure = [item for item in items if has_azure_half() and lives_in_azure(KindKey.parse(item["sk"]))]
    swept = {"Aws": all(sweeps.is_swept(item) for item in items if item not in azure)}
    if azure:
        swept["Azure"] = all(map(sweeps.is_swept, azure))
    elif has_azure_half():
        # The Function app must prove that it is alive even with nothing to sweep, as it also reads manifests.
        swept["Azure"] = is_answered(table, "azure")
        send_probe(services, "azure")
    return [cloud for cloud, is_complete in swept.items() if is_complete]
