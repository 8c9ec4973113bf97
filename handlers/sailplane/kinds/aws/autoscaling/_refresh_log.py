"""The instance refresh that Sailplane last started for a group: starting it exactly once, and following it.

StartInstanceRefresh takes no token. So the driver first stores the ids of the refreshes that exist. If it never
learns the answer, a refresh with another id is the one that it started.
"""

import time
from dataclasses import dataclass, field

from sailplane.engine.api.driver import CONSISTENCY_SECONDS
from sailplane.engine.api.errors import ReconcileError, Waiting, tolerating
from sailplane.engine.diff.mapping import from_cloud
from sailplane.kinds.aws.autoscaling._group import Group
from sailplane.kinds.aws.autoscaling._refresh_model import RefreshStatus
from sailplane.kinds.aws.autoscaling._refusals import unless_gone, waiting_while_busy
from sailplane.manifests.values import Values, pascal_case

LAUNCHED = "launchedFrom"
"""In `target.memory`: the watched fields as the instances have them, or will once the last refresh is done."""
_INTENT, _LAST = "refreshIntent", "lastRefresh"

_CANCELLABLE = ("Pending", "InProgress", "Baking")
_UNFINISHED = (*_CANCELLABLE, "Cancelling", "RollbackInProgress")


@dataclass
class RefreshLog:
    group: Group
    replaced_since: bool = False
    """A later refresh, which someone else started, has succeeded."""
    _known: list[str] = field(default_factory=list)

    @property
    def last(self) -> Values:
        """The last refresh: its status as `shown` in `atProvider` and, until `close`, the `attempt` it was for."""
        last: Values = self.group.target.memory.get(_LAST, {})
        return last

    @property
    def attempt(self) -> Values:
        attempt: Values = self.last.get("attempt", {})
        return attempt

    @property
    def status(self) -> str:
        return str(self.last["shown"]["status"]) if self.last else ""

    @property
    def is_running(self) -> bool:
        return self.status in _UNFINISHED

    def close(self) -> None:
        """Stops polling the last refresh."""
        self.last.pop("attempt", None)

    def catch_up(self) -> None:
        """Comes before the group is read: a refresh that has succeeded may have changed the group's source."""
        memory = self.group.target.memory
        if not (self.attempt or _INTENT in memory):
            return
        recent: list[Values] = []
        with unless_gone():
            recent = self._recent()
        if started := self._unanswered(recent):
            self._note_start(started["InstanceRefreshId"])
        elif _INTENT in memory and time.time() > memory[_INTENT]["at"] + CONSISTENCY_SECONDS:
            del memory[_INTENT]
        if self.attempt:
            self._follow(recent)

    def make_way(self) -> None:
        """Comes before `start`. If a refresh is running, it cancels that and raises `Waiting`."""
        recent = self._recent()
        self._known = [refresh["InstanceRefreshId"] for refresh in recent]
        if self._unanswered(recent):
            raise Waiting("an instance refresh has just started")
        running = next((refresh for refresh in recent if refresh["Status"] in _UNFINISHED), None)
        if running is None:
            return
        if running["Status"] in _CANCELLABLE:
            if self.attempt:
                # Some instances were replaced, so a new refresh is due even if the manifest is reverted.
                self.attempt["interrupted"] = True
                self.group.target.save_memory()
            with tolerating("ActiveInstanceRefreshNotFound"):
                self.group.call("cancel_instance_refresh")
        raise Waiting(f"waiting for the instance refresh {running['InstanceRefreshId']} to stop")

    def start(self, request: Values, goal: Values, attempt: Values) -> None:
        memory, earlier = self.group.target.memory, self.group.target.memory.get(_INTENT)
        memory[_INTENT] = {"known": self._known, "at": time.time(), "goal": goal, "attempt": attempt}
        self.group.target.save_memory()
        try:
            with waiting_while_busy():
                started = self.group.call_once("start_instance_refresh", **request)
        except ReconcileError as error:
            if not error.unknown_outcome:
                del memory[_INTENT]
                memory.update({_INTENT: earlier} if earlier else {})
            raise
        self._note_start(started["InstanceRefreshId"])

    def _recent(self) -> list[Values]:
        return self.group.recent("describe_instance_refreshes", "InstanceRefreshes")

    def _unanswered(self, recent: list[Values]) -> Values | None:
        if (intent := self.group.target.memory.get(_INTENT)) is None:
            return None
        new = (refresh for refresh in reversed(recent) if refresh["InstanceRefreshId"] not in intent["known"])
        return next((one for one in new if bool(one.get("DesiredConfiguration")) == intent["attempt"]["carries"]), None)

    def _note_start(self, id_: str) -> None:
        memory = self.group.target.memory
        intent = memory.pop(_INTENT)
        memory[LAUNCHED] = intent["goal"]
        memory[_LAST] = {"shown": {"id": id_, "status": "Pending"}, "at": intent["at"], "attempt": intent["attempt"]}

    def _follow(self, recent: list[Values]) -> None:
        ids, last = [refresh["InstanceRefreshId"] for refresh in recent], self.last
        position = ids.index(last["shown"]["id"]) if last["shown"]["id"] in ids else None
        if position is not None:
            last["shown"] = from_cloud(RefreshStatus, recent[position], pascal_case)
            if reason := recent[position].get("RollbackDetails", {}).get("RollbackReason"):
                last["shown"]["statusReason"] = reason
        elif self.is_running and time.time() > last["at"] + CONSISTENCY_SECONDS:
            last["shown"] |= {"status": "Cancelled", "statusReason": "AWS no longer lists it"}
        if self.status == "Successful":
            self.close()
        elif not self.is_running:
            self.replaced_since = any(refresh["Status"] == "Successful" for refresh in recent[:position])
