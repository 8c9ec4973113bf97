"""The table's adapter: conditions, transactions, pages, formats and limits."""

from types import SimpleNamespace
from unittest.mock import Mock, patch

import pytest
from botocore.exceptions import ClientError

from sailplane.adapters.dynamodb import DynamoTable
from sailplane.engine.api.errors import TableError, TooLarge
from sailplane.engine.store.table import FORMAT, MAX_WRITES, ItemKey, Stale, Write

A, B = ItemKey("p", "a"), ItemKey("p", "b")


@pytest.fixture
def table(estate):
    return estate.services.table


def test_writes_are_conditional_and_a_transaction_is_all_or_nothing(table):
    values = {"text": "é", "whole": 3, "fraction": 1767225600.123456}
    written = table.update(Write(A, set=values | {"gone": 1}, add={"wakes": 1}, expect={"text": None}))
    assert written == table.get(A) == A._asdict() | values | {"gone": 1, "wakes": 1, "format": FORMAT}

    with pytest.raises(Stale):
        table.transact(Write(B), Write(A, delete=True, expect={"text": None}))
    with pytest.raises(Stale):
        table.update(Write(A, set={"whole": 4}, expect={"whole": 2}))
    assert list(table.query("p")) == [written]

    table.transact(Write(B), Write(A, set={"gone": None}, add={"wakes": 2}, expect=values))
    assert table.get(A) == A._asdict() | values | {"wakes": 3, "format": FORMAT}
    table.transact(Write(A, delete=True))
    assert [item["sk"] for item in table.query("p")] == ["b"]


def test_a_query_follows_its_pages(table, estate):
    names = ["a1", "a2", "a3", "a4", "b1"]
    for name in names:
        table.update(Write(ItemKey("p", name), set={"text": "x" * 300_000}))
    assert [item["sk"] for item in table.query("p")] == names
    assert [call.name for call in estate.cloud.log].count("dynamodb:Query") > 1
    assert [item["sk"] for item in table.query("p", prefix="a")] == names[:4]
    assert [item["sk"] for item in table.query("p", after="a3")] == names[3:]


def test_a_newer_format_is_neither_read_nor_written(table):
    with patch("sailplane.adapters.dynamodb.FORMAT", FORMAT + 1):
        table.update(Write(A))
    for write in (Write(A, add={"wakes": 1}), Write(A, delete=True)):
        with pytest.raises(Stale):
            table.update(write)
    for read in (lambda: table.get(A), lambda: list(table.query("p"))):
        with pytest.raises(TableError, match=f"holds format {FORMAT + 1}, and this version reads only up to {FORMAT}"):
            read()


def test_what_can_never_fit_is_told_from_a_passing_fault(table, estate):
    oversized = Write(A, set={"text": "x" * 410 * 1024})
    many = [Write(ItemKey("p", str(number))) for number in range(MAX_WRITES + 1)]
    for writes, cause in (([oversized], "400 KiB"), ([Write(B), oversized], "400 KiB"), (many, "101 writes")):
        with pytest.raises(TooLarge, match=cause):
            table.transact(*writes)
    assert list(table.query("p")) == []
    table.transact(*many[:MAX_WRITES])

    estate.fail("dynamodb:UpdateItem", times=3)
    with pytest.raises(TableError) as caught:
        table.update(Write(A))
    assert not isinstance(caught.value, TooLarge)


def cancelled(code, message=""):
    reasons = [{"Code": "None"}, {"Code": code, "Message": message}]
    return ClientError({"Error": {"Code": "TransactionCanceledException"}, "CancellationReasons": reasons}, "Transact")


def test_a_cancelled_transaction_is_sorted_by_its_reasons():
    client = Mock()
    table = DynamoTable(SimpleNamespace(get=lambda _: client), "table")
    with patch("time.sleep"):
        client.transact_write_items.side_effect = [cancelled("TransactionConflict"), cancelled("ThrottlingError"), {}]
        table.transact(Write(A), Write(B))
        assert client.transact_write_items.call_count == 3

        client.transact_write_items.side_effect = cancelled("TransactionConflict")
        with pytest.raises(TableError, match="kept meeting other transactions"):
            table.transact(Write(A), Write(B))

    too_large = cancelled("ValidationError", "Item size to update has exceeded the maximum allowed size")
    client.transact_write_items.side_effect = too_large
    with pytest.raises(TooLarge):
        table.transact(Write(A), Write(B))


def test_even_a_wake_raises_an_items_format(table):
    with patch("sailplane.adapters.dynamodb.FORMAT", FORMAT - 1):
        assert table.update(Write(A))["format"] == FORMAT - 1
    assert table.update(Write(A, add={"wakes": 1}))["format"] == FORMAT
