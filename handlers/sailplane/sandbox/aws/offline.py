"""Keeps moto from starting Docker for a user's function, and from posting to a user's endpoint."""

from typing import Any

from moto.awslambda.models import LambdaFunction
from moto.firehose.models import FirehoseBackend
from moto.sns.models import Subscription


def _publish(subscription: Subscription, *args: Any, deliver: Any = Subscription.publish, **kwargs: Any) -> None:
    if subscription.protocol == "sqs":
        deliver(subscription, *args, **kwargs)


def _put_http_records(backend: FirehoseBackend, destination: Any, records: list[Any]) -> list[dict[str, str]]:
    return [{"RecordId": str(index)} for index in range(len(records))]


Subscription.publish = _publish  # type: ignore[method-assign,assignment]
FirehoseBackend.put_http_records = _put_http_records  # type: ignore[method-assign,assignment]
LambdaFunction._invoke_lambda = lambda *_, **__: ("null", False, "")  # type: ignore[method-assign]
