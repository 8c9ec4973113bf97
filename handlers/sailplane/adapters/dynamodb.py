"""The table, on DynamoDB."""

import random
import time
from collections.abc import Iterator, Mapping
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import TableError, TooLarge
from sailplane.engine.store.table import FORMAT, MAX_WRITES, Attribute, Item, ItemKey, Stale, Write, readable

_CONFLICT_RETRIES = 8
_CONFLICTS = {
    "TransactionConflict",
    "TransactionConflictException",
    "TransactionInProgressException",
    "ThrottlingError",
}
_FAILED_CONDITIONS = {"ConditionalCheckFailed", "ConditionalCheckFailedException"}
_OVERSIZED = "exceeded the maximum allowed size"  # It has no code of its own.


def decoded(image: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    """Sailplane stores only strings and numbers."""
    return {
        name: value["S"] if "S" in value else _number(value["N"])
        for name, value in image.items()
        if value.keys() & {"S", "N"}
    }


class DynamoTable:
    def __init__(self, clients: Clients, name: str) -> None:
        self._clients = clients
        self._name = name

    def get(self, key: ItemKey) -> Item | None:
        reply = self._call("get_item", TableName=self._name, Key=_key(key), ConsistentRead=True)
        return readable(decoded(reply["Item"])) if "Item" in reply else None

    def query(self, partition: str, *, prefix: str = "", after: str = "", page_size: int = 0) -> Iterator[Item]:
        condition, values = "pk = :pk", {":pk": _encoded(partition)}
        if prefix or after:
            condition += " AND begins_with(sk, :sk)" if prefix else " AND sk > :sk"
            values[":sk"] = _encoded(prefix or after)
        limit = {"Limit": page_size} if page_size else {}
        return self._pages(
            KeyConditionExpression=condition, ExpressionAttributeValues=values, ConsistentRead=True, **limit
        )

    def about(self, subject: str) -> Iterator[Item]:
        return self._pages(
            IndexName="subject",
            KeyConditionExpression="#subject = :subject",
            ExpressionAttributeNames={"#subject": "subject"},
            ExpressionAttributeValues={":subject": _encoded(subject)},
        )

    def update(self, write: Write) -> Item:
        if write.delete:
            self._call("delete_item", **self._request(write))
            return {}
        return decoded(self._call("update_item", ReturnValues="ALL_NEW", **self._request(write))["Attributes"])

    def transact(self, *writes: Write) -> None:
        if len(writes) > MAX_WRITES:
            raise TooLarge(f"the change needs {len(writes)} writes at once, and DynamoDB takes {MAX_WRITES}")
        if len(writes) == 1:
            self.update(writes[0])  # At half the price.
        else:
            actions = [{"Delete" if write.delete else "Update": self._request(write)} for write in writes]
            self._call("transact_write_items", TransactItems=actions)

    def _pages(self, **request: Any) -> Iterator[Item]:
        while True:
            page = self._call("query", TableName=self._name, **request)
            yield from (readable(decoded(item)) for item in page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def _request(self, write: Write) -> dict[str, Any]:
        names: dict[str, str] = {}
        values: dict[str, Any] = {}

        def name(attribute: str) -> str:
            names[f"#{attribute}"] = attribute
            return f"#{attribute}"

        def value(content: Attribute) -> str:
            values[placeholder := f":{len(values)}"] = _encoded(content)
            return placeholder

        expected = [
            f"attribute_not_exists({name(a)})" if v is None else f"{name(a)} = {value(v)}"
            for a, v in write.expect.items()
        ]
        # Even a blind write, such as a wake, raises the item's format, and never touches an item of a newer one.
        own_format = value(FORMAT)
        not_newer = f"(attribute_not_exists({name('format')}) OR #format <= {own_format})"
        request: dict[str, Any] = {"ConditionExpression": " AND ".join([not_newer, *expected])}
        if not write.delete:
            clauses = {
                "SET": [
                    f"#format = {own_format}",
                    *(f"{name(a)} = {value(v)}" for a, v in write.set.items() if v is not None),
                ],
                "REMOVE": [name(a) for a, v in write.set.items() if v is None],
                "ADD": [f"{name(a)} {value(v)}" for a, v in write.add.items()],
            }
            request["UpdateExpression"] = " ".join(
                f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts
            )
        request |= {"ExpressionAttributeNames": names, "ExpressionAttributeValues": values}
        return {"TableName": self._name, "Key": _key(write.key)} | {
            part: given for part, given in request.items() if given
        }

    def _call(self, operation: str, **request: Any) -> Any:
        for retry in range(_CONFLICT_RETRIES):
            try:
                return getattr(self._clients.get("dynamodb"), operation)(**request)
            except ClientError as error:
                reasons = [error.response.get("Error", {}), *error.response.get("CancellationReasons", ())]
                codes = {reason.get("Code") for reason in reasons}
                if codes & _FAILED_CONDITIONS:
                    raise Stale from None
                if any(_OVERSIZED in (reason.get("Message") or "") for reason in reasons):
                    raise TooLarge("the record would exceed DynamoDB's limit of 400 KiB") from None
                if not codes & _CONFLICTS:
                    raise TableError(str(error)) from error
            except BotoCoreError as error:
                raise TableError(str(error)) from error
            # The SDK does not retry a write that met a transaction on the same item, which takes milliseconds.
            time.sleep(random.uniform(0, 0.01 * 2**retry))
        raise TableError(f"{operation} kept meeting other transactions")


def _key(key: ItemKey) -> dict[str, Any]:
    return {"pk": _encoded(key.pk), "sk": _encoded(key.sk)}


def _encoded(value: Attribute) -> dict[str, str]:
    return {"S": value} if isinstance(value, str) else {"N": repr(value)}


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)
