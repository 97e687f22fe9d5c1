import logging

import distributed
import pytest

from skewtree.cluster import refining, store


@pytest.fixture(scope="package")
def client():
    """Two worker processes on loopback, shared by all these tests."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def as_if_large(monkeypatch):
    """Small tables go the way of large ones: histograms, finer ones, and values at last."""
    monkeypatch.setattr(store, "_FEW_ROWS", 40)
    monkeypatch.setattr(refining, "_TRIP_NUMBERS", 2048)
    monkeypatch.setattr(refining, "_CELL_ROWS", 2)


@pytest.fixture
def trips(caplog):
    """Gives the name and the bytes that came back of each round trip so far."""
    caplog.set_level(logging.DEBUG, "skewtree.cluster")
    return lambda: [(r.args[0], r.args[2]) for r in caplog.records if r.name == "skewtree.cluster"]
