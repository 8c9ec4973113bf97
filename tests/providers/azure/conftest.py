import pytest

from tests.providers.azure.rig import AzureRig, LiveAzure


@pytest.fixture(scope="session")
def _live_azure(_server):
    return LiveAzure(*_server)


@pytest.fixture
def live(_live_azure):
    """An empty Azure in real time. The first use downloads the provider."""
    with _live_azure.emptied() as cloud:
        yield cloud


@pytest.fixture
def rig(live):
    return AzureRig(live)
