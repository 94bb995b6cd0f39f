import pytest

from tests.providers.rig import TABLES
from tidings.testing import ProviderHarness


@pytest.fixture(scope="session")
def shared_rig():
    with ProviderHarness(*TABLES.values()) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.reset()
    return shared_rig
