"""EventBridge's default bus: the stack's rules, and the events that they pass on to functions."""

import json
from collections import deque
from dataclasses import dataclass, field

from sailplane.sandbox.call import Call, Fake, Json
from sailplane.sandbox.functions.filters import matches
from sailplane.sandbox.functions.runtime import Function
from sailplane.sandbox.functions.sources import Delivery, Schedule


class PatternTarget:
    """An invocation that fails is not tried again."""

    concurrency = 4

    def __init__(self, function: Function, pattern: Json) -> None:
        self.function = function
        self.pattern = pattern
        self.enabled = True
        self.events: deque[Json] = deque()

    @property
    def next_due(self) -> float | None:
        return 0 if self.events else None

    def take(self) -> Delivery | None:
        return Delivery(self.events.popleft(), lambda outcome: not outcome.failed) if self.events else None


@dataclass
class Rule:
    arn: str
    properties: Json
    targets: list[PatternTarget | Schedule] = field(default_factory=list)
    enabled: bool = True

    def switch(self, *, enabled: bool) -> None:
        self.enabled = enabled
        for target in self.targets:
            target.enabled = enabled


class EventBridge(Fake):
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}

    @property
    def has_patterns(self) -> bool:
        return any("EventPattern" in rule.properties for rule in self.rules.values())

    def publish(self, event: Json) -> None:
        for rule in self.rules.values():
            for target in rule.targets:
                if isinstance(target, PatternTarget) and target.enabled and matches(target.pattern, event):
                    target.events.append(event)

    def is_mine(self, call: Call) -> bool:
        return call.params["Name"] in self.rules and call.params.get("EventBusName", "default") == "default"

    def describe_rule(self, call: Call) -> Json:
        rule = self._find(call)
        pattern = rule.properties.get("EventPattern")
        return {
            "Name": call.params["Name"],
            "Arn": rule.arn,
            "State": "ENABLED" if rule.enabled else "DISABLED",
            "ScheduleExpression": rule.properties.get("ScheduleExpression"),
            "EventPattern": pattern and json.dumps(pattern, separators=(",", ":")),
        }

    def enable_rule(self, call: Call) -> Json:
        self._find(call).switch(enabled=True)
        return {}

    def disable_rule(self, call: Call) -> Json:
        self._find(call).switch(enabled=False)
        return {}

    def _find(self, call: Call) -> Rule:
        return self.rules[call.params["Name"]]
