"""Calls an object in a Python process of its own, which stays warm, and ends when this one does.

They exchange lines of JSON. The child's log records come back too, as the Functions host keeps only the worker's.
"""

import json
import logging
import os
import pkgutil
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from sailplane.engine.api.errors import Retryable


class Child:
    def __init__(self, factory: str) -> None:
        """`factory` is `MODULE:NAME`. It makes a callable that takes a text and returns one."""
        self._factory = factory
        self._process: subprocess.Popen[str] | None = None

    def __call__(self, request: str) -> str:
        process = self._running()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):  # The missing reply reports that.
            print(json.dumps(request), file=process.stdin, flush=True)
        while (line := process.stdout.readline()).endswith("\n"):
            match json.loads(line):
                case str(reply):
                    return reply
                case [name, level, text]:
                    logging.getLogger(name).log(level, "%s", text)
        raise Retryable(f"the process that runs {self._factory} ended with the status {process.wait()}")

    def _running(self) -> "subprocess.Popen[str]":
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._factory],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(entry or os.curdir for entry in sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        return self._process


class _ToParent(logging.Handler):
    def __init__(self, pipe: IO[str]) -> None:
        super().__init__()
        self._pipe, self._writing = pipe, threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        self.send([record.name, record.levelno, record.getMessage()])

    def send(self, message: object) -> None:
        with self._writing:
            print(json.dumps(message), file=self._pipe, flush=True)


def _serve(factory: str) -> None:
    parent = _ToParent(os.fdopen(os.dup(sys.stdout.fileno()), "w"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # So that nothing printed can pass for a reply.
    logging.basicConfig(level=logging.INFO, handlers=[parent])
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read_until_the_parent_ends() -> None:
        for line in sys.stdin:
            requests.put(json.loads(line))
        os._exit(0)

    threading.Thread(target=read_until_the_parent_ends, daemon=True).start()
    answer = pkgutil.resolve_name(factory)()
    while True:
        parent.send(answer(requests.get()))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _serve(sys.argv[1])
