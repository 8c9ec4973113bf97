"""Fetches the Terraform provider for a sandbox, whose workers have no terminal to show that on."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

from sailplane.adapters.terraform.binaries import AWS, local_binary
from sailplane.cli import terminal
from sailplane.cli.views.downloads import download_with_progress
from sailplane.engine.api.errors import ReconcileError
from sailplane.kinds import needs_provider
from sailplane.manifests.values import Values


def prefetch() -> None:
    """A failure is only noted, as the worker tries for itself, and puts the cause into the status."""
    try:
        local_binary(AWS, download_with_progress)
    except ReconcileError as error:
        terminal.remark(error.message)


class Prefetcher:
    """Fetches it before the first work that needs it is delivered."""

    def __init__(self) -> None:
        # A running sandbox hides the user's proxy settings from this process, so another makes the download.
        self._environment = dict(os.environ)
        self._lock, self._has_fetched = threading.Lock(), False

    def before(self, event: Values) -> None:
        from sailplane.adapters.outbox import task_in  # It loads the SDK, which `sandbox --help` has no need of.

        tasks = (task_in(record.get("body", "")) for record in event.get("Records", ()))
        if any(task and task.kind and needs_provider(task.kind) for task in tasks):
            with self._lock:
                if not self._has_fetched:
                    subprocess.run([sys.executable, "-P", "-m", __name__], env=self._environment)
                    self._has_fetched = True


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        prefetch()
