"""A node is small: it holds a pushed gallery once, and loads only what its settings call for."""

import gc
import subprocess
import sys
import tracemalloc
import weakref

import pytest

from gaitlab.fleet.rollout import make_release
from gaitnode.fleet.release import Download, chunks_in
from gaitnode.fleet.store import Store
from gaitnode.system import in_background
from tests.support.waiting import eventually

SIZE = 4_000_000


def test_a_gallery_is_held_once_from_the_broker_to_the_disk_and_back(fleet):
    store = Store.of(fleet.add("hall"))
    pushed = make_release(fleet.site, "default", "id", bytes(SIZE))
    tracemalloc.start()
    try:
        download = Download(pushed.signed, pushed.manifest, pushed.key)
        for index in range(chunks_in(SIZE)):
            download.take(index, pushed.chunk(index))
        store.save(download.release())
        del download
        assert store.read(store.sequence) == pushed
        assert tracemalloc.get_traced_memory()[1] < 1.2 * SIZE
    finally:
        tracemalloc.stop()


def test_failed_work_lets_go_of_what_it_held_without_the_collector(request):
    def fail():
        raise ValueError

    gc.disable()
    request.addfinalizer(gc.enable)
    held = weakref.ref(fail)
    assert isinstance(in_background(fail).exception(), ValueError)
    del fail
    eventually(lambda: held() is None)


@pytest.mark.parametrize(("module", "unwanted"), [("config", {"ssl", "paho", "nacl"}), ("node.client", {"nacl"})])
def test_a_broker_or_a_fleet_costs_nothing_until_it_is_set(module, unwanted):
    code = f"import sys, gaitnode.{module}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
