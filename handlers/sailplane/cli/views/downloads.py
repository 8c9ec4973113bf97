"""Shows a provider's download on standard error: as a bar on a terminal, and otherwise as a line for each quarter."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sailplane.cli import terminal

if TYPE_CHECKING:
    from sailplane.adapters.terraform.binaries import Release


def download_with_progress(release: "Release", file: Path) -> None:
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    from sailplane.adapters.terraform.binaries import download

    terminal.note(f"Downloading {release.name} {release.version} ({release.size / 1e6:.0f} MB), once.")
    bar = Progress(BarColumn(), DownloadColumn(), TimeRemainingColumn())
    task, is_live, quarters = bar.add_task("", total=release.size), terminal.is_live(sys.stderr), 0

    def show(received: int) -> None:
        nonlocal quarters
        if is_live:
            bar.update(task, completed=received)
            terminal.show_transient(bar)
        elif 4 * received // release.size > quarters:
            quarters = 4 * received // release.size
            terminal.note(f"  {25 * quarters}%")

    try:
        download(release, file, show)
    finally:
        terminal.erase_transient()
