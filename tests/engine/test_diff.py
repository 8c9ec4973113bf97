from typing import Annotated

import pytest

from sailplane.engine.diff.compare import compare, let_go, merge_applied
from sailplane.engine.diff.mapping import declared_values
from sailplane.manifests.blocks import Block
from sailplane.manifests.markers import Excludes, Immutable, KeepsEmpty, Normalise, Reset, Unordered, WriteOnly
from sailplane.manifests.values import camel_case


class Disk(Block):
    size: Annotated[int | None, Reset(8)] = None
    kind: str | None = None


class Entry(Block):
    key: str | None = None
    value: Annotated[str | None, Reset("")] = None
    password: Annotated[str | None, WriteOnly()] = None
    disk: Disk | None = None


class Thing(Block):
    count: Annotated[int | None, Reset(1)] = None
    capacity: int | None = None
    zone: Annotated[str | None, Immutable(), Reset("")] = None
    mode: Annotated[str | None, Normalise(str.lower)] = None
    password: Annotated[str | None, WriteOnly()] = None
    disk: Disk | None = None
    labels: dict[str, str] | None = None
    order: list[str] | None = None
    members: Annotated[list[str] | None, Unordered(), Reset(["default"])] = None
    tags: Annotated[list[Entry] | None, Unordered("key", shared=True)] = None
    steps: list[Entry] | None = None
    rules: Annotated[list[Entry] | None, Unordered()] = None
    note: str | None = None
    diskless: Annotated[str | None, KeepsEmpty(), Excludes("disk")] = None
    spare: Annotated[Disk | None, KeepsEmpty()] = None
    share: Annotated[int | None, Excludes("count", "capacity", "zone", "order")] = None


def diff(desired, owned, observed):
    return compare(Thing, desired, owned, observed, camel_case)


def entry(key, **fields):
    return {"key": key} | fields


SAME = {
    "undeclared": ({}, {}, {"count": 5, "labels": {"a": "1"}}),
    "respelt": ({"mode": "Fast"}, {}, {"mode": "FAST"}),
    "a default that the cloud omits": ({"count": 1}, {}, {}),
    "dropped, with no default": ({}, {"capacity": 3}, {"capacity": 3}),
    "dropped, and immutable": ({}, {"zone": "a"}, {"zone": "a"}),
    "a set in another order": ({"members": ["a", "b"]}, {}, {"members": ["b", "a"]}),
    "others' entries": ({"tags": [entry("a")]}, {}, {"tags": [entry("b"), entry("a")]}),
    "an entry that the cloud filled in": ({"rules": [entry("a")]}, {}, {"rules": [entry("a", value="1")]}),
    "write-only, as sent": ({"password": "a"}, {"password": "a"}, {}),
    "write-only, on adoption": ({"password": "a"}, {}, {}),
    "empty against absent": ({"note": "", "order": [], "disk": {}}, {}, {}),
    "an empty value that is there": ({"diskless": "", "spare": {}}, {}, {"diskless": "", "spare": {"size": 8}}),
    "a dropped block that is gone": ({}, {"spare": {}}, {}),
    "the cloud shows both sides": ({"share": 2}, {}, {"share": 2, "capacity": 3}),
}
SENT = {
    "an empty text that counts": ({"diskless": ""}, {}, {}, {"diskless": ""}),
    "an empty block that counts": ({"spare": {}}, {}, {}, {"spare": {}}),
    "others' excluded field": ({"share": 2}, {}, {"capacity": 3}, {"share": 2, "capacity": None}),
    "the same, the other way": ({"capacity": 3}, {}, {"share": 2}, {"capacity": 3, "share": None}),
    "an excluded empty text": ({"disk": {"size": 9}}, {}, {"diskless": ""}, {"disk": {"size": 9}, "diskless": None}),
    "no default for what is excluded": ({"share": 2}, {"count": 5}, {"count": 5}, {"share": 2, "count": None}),
    "an excluded immutable field": ({"share": 2}, {}, {"zone": "a"}, {"share": 2}),
    "all of an excluded list": ({"share": 2}, {"order": ["a"]}, {"order": ["a", "b"]}, {"share": 2, "order": None}),
    "all of an excluded block": (
        {"diskless": ""},
        {"disk": {"size": 9}},
        {"disk": {"size": 9, "kind": "a"}},
        {"diskless": "", "disk": None},
    ),
    "zero displaces nothing": ({"share": 0}, {}, {"capacity": 3}, {"share": 0}),
    "zero": ({"count": 0}, {}, {"count": 5}, {"count": 0}),
    "zero against absent": ({"capacity": 0}, {}, {}, {"capacity": 0}),
    "dropped": ({}, {"count": 5}, {"count": 5}, {"count": 1}),
    "as declared, not as compared": ({"mode": "Fast"}, {}, {"mode": "slow"}, {"mode": "Fast"}),
    "a dropped block": ({}, {"disk": {"size": 9}}, {"disk": {"size": 9, "kind": "a"}}, {"disk": {"size": 8}}),
    "a dropped key": ({}, {"labels": {"a": "1"}}, {"labels": {"a": "1", "b": "2"}}, {"labels": {"b": "2"}}),
    "a list in another order": ({"order": ["a", "b"]}, {}, {"order": ["b", "a"]}, {"order": ["a", "b"]}),
    "a declared set is whole": ({"members": ["a"]}, {}, {"members": ["a", "b"]}, {"members": ["a"]}),
    "a dropped set": ({}, {"members": ["a"]}, {"members": ["a", "b"]}, {"members": ["b", "default"]}),
    "a dropped entry": ({}, {"tags": [entry("a")]}, {"tags": [entry("a"), entry("b")]}, {"tags": [entry("b")]}),
    "write-only": ({"password": "b"}, {"password": "a"}, {}, {"password": "b"}),
}


