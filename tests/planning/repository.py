"""A folder of manifests that is planned and then synced, with the checks that hold for every plan."""

import json
import shutil
import time
from collections import defaultdict

import yaml

from sailplane.cli.main import main
from sailplane.engine.api.sync_stamps import SyncStamp
from tests.support.estate import READS

HARMLESS = (*READS, "HeadObject", "Query", "AssumeRole")
_CODES = {"same": 0, "differs": 1, "incomplete": 2}
_OUTCOMES = ("Created", "Adopted", "Deleted", "Orphaned")
_EVENTS = {"create": "Created", "adopt": "Adopted", "take-over": "Adopted", "delete": "Deleted", "orphan": "Orphaned"}


def label_of(data):
    return "/".join(filter(None, (data.get("kind"), data.get("namespace"), data.get("name"))))


class Plan:
    def __init__(self, text, calls):
        self.text, self.json, self.calls = text, json.loads(text), calls
        self.result = self.json["result"]
        self.resources = {label_of(resource): resource for resource in self.json["resources"]}

    def __getitem__(self, label):
        return self.resources[label]

    @property
    def actions(self):
        """In order, without the unchanged."""
        return {label: r["action"] for label, r in self.resources.items() if r["action"] != "none"}

    def changes(self, label):
        """Each path below `spec.forProvider`, with `from`, `to` and the cause."""
        changes = self[label]["changes"]
        return {c["path"].removeprefix("spec.forProvider."): (c["from"], c["to"], c["cause"]) for c in changes}


class Repository:
    """Also has everything that an `Estate` has."""

    def __init__(self, estate, folder, capsys):
        self.estate, self.folder, self._capsys = estate, folder, capsys

    def __getattr__(self, name):
        return getattr(self.estate, name)

    def write(self, *documents, **files):
        """Makes this the folder's whole content. Documents go into estate.yaml."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, content in ({"estate": documents} | files).items():
            if content:
                (self.folder / f"{name}.yaml").write_text(yaml.safe_dump_all(content))

    def deploy(self, *documents, **files):
        self.write(*documents, **files)
        self.sync()

    def plan(self, *documents, **files):
        if documents or files:
            self.write(*documents, **files)
        return self.planning("sync", self.folder, "--prune", "--dry-run")

    def diff(self, *documents):
        self.write(*documents)
        return self.planning("diff", "-f", self.folder)

    def planning(self, *words):
        """Checks that the command writes nothing anywhere, and that its exit code is its result's."""
        start = len(self.cloud.log)
        self._capsys.readouterr()
        code = main([*map(str, words), "-o", "json"])
        out, err = self._capsys.readouterr()
        assert out, err
        calls = [call for call in self.cloud.log[start:] if not call.name.startswith("entra:")]
        assert [call.name for call in calls if not call.name.partition(":")[2].startswith(HARMLESS)] == []
        plan = Plan(out, calls)
        assert code == _CODES[plan.result], err
        return plan

    def sync(self):
        """As the command does, but it lets the stack read all the files at once."""
        bucket, stamp = self.bucket, SyncStamp("", time.time())
        paths = {path.name: path for path in self.folder.iterdir()}
        for key, path in paths.items():
            stored = bucket.read(key, 2**20)
            if not stored or stored.content != path.read_bytes():
                bucket.write(key, path.read_bytes(), stamp)
        for key, version in bucket.versions().items():
            if key not in paths:
                bucket.restamp(key, version, stamp._replace(prunes=True))
                bucket.remove(key)
        self.finish()

    def finish(self):
        """Like `run`, but skips most of the polls of a long wait."""
        self.run(30)
        for _ in range(2):
            self.advance(200)
            self.run(10)

    def carry_out(self, plan, *, sweep=False):
        """Syncs, and checks that the events are those that the plan foretold."""
        start = len(self.events())
        self.sync()
        if sweep:
            self.sweep(30)
        outcomes, changes = defaultdict(set), defaultdict(dict)
        for event in self.events()[start:]:
            if "kind" in event and event["reason"] in _OUTCOMES:
                outcomes[label_of(event)].add(event["reason"])
            if event["reason"] in ("Updated", "DriftRepaired"):
                net = changes[label_of(event)]  # A plan shows the sum of several updates.
                for change in event.get("changes", ()):
                    net[change["path"]] = (net.get(change["path"], [change["from"]])[0], change["to"])

        foretold = {label: {_EVENTS[action]} for label, action in plan.actions.items() if action in _EVENTS}
        foretold |= {r["takenFrom"]: {"Orphaned"} for r in plan.resources.values() if r["takenFrom"]}
        assert dict(outcomes) == foretold, plan.text
        for label in {*changes, *plan.actions} - {label for label, a in plan.actions.items() if a == "create"}:
            assert label in plan.actions, (changes[label], plan.text)
            made = plan.actions[label] in ("update", "repair", "adopt", "take-over")
            planned = {
                c["path"]: c for c in plan[label]["changes"] if made and c["cause"] not in ("manifest", "secret")
            }
            assert changes[label].keys() == planned.keys(), (label, plan.text)
            for path, change in planned.items():
                assert changes[label][path][0] == change["from"], (label, change, changes[label])
                assert change["knownAfterApply"] or changes[label][path][1] == change["to"], (label, path)
