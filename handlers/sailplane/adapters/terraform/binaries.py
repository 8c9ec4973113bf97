"""Fetches a provider's program from conda-forge, checks it against its pinned checksum, and keeps it."""

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from platformdirs import user_cache_path

from sailplane.engine.api.errors import Retryable, Terminal

Progress = Callable[[int], None]
"""It is told how many bytes have arrived so far."""


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    build: str
    size: int
    sha256: str
    """With `size`, of the package."""
    setting: str
    """The environment variable that can name a program to use instead."""

    @property
    def package(self) -> str:
        return f"{self.name}-{self.version}-{self.build}.conda"


AWS = Release(
    "terraform-provider-aws",
    "6.46.0",
    "h520bb56_0",
    314_625_017,
    "63a69da2df254f8d5c4ce76162ad9b1f56f065877875d35cf95828fa5e6af7a7",
    "SAILPLANE_AWS_PROVIDER",
)
AZURE = Release(
    "terraform-provider-azurerm",
    "4.74.0",
    "h520bb56_0",
    96_284_344,
    "4e27e87d9a8020f281d29ce89740d35e6930e041e02ca248bc2f75512e81cda8",
    "SAILPLANE_AZURE_PROVIDER",
)

Fetch = Callable[[Release, Path], None]
"""Writes the release's package to that file."""


def download(release: Release, file: Path, progress: Progress = lambda _: None) -> None:
    from rattler import Channel, Client
    from rattler.package_streaming import download_to_writer

    url = f"{Channel('conda-forge').base_url}linux-64/{release.package}"
    with file.open("wb") as stream:
        try:
            asyncio.run(download_to_writer(Client.default_client(), url, _Reporting(stream, progress)))
        except Exception as error:  # rattler's errors share no base class.
            raise Retryable(f"cannot download {release.package}: {error}") from None


def local_binary(release: Release, fetch: Fetch = download) -> Path:
    if given := os.environ.get(release.setting):
        if not (Path(given).is_file() and os.access(given, os.X_OK)):
            raise Terminal(f"{release.setting} names {given}, which is not a program")
        return Path(given).absolute()
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise Terminal(
            f"Sailplane fetches {release.name} only for Linux on x86-64; install version {release.version} "
            f"with `tofu init` or `terraform init`, and set {release.setting} to its path"
        )
    folder = Path(os.environ.get("SAILPLANE_CACHE_DIR") or user_cache_path("sailplane")).absolute()
    binary = folder / f"{release.name}-{release.version}-{release.sha256[:12]}"
    if not binary.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / f"{release.name}.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # Another process may be fetching it.
                if not binary.exists():
                    _install(release, fetch, binary)
        except OSError as error:
            raise Retryable(f"cannot keep {release.name} in {folder}: {error.strerror}") from None
    return binary


def is_genuine(release: Release, package: Path) -> bool:
    with package.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == release.sha256


def _install(release: Release, fetch: Fetch, binary: Path) -> None:
    from rattler.package_streaming import extract

    for leftover in binary.parent.glob(f"{release.name}.*.partial"):  # Of a process that was killed. It may be large.
        shutil.rmtree(leftover)
    with TemporaryDirectory(".partial", f"{release.name}.", binary.parent) as scratch:
        package, content = Path(scratch, release.package), Path(scratch, "content")
        fetch(release, package)
        if not is_genuine(release, package):
            raise Retryable(f"{release.package} does not have its pinned checksum, and is not used")
        extract(package, content)
        [program] = content.rglob(f"{release.name}_v*")
        program.chmod(0o755)
        program.replace(binary)


@dataclass
class _Reporting:
    stream: IO[bytes]
    progress: Progress

    def write(self, chunk: bytes) -> int:
        written = self.stream.write(chunk)
        self.progress(self.stream.tell())
        return written
