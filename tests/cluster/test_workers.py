"""What the workers hold and send, and what happens when one of them dies."""

import logging
import os
import signal
import subprocess
import sys
import time
import uuid

import numpy as np
import pandas as pd
import pytest

from skewtree import SkewtreeError, TreeClassifier, TreeRegressor
from skewtree.cluster import refine
from skewtree.cluster import spill as spilling
from skewtree.cluster.row_store import ClusterStore
from tests.cluster.frames import cut, same_model
from tests.tables import awkward_table

EVEN = list(range(0, 6001, 750))


def shards_held(dask_worker):
    return len(getattr(dask_worker.plugins.get("skewtree"), "shards", ()))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def kill_in_second_split(client, monkeypatch):
    """Kills the worker that holds most partitions, and waits afterwards for its replacement."""
    split, killed = ClusterStore.split, []

    def killing(store, splits, to_search):
        if len(store.parents) > 1 and not killed:
            held = client.run(shards_held)
            killed.append(client.run(os.getpid)[max(held, key=held.get)])
            os.kill(killed[0], signal.SIGKILL)
            eventually(lambda: set(client.nthreads()) != set(held))
        return split(store, splits, to_search)

    monkeypatch.setattr(ClusterStore, "split", killing)
    yield killed
    client.wait_for_workers(2, timeout=30)


@pytest.mark.usefixtures("as_if_large")
def test_killing_a_worker_in_mid_fit_gives_the_same_tree(kill_in_second_split, client, caplog):
    caplog.set_level(logging.INFO, "skewtree")
    X, y = awkward_table(1, 6000, 2)
    tree = same_model(TreeClassifier(missing="fractional"), X, y, EVEN)
    assert tree.get_depth() > 3
    assert kill_in_second_split[0] not in client.run(os.getpid).values()
    assert "Reading 8 partitions" in caplog.text


def test_a_partition_that_comes_back_changed_is_an_error(kill_in_second_split):
    X, y = awkward_table(1, 6000, 2)
    lazy = cut(X, EVEN)
    fickle = lazy.map_partitions(lambda part: part.assign(tied=uuid.uuid4().int % 10**9), meta=X)
    with pytest.raises(SkewtreeError, match="had other rows when it was computed again"):
        TreeClassifier().fit(fickle, cut(y, EVEN))


def set_memory_limit(limit, dask_worker):
    from skewtree.cluster import worker

    worker.Disk = spilling.Disk if limit is None else lambda folder, _: spilling.Disk(folder, limit)


def spilled_arrays(dask_worker):
    shards = dask_worker.plugins["skewtree"].shards.values()
    parts = [part for shard in shards for part in shard.objects.values() if hasattr(part, "table")]
    arrays = [array for part in parts for array in (*part.table.columns, part.bins.codes)]
    return [spilling._is_mapped(array) for array in arrays]


@pytest.mark.usefixtures("as_if_large")
def test_spilled_rows_give_the_same_tree_and_nothing_is_left(client, monkeypatch):
    split, seen = ClusterStore.split, []

    def looking(store, *arguments, **named):
        seen.extend(flag for flags in client.run(spilled_arrays).values() for flag in flags)
        return split(store, *arguments, **named)

    monkeypatch.setattr(ClusterStore, "split", looking)
    X, y = awkward_table(1, 12_000, 2)
    client.run(set_memory_limit, 1)
    try:
        same_model(TreeClassifier(), X, y, [0, 6000, 12_000], sample_weight=1.0 + y)
    finally:
        client.run(set_memory_limit, None)
    assert seen and all(seen)
    eventually(lambda: not any(client.run(shards_held).values()))
    eventually(
        lambda: (
            not any(
                client.run(lambda dask_worker: len(dask_worker.plugins["skewtree"].disks)).values()
            )
        )
    )


def test_arrays_are_spilled_only_when_they_must_be(tmp_path):
    values = np.arange(30_000.0).reshape(3, -1).T
    assert spilling.SpillStore(spilling.Disk(str(tmp_path), None)).kept(values, 0.5) is values
    spill = spilling.SpillStore(spilling.Disk(str(tmp_path), 1))
    kept = spill.kept(values, 0.5)
    kept[5] = values[5] = -1
    spill.release_pages()
    assert kept is not values and np.array_equal(kept, values)
    assert not list(tmp_path.iterdir())
    with pytest.raises(SkewtreeError, match="cannot spill to"):
        spilling.SpillStore(spilling.Disk(str(tmp_path / "gone"), 1)).kept(values, 0.5)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(max_depth=4, guard=False),
        TreeClassifier(max_depth=4, monotone={"a": -1, "b": 1}),
        TreeClassifier(max_depth=4, pruning="avoid", cost="equal"),
        TreeRegressor(max_depth=4, monotone={"a": -1}),
        TreeRegressor(max_depth=4, column_kinds={"step": "numeric"}),
    ],
    ids=["plain", "monotone", "avoid", "monotone regression", "constant leaves"],
)
def test_a_level_takes_few_round_trips_and_the_values_stay_put(estimator, trips, monkeypatch):
    monkeypatch.setattr(refine, "_TRIP_NUMBERS", 1 << 15)
    random, n = np.random.default_rng(0), 300_000
    X = pd.DataFrame(random.normal(size=(n, 2)), columns=["a", "b"])
    y = (2 * X.a + X.b + random.logistic(size=n) > 3).astype(int)
    if estimator.column_kinds:
        X["step"] = y = np.floor(X.a.clip(-1.5, 1.5)) / 3
    tree = same_model(estimator, X, y, [0, n // 3, n])
    searches = [size for name, size in trips() if name in ("add_histograms", "look_closer")]
    assert tree.get_n_leaves() > 1
    assert len(searches) <= 4 * 5
    assert sum(searches) < X.memory_usage().sum()


def test_without_a_client_it_uses_its_own_threads_and_in_memory_it_needs_no_dask():
    script = """
import sys, psutil, skewtree as st
from tests.tables import credit
X, y = credit()
here = st.TreeClassifier().fit(X, y)
st.evaluate(here, X, y), here.predict(X)
assert not {"dask", "distributed"} & set(sys.modules)

import dask.dataframe as dd
from skewtree.cluster.client import current_client
there = st.TreeClassifier().fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3))
assert there.describe() == here.describe()
with current_client():
    listening = [c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"]
assert set(listening) == {"127.0.0.1"}, listening
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
