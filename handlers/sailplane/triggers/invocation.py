"""What the Lambda handlers share: their logger, their metrics and their deadline."""

import logging
import time
from dataclasses import replace

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from sailplane.engine.store.services import Services

logger = Logger()
metrics = Metrics()
# Only ours: the SDK's debug logs hold request bodies, and so secrets.
copy_config_to_registered_loggers(logger, include={logging.getLogger("sailplane").name})


def until_timeout(services: Services, context: LambdaContext) -> Services:
    return replace(services, deadline=time.time() + context.get_remaining_time_in_millis() / 1000)


def count(name: str, value: int) -> None:
    """Nothing is published for a zero, as a metric is billed for each hour in which it gets a value."""
    if value:
        metrics.add_metric(name, MetricUnit.Count, value)
        metrics.flush_metrics()
