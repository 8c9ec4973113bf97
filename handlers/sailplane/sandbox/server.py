"""The sandbox as a whole: the cloud, Sailplane's stack in it, and workers that run its functions."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unittest.mock import patch

import botocore.loaders
import botocore.session

from sailplane.sandbox.identity import isolated

if TYPE_CHECKING:
    from sailplane.sandbox.stack.template import Template


@contextmanager
def shared_service_models() -> Iterator[None]:
    """Gives all SDK sessions one loader. Each would otherwise parse its service models again, and moto makes many."""
    loader = botocore.loaders.create_loader()

    def share(session: botocore.session.Session) -> None:
        session.register_component("data_loader", loader)

    botocore.register_initializer(share)
    try:
        yield
    finally:
        botocore.unregister_initializer(share)


class Sandbox:
    """Serves for the length of a `with` block.

    Within it, this process's own AWS settings are replaced by `environment`, so a new SDK session reaches the
    sandbox and nothing else. Entering raises `OSError` if the port is taken, and `ValueError` if the stack
    cannot be made.
    """

    environment: dict[str, str]

    def __init__(
        self,
        port: int = 0,
        log_file: Path | None = None,
        template: "Template | None" = None,
        parameters: Mapping[str, str] | None = None,
        before_provider: Callable[[Any], None] = lambda event: None,
    ) -> None:
        """`before_provider` is given each event of the provider function, which waits for it to return."""
        self._before_provider = before_provider
        self._parameters = parameters
        self._port = port
        self._log_file = log_file or Path(os.devnull)
        self._template = template

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(patch.dict(os.environ, isolated(os.environ), clear=True))
            cleanup.enter_context(shared_service_models())
            self.environment = self._start(cleanup)
            os.environ.update(self.environment)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _start(self, cleanup: ExitStack) -> dict[str, str]:
        # Importing moto reads the AWS settings, so it must wait until the user's are out of the way.
        from sailplane.sandbox.cloud import Cloud
        from sailplane.sandbox.functions.dispatcher import Dispatcher
        from sailplane.sandbox.functions.runtime import Function, Outcome
        from sailplane.sandbox.functions.service import USUAL_CONCURRENCY
        from sailplane.sandbox.functions.workers import WorkerPool
        from sailplane.sandbox.loopback import serve
        from sailplane.sandbox.stack.deployment import Deployment
        from sailplane.sandbox.stack.provider_half import runs_provider
        from sailplane.sandbox.stack.template import Template

        cloud = Cloud()
        endpoint = cleanup.enter_context(serve(cloud, self._port))
        log = cleanup.enter_context(self._log_file.open("ab"))
        workers = cleanup.enter_context(closing(WorkerPool(log)))

        def run(function: Function, event: Any) -> Outcome:
            if runs_provider(function.environment):
                self._before_provider(event)
            return workers.invoke(function, event)

        deployment = Deployment(cloud, endpoint, self._template or Template.sailplane(self._parameters), run)
        deployment.functions.quota = USUAL_CONCURRENCY  # Both halves together need more than a new account has.
        cleanup.enter_context(closing(Dispatcher(deployment.functions)))
        return deployment.environment
