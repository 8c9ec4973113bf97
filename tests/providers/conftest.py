import pytest

pytest.register_assert_rewrite("tests.providers.rig")

from tests.providers.rig import LiveCloud, Rig  # noqa: E402


@pytest.fixture(scope="session")
def _live_cloud(_server):
    return LiveCloud(*_server)


@pytest.fixture
def live(_live_cloud):
    """An empty cloud in real time. The first use downloads the provider."""
    with _live_cloud.emptied() as cloud:
        yield cloud


@pytest.fixture
def rig(live):
    return Rig(live)
