"""The trial, with more checks for Azure: the provider's id is the record's name, and the table holds no secret."""

import json
import re

from sailplane.kinds.azure.terraform import ARCHIVE
from sailplane.manifests.values import leaves
from tests.providers.census.trial import Trial, kind_in

_VERSION = re.compile(r"(?<=\.vault\.azure\.net/)(\w+/[\w-]+)/[0-9a-f]{32}$")
_SANDBOX_KEY = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{86}==")
_SHORTEST_SECRET = 8
_PUBLIC_DETAILS = ("endpoint", "username")
_imported = set()


class AzureTrial(Trial):
    archive = ARCHIVE

    def _later_stages(self):
        return self._sweep, self._secrets, self._import, self._find, self._delete

    def _fail_unsettled(self, stack):
        """An id is compared even if the rest of its example fails."""
        for record in self._provider_records().values() if self._stage == "create" else ():
            state = ((record.state.applied and record.state.applied.memory) or {}).get("state")
            ended = _VERSION.sub(r"\1", state["attributes"].get("id", "")) if state else ""
            if ended and ended.lower() != (name := record.state.external.name).lower():
                self._fail(kind_in(record), f"its id is {ended}, and its name {name}")
        return super()._fail_unsettled(stack)

    def _secrets(self):
        """Neither a Secret's value nor a key that the sandbox made is in a record or an event."""
        declared = json.dumps([each for each in self._documents if each["apiVersion"] != "v1"])
        secrets = filter(None, self._stack.secrets.written.values())
        stored = (value for each in secrets for key, value in each.values.items() if key not in _PUBLIC_DETAILS)
        texts = {json.dumps(v.decode(errors="replace") if isinstance(v, bytes) else v)[1:-1] for v in stored}
        holders = [(kind_in(r), json.dumps(r.state.model_dump(mode="json"))) for r in self._stack.records().values()]
        for kind, text in [*holders, (self._subject, json.dumps(self._stack.events(), default=str))]:
            found = {value for value in texts if len(value) >= _SHORTEST_SECRET and value in text}
            for value in found | set(_SANDBOX_KEY.findall(text)):
                if value not in declared:
                    self._fail(kind, f"the table has a secret, after {text.partition(value)[0][-120:]}")

    def _import_one(self, record):
        """Most examples repeat a network or an account. One with the same fields is imported only once."""
        kind = kind_in(record)
        shape = kind, frozenset(path for path, _ in leaves(record.state.applied.fields))
        if kind == self._subject or shape not in _imported:
            super()._import_one(record)
            if all(failed != kind for _, failed, _ in self.failures):
                _imported.add(shape)

    def _import_requests(self, record):
        return [(record.state.external.name, "")]

    def _find(self):
        """What it finds needs no change."""
        plan = super()._find()
        for label, record in self._provider_records().items():
            entry = plan[label]
            if entry.steps and entry.action not in ("create", "unknown", "refused"):
                self._fail(kind_in(record), f"the plan is to change {[step.path for step in entry.steps]}")
