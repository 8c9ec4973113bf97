"""The child process in which the Function app runs provider kinds, and the app's own timeout."""

import logging
import os
import signal
import subprocess
import sys
import time

import pytest

from sailplane.engine.api.errors import Retryable
from sailplane.triggers.child import Child
from tests.support.processes import eventually, has_ended

ECHO = f"{__name__}:echo"


def echo():
    def answer(request):
        if request == "crash":
            os._exit(3)
        if request == "hang":
            print(os.getpid(), file=sys.stderr, flush=True)
            time.sleep(60)
        print('"no reply"', flush=True)
        logging.getLogger("sailplane.echo").warning("got %s", request)
        return f"{os.getpid()} {request}"

    return answer


def test_it_stays_warm_passes_its_log_on_and_is_replaced_when_it_dies(caplog):
    child = Child(ECHO)
    pid, text = child("two\nlines, 100%").split(" ", 1)
    assert (text, child("é")) == ("two\nlines, 100%", f"{pid} é")
    assert caplog.record_tuples[0] == ("sailplane.echo", logging.WARNING, "got two\nlines, 100%")
    with pytest.raises(Retryable, match="ended with the status 3"):
        child("crash")
    assert child("again").split()[0] not in (pid, str(os.getpid()))


def test_it_ends_with_its_parent_even_during_a_call():
    program = f"from sailplane.triggers.child import Child; Child({ECHO!r})('hang')"
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.kill()
    eventually(lambda: has_ended(pid))


def test_native_work_that_is_stuck_ends_the_worker_before_its_lease_does():
    """Azure's worker calls a handler in a thread."""
    program = """
import threading, time
from sailplane.triggers import azure_app
azure_app.TIMEOUT_SECONDS, azure_app.AwsStack.services = 1, lambda self: time.sleep(60)
threading.Thread(target=azure_app.Handlers().manifests, args=[None]).start()
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=50).returncode == -signal.SIGALRM
