"""Keeps a provider's package in the stack's own storage, so that it is downloaded once, and not at every cold start."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.clients import Clients
from sailplane.adapters.terraform.binaries import Fetch, Release, download, is_genuine
from sailplane.engine.api.errors import ReconcileError, tolerating

logger = logging.getLogger(__name__)


class Store(Protocol):
    """Failures are `ReconcileError`s."""

    def get(self, name: str, target: IO[bytes]) -> None:
        """Writes nothing if there is no such file."""

    def put(self, name: str, source: IO[bytes]) -> None: ...


@dataclass(frozen=True)
class Mirror:
    store: Store
    origin: Fetch = download

    def fetch(self, release: Release, file: Path) -> None:
        """A copy that is missing or damaged is replaced."""
        with file.open("wb") as target:
            self.store.get(release.package, target)
        if is_genuine(release, file):
            return
        self.origin(release, file)
        if is_genuine(release, file):
            try:
                with file.open("rb") as source:
                    self.store.put(release.package, source)
            except ReconcileError as error:
                logger.warning("The next cold start will download %s again: %s", release.package, error.message)


@dataclass(frozen=True)
class S3Store:
    clients: Clients
    bucket: str

    def get(self, name: str, target: IO[bytes]) -> None:
        with tolerating("NoSuchKey"), as_reconcile_errors("GetObject", writes=False):
            shutil.copyfileobj(self.clients.get("s3").get_object(Bucket=self.bucket, Key=name)["Body"], target)

    def put(self, name: str, source: IO[bytes]) -> None:
        with as_reconcile_errors("PutObject", writes=True):
            self.clients.get("s3").put_object(Bucket=self.bucket, Key=name, Body=source)
