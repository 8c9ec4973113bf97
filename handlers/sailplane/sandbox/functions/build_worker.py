"""The inside of a build's process: runs the module that the buildspec ends with, as `python -m` would."""

import os
import runpy
from typing import Any


def invoke(event: dict[str, Any], context: object) -> None:
    os.environ.update(event["environment"])
    try:
        runpy.run_module(event["module"], run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"exit status {stop.code}") from None
