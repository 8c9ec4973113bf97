"""A function's process: the sandbox's runtime on the shared clock, which also reports the CPU that it has used."""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.clock import SharedClock
from sailplane.sandbox.functions.runtime import Function, run_handler

Json = dict[str, Any]
_CLOCK = "BENCHMARK_CLOCK"


def table_calls_to(answer: Callable[[str, Json], Json]) -> Callable[[Any], None]:
    """Returns a hook for an SDK session. Its calls to the table then go to `answer`, unsigned and without HTTP."""
    from botocore.awsrequest import AWSResponse

    def keep_request(params: Json, context: Json, **_: object) -> None:
        context["table_request"] = params

    def reply(model: Any, context: Json, **_: object) -> tuple[AWSResponse, Json]:
        parsed = answer(model.name, context["table_request"])
        return AWSResponse("", 400 if "Error" in parsed else 200, {}, None), parsed

    def hook(session: Any) -> None:
        session.register("before-parameter-build.dynamodb", keep_request)
        session.register("before-call.dynamodb", reply)

    return hook


def provider_work() -> Callable[[str], str]:
    """The Function app's child, on the same clock."""
    _use_clock(os.environ[_CLOCK])
    from sailplane.triggers.azure_providers import ProviderWork

    return ProviderWork()


def _use_clock(path: str) -> SharedClock:
    os.environ[_CLOCK], clock = path, SharedClock(Path(path))
    time.time, time.sleep = clock.now, clock.spend  # type: ignore[assignment]
    return clock


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def exchange(*message: object) -> Any:
        replies.write(json.dumps(message) + "\n")
        replies.flush()
        return json.loads(sys.stdin.readline() or sys.exit())

    settings = json.loads(sys.stdin.readline())
    function, clock = Function(**settings["function"]), _use_clock(settings["clock"])
    if "SAILPLANE_ARM_ENDPOINT" in function.environment:
        from sailplane.triggers import child

        start = child.Child
        child.Child = lambda _: start("benchmarks.worker:provider_work")  # type: ignore[misc,assignment]
    if settings["quick_table"]:
        import botocore

        botocore.register_initializer(table_calls_to(partial(exchange, "table")))
    event = json.loads(sys.stdin.readline())
    while True:
        outcome = run_handler(function, event, clock.now() + function.timeout, importlib.import_module)
        event = exchange("done", asdict(outcome), time.process_time())


if __name__ == "__main__":
    main()
