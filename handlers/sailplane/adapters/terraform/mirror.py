"""Keeps a provider's package in S3, so that a stack downloads it once, and not at every cold start."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.clients import Clients
from sailplane.adapters.terraform.binaries import Fetch, Release, download, is_genuine
from sailplane.engine.api.errors import ReconcileError, tolerating

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mirror:
    clients: Clients
    bucket: str
    origin: Fetch = download

    def fetch(self, release: Release, file: Path) -> None:
        """A copy that is missing or damaged is replaced."""
        if self._copy(release, file) and is_genuine(release, file):
            return
        self.origin(release, file)
        if is_genuine(release, file):
            try:
                with as_reconcile_errors("PutObject", writes=True), file.open("rb") as stream:
                    self.clients.get("s3").put_object(Bucket=self.bucket, Key=release.package, Body=stream)
            except ReconcileError as error:
                logger.warning("The next cold start will download %s again: %s", release.package, error.message)

    def _copy(self, release: Release, file: Path) -> bool:
        with tolerating("NoSuchKey"), as_reconcile_errors("GetObject", writes=False), file.open("wb") as stream:
            reply = self.clients.get("s3").get_object(Bucket=self.bucket, Key=release.package)
            shutil.copyfileobj(reply["Body"], stream)
            return True
        return False