@pytest.mark.parametrize("case", SAME)
def test_no_difference(case):
    assert diff(*SAME[case]).changes == []


@pytest.mark.parametrize("case", SENT)
def test_what_is_sent(case):
    *values, sent = SENT[case]
    assert diff(*values).changed == sent


def test_changes_name_each_field_and_any_refusal():
    desired = {"zone": "b", "disk": {"size": 9}, "labels": {"a": "2"}, "tags": [entry("k", value="2")]}
    observed = {"zone": "a", "disk": {"size": 8}, "labels": {"a": "1"}, "tags": [entry("k", value="1")]}
    found = diff(desired, {}, observed)
    assert [(change.path, change.before, change.after) for change in found.changes] == [
        ("spec.forProvider.zone", "a", "b"),
        ("spec.forProvider.disk.size", 8, 9),
        ("spec.forProvider.labels.a", "1", "2"),
        ("spec.forProvider.tags[k].value", "1", "2"),
    ]
    assert found.refused == found.changes[:1]


@pytest.mark.parametrize("name", ["tags", "steps", "rules"])
def test_a_field_that_is_dropped_deep_in_an_entry_is_reset(name):
    def with_disk(**disk):
        return {name: [entry("a", disk={"kind": "x"} | disk)]}

    desired, owned = with_disk(), with_disk(size=9)
    # The second is what is stored just before the update is sent.
    for ours in (owned, merge_applied(desired, owned)):
        assert diff(desired, ours, with_disk(size=9)).changes
        assert not diff(desired, ours, with_disk(size=8)).changes
    assert not diff(desired, desired, with_disk(size=9)).changes


@pytest.mark.parametrize("name", ["tags", "steps"])
def test_a_write_only_field_in_an_entry_differs_until_it_has_been_sent(name):
    old, new, observed = ({name: [entry("a", **fields)]} for fields in ({"password": "1"}, {"password": "2"}, {}))
    before_the_call = merge_applied(new, old)
    assert diff(new, before_the_call, observed).changes
    assert not diff(new, merge_applied(before_the_call, new), observed).changes


def test_letting_go_keeps_what_is_still_declared_or_simply_dropped():
    owned = {"count": 2, "capacity": 3, "mode": "a", "disk": {"size": 9, "kind": "a"}, "steps": [entry("a", value="1")]}
    initial = {"count": 2, "capacity": 3, "disk": {"size": 9}, "steps": [{"value": "1"}]}
    desired = {"capacity": 3, "steps": [entry("a")]}
    assert let_go(owned, initial, desired) == {"capacity": 3, "mode": "a", "disk": {"kind": "a"}, "steps": [entry("a")]}


def test_fields_that_exclude_each_other_clash_unless_one_is_empty():
    [fault] = Thing(share=2, capacity=3).all_errors()
    assert fault == (("share",), "cannot be combined with capacity")
    values = {"share": 0, "capacity": 3, "diskless": "", "disk": {"size": 9}}
    assert list(Thing.model_validate(values).all_errors()) == []
    assert declared_values(Thing, values) == {"capacity": 3, "disk": {"size": 9}}
