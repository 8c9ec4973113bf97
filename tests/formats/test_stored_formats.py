"""What a release stored opens whole in every later one.

`format-N.json` is a table as format N wrote it, beside what that showed. Never edit or replace one. After raising
`FORMAT`, add the next with `WRITE_FORMAT=1 pytest tests/formats -k current`.
"""

import json
import os
import time
from pathlib import Path

import pytest

from sailplane.engine.ownership.tags import owner_tags
from sailplane.engine.store.edges import address, users_of
from sailplane.engine.store.events import read_events
from sailplane.engine.store.files import Source
from sailplane.engine.store.migrations import upgraded
from sailplane.engine.store.pauses import STACK_ITEM, Pause, pausing
from sailplane.engine.store.records import record_key
from sailplane.engine.store.table import FORMAT
from sailplane.kinds import CATALOG
from tests.support import builders

FOLDER = Path(__file__).parent
FIXTURES = sorted(FOLDER.glob("format-*.json"))
WORKED_OUT_AGAIN = ("views", "told_up_to")
"""Format 1's digests of what others have been woken for. Without them, those are woken once more."""


def populate(estate):
    """The examples, and a record in each unusual state."""
    for path in sorted((FOLDER.parent.parent / "examples").glob("*/*.yaml")):
        estate.upload(f"{path.parent.name}/{path.name}", path.read_bytes())
    published = builders.with_spec(builders.role("paused"), writeConnectionSecretToRef={"name": "a", "namespace": "b"})
    protected = builders.annotated(builders.role("protected"), {"sailplane/protect": "true"})
    estate.apply(builders.provider_config("other"), builders.secret("login", password="x"), published, protected)
    estate.apply(builders.secret("login", password="x"), published, builders.subnet("waiting"))
    estate.apply(published, file="rival.yaml")
    estate.send(builders.role("queued"))
    estate.upload("rejected.yaml", "kind: Nonsense")
    estate.run()
    estate.sweep()
    for key in (record_key(estate.records()["Role/paused"].key), STACK_ITEM):
        estate.services.table.update(pausing(key, Pause("observe", time.time())))
    estate.run()


def shown(estate):
    services, records = estate.services, estate.records()
    return {
        "objects": {label: estate.resource(label) for label in records},
        "brakes": {label: brake.mode for label, record in records.items() if (brake := Pause.on(record.item))},
        "stackBrake": Pause.of_stack(services.table).mode,
        "ownerTags": {label: owner_tags(services.settings, record.key) for label, record in records.items()},
        "sources": {source.file: [source.version, source.errors] for source in Source.all(services.table)},
        "events": [event["id"] for event in read_events(services.table)],
    }


def within(old, new):
    """Whether everything in the old value is still there. A later release may add to it."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(name in new and within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(within, old, new))
    return old == new


def leaves(value):
    """Every text and number in it, wherever a migration has moved that. Flags may have become phases."""
    if isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from leaves(entry)
    elif not isinstance(value, bool):
        yield value


def test_the_current_format_has_a_fixture(request):
    path = FOLDER / f"format-{FORMAT}.json"
    if os.environ.get("WRITE_FORMAT") and not path.exists():
        estate = request.getfixturevalue("estate")
        populate(estate)
        pages = estate.aws("dynamodb").get_paginator("scan").paginate(TableName=estate.env["SAILPLANE_TABLE"])
        # Without their expiry, which would empty the fixture as the years pass.
        items = [
            {name: item[name] for name in item if name != "expires_at"} for page in pages for item in page["Items"]
        ]
        lines = ",\n".join(map(json.dumps, items))
        path.write_text(f'{{"items": [\n{lines}\n], "shown": {json.dumps(shown(estate))}}}\n')
    assert path.exists()


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_stored_table_opens_whole(estate, path):
    fixture = json.loads(path.read_text())
    for item in fixture["items"]:
        estate.aws("dynamodb").put_item(TableName=estate.env["SAILPLANE_TABLE"], Item=item)

    now = shown(estate)
    assert [part for part, earlier in fixture["shown"].items() if not within(earlier, now[part])] == []
    locks = {item["pk"]["S"].removeprefix("claim#") for item in fixture["items"] if "holder" in item}
    for label, record in estate.records().items():
        kind = record.kind_in(CATALOG)
        assert kind.model.model_validate(record.declaration.body).key == record.key
        # A field that the models no longer know would be lost with the next write.
        migrated = upgraded(json.loads(record.item["state"]), record.key)
        assert within(migrated, record.state.model_dump(mode="json")), label
        for part, model in (("state", record.state), ("declaration", record.declaration)):
            stored = json.loads(record.item[part])
            kept = {name: value for name, value in stored.items() if name not in WORKED_OUT_AGAIN}
            assert set(leaves(kept)) <= {*leaves(model.model_dump(mode="json")), *record.state.secrets.names}, label
        if external := record.state.external:
            assert not record.state.lock or address(kind.driver, external.name, external.place) in locks, label


def test_a_paused_publisher_of_format_1_gets_the_edge_that_keeps_its_secret(estate):
    for item in json.loads((FOLDER / "format-1.json").read_text())["items"]:
        estate.aws("dynamodb").put_item(TableName=estate.env["SAILPLANE_TABLE"], Item=item)
    estate.sweep()
    assert [key.label for _, key in users_of(estate.services.table, "secret:b/a", "wants")] == ["Role/paused"]
