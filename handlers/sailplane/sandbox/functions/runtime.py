"""The inside of a function's process: loads the handler and calls it as Lambda would.

Run as a module, it is a worker: one JSON line in for each invocation, one JSON line out.
It imports only the standard library, so that a worker holds what a deployed function holds.
"""

import importlib
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Function:
    name: str
    arn: str
    handler: str
    timeout: int
    memory: int
    environment: dict[str, str]
    stays_warm: bool = True


@dataclass(frozen=True)
class Outcome:
    payload: Any
    failed: bool = False


@dataclass
class Context:
    function_name: str
    invoked_function_arn: str
    memory_limit_in_mb: str
    log_group_name: str
    deadline: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    function_version: str = "$LATEST"
    log_stream_name: str = "sandbox"
    identity: None = None
    client_context: None = None
    tenant_id: None = None

    def get_remaining_time_in_millis(self) -> int:
        return max(0, int((self.deadline - time.time()) * 1000))


def run_handler(function: Function, event: Any, deadline: float, load: Callable[[str], ModuleType]) -> Outcome:
    module, _, name = function.handler.rpartition(".")
    context = Context(function.name, function.arn, str(function.memory), f"/aws/lambda/{function.name}", deadline)
    try:
        return Outcome(json.loads(json.dumps(getattr(load(module), name)(event, context))))
    except Exception as error:
        traceback.print_exc()
        details = {
            "errorMessage": str(error),
            "errorType": type(error).__name__,
            "requestId": context.aws_request_id,
            "stackTrace": traceback.format_tb(error.__traceback__),
        }
        return Outcome(details, failed=True)


def _read_requests(requests: queue.SimpleQueue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # The sandbox is gone, so even a running handler stops.


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the sandbox ends its workers.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    function = Function(**json.loads(requests.get()))
    while True:
        event, deadline = json.loads(requests.get())
        print(
            json.dumps(asdict(run_handler(function, event, deadline, importlib.import_module))),
            file=replies,
            flush=True,
        )


if __name__ == "__main__":
    _work()
