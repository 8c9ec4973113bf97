"""An estimate of the monthly bill at rest: one sweep's counted requests, and the template, at list prices."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.options import Options
from benchmarks.report import Row
from benchmarks.sections._fleet import Fleet, fleet
from sailplane.sandbox.call import Json

_MINUTES = 730 * 60
_SWEEPS = _MINUTES / 5
_POLLS_PER_MINUTE = 5 * 3  # An idle mapping keeps five long polls open, of 20 seconds each.
_PLATFORM_LOG_BYTES = 500  # Lambda's own lines about an invocation.
_TARGET_DOLLARS = 5
_MILLION, _GB = 10**6, 2**30


class _Charge(NamedTuple):
    name: str
    quantity: float
    dollars: float
    per: int = 1
    """The quantity that `dollars` buy, in us-east-1."""

    @property
    def cost(self) -> float:
        return self.quantity * self.dollars / self.per


def measure(options: Options) -> Iterator[Row]:
    charges = list(_charges(fleet(options.size * 10)))
    for charge in charges:
        quantity = (
            f"{charge.quantity:,.0f}" if charge.quantity >= 1 or not charge.quantity else f"{charge.quantity:.3f}"
        )
        price = (
            f"${charge.dollars:.4f}".removesuffix("0").removesuffix("0")
            + {1: " each", 1000: " a thousand", _MILLION: " a million"}[charge.per]
        )
        yield Row(f"{charge.name}: {quantity} at {price}", f"${charge.cost:.2f}")
    total = sum(charge.cost for charge in charges)
    name = f"A month with {options.size * 10:,} groups, estimated"
    yield Row(name, f"${total:.2f}", f"≤ ${_TARGET_DOLLARS}", total <= _TARGET_DOLLARS)


def _charges(measured: Fleet) -> Iterator[_Charge]:
    sweep, calls = measured.cold_sweep, measured.cold_sweep.calls
    seconds = sum(each.lambda_seconds * each.function.memory / 1024 for each in sweep.invocations)
    yield _Charge("Lambda GB-seconds on Arm, each function starting cold", seconds * _SWEEPS, 13.3334, _MILLION)
    yield _Charge("Lambda requests", len(sweep.invocations) * _SWEEPS, 0.20, _MILLION)
    yield _Charge("DynamoDB read units", sweep.read_units * _SWEEPS, 0.125, _MILLION)
    yield _Charge("DynamoDB write units", sweep.items_written.total() * _SWEEPS, 0.625, _MILLION)
    yield _Charge("DynamoDB GB, twice for the index, with backups", 2 * measured.table_bytes / _GB, 0.25 + 0.20)

    mappings = [m for m in _resources(measured, "AWS::Lambda::EventSourceMapping") if "StartingPosition" not in m]
    yield _Charge(
        f"SQS idle polls of {len(mappings)} queues", len(mappings) * _POLLS_PER_MINUTE * _MINUTES, 0.40, _MILLION
    )
    sent = sum(count for name, count in calls.items() if name.startswith("sqs:"))
    yield _Charge("SQS sends, receipts and deletes", (sent + 2 * len(sweep.messages)) * _SWEEPS, 0.40, _MILLION)
    yield _Charge("S3 listings", calls["s3:ListObjectsV2"] * _SWEEPS, 0.005, 1000)

    logged = sweep.log_bytes + _PLATFORM_LOG_BYTES * len(sweep.invocations)
    yield _Charge("Log GB, taken in and kept", logged * _SWEEPS / _GB, 0.50 + 0.03)
    yield _Charge("Custom metrics", len(sweep.metrics), 0.30)
    alarms = _resources(measured, "AWS::CloudWatch::Alarm")
    watched = sum(sum("MetricStat" in metric for metric in alarm.get("Metrics", ())) or 1 for alarm in alarms)
    yield _Charge("Metrics that alarms watch", watched, 0.10)
    yield _Charge("KMS keys", len(_resources(measured, "AWS::KMS::Key")), 1.00)


def _resources(measured: Fleet, of_type: str) -> list[Json]:
    """Conditional ones too, so the figure holds with the Azure half."""
    return [each["Properties"] for each in measured.template.body["Resources"].values() if each["Type"] == of_type]
