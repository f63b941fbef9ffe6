from contextlib import closing

import pytest

from tests.dashboard.clients import Network


@pytest.fixture
def network():
    with closing(Network()) as network:
        yield network
