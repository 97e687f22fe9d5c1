import logging
from contextlib import ExitStack
from functools import cache

import distributed
import pytest

from skewtree.cluster import refine, row_store

_running = ExitStack()


@cache
def _shared_client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    _running.callback(_shared_client.cache_clear)
    return _running.enter_context(distributed.Client(_running.enter_context(cluster)))


@pytest.fixture
def client():
    """Two worker processes on loopback, shared by all these tests."""
    return _shared_client()


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Left running, it would be the default client of other folders' tests."""
    if nextitem is None or nextitem.path.parent != item.path.parent:
        _running.close()


@pytest.fixture
def as_if_large(monkeypatch):
    """Small tables go the way of large ones: histograms, finer ones, and values at last."""
    monkeypatch.setattr(row_store, "_FEW_ROWS", 40)
    monkeypatch.setattr(refine, "_TRIP_NUMBERS", 2048)
    monkeypatch.setattr(refine, "_CELL_ROWS", 2)


@pytest.fixture
def trips(caplog):
    """Gives the name and the bytes that came back of each round trip so far."""
    caplog.set_level(logging.DEBUG, "skewtree.cluster")
    return lambda: [(r.args[0], r.args[2]) for r in caplog.records if r.name == "skewtree.cluster"]
