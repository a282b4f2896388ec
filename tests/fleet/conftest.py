import pytest

from gaitnode.fleet import transfer
from gaitnode.mqtt import link
from gaitnode.node import client
from tests.support.broker import Listener
from tests.support.fleet import Fleet


@pytest.fixture(autouse=True)
def _quick_repairs(monkeypatch):
    monkeypatch.setattr(transfer, "REPAIR_DELAY", 0.3)
    monkeypatch.setattr(transfer, "CHUNK_WAIT", 0.7)
    monkeypatch.setattr(client, "TICK", 0.05)
    monkeypatch.setattr(link, "SLOWEST_RETRY", 0.5)


@pytest.fixture
def fleet(tmp_path, server):
    return Fleet(tmp_path, server.url)


@pytest.fixture
def heard(server):
    with Listener(server.url) as listener:
        yield listener
