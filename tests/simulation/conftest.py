import sys

import pytest

from tests.simulation.world import NEEDS_NEWER_PYTHON


@pytest.fixture(autouse=True)
def _newer_python():
    if sys.version_info < (3, 12):
        pytest.skip(NEEDS_NEWER_PYTHON)
