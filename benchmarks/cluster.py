"""Fitting from Parquet on a Dask cluster of two worker processes.

    python -m benchmarks.cluster FOLDER [write] [scaling] [xgboost] [traffic]

`write` puts 50,000,000 rows, 8 GB, in FOLDER. With no part named, all four run.
"""

import logging
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, wait
from sklearn.base import clone

from benchmarks.timing import machine, race, report, seconds
from skewtree import TreeClassifier
from skewtree.model.file import model_json

FILE_ROWS, COLUMNS, MOST_ROWS, WORKERS, DEPTH = 250_000, 20, 50_000_000, 2, 8
TREES = {
    "depth 8": TreeClassifier(cost="equal", guard=False, max_leaves=None, max_depth=DEPTH),
    "defaults": TreeClassifier(),
}


def write_file(folder, number):
    """The recipe of `timing.workload`, whose classes here keep their shape from file to file."""
    shape, random = np.random.default_rng(0), np.random.default_rng([1, number])
    corners, mixing = shape.choice([-1.0, 1.0], (4, 10)), shape.uniform(-1, 1, (4, 10, 10))
    clusters = random.choice(4, FILE_ROWS, p=[0.485, 0.015, 0.485, 0.015])
    X = random.standard_normal((FILE_ROWS, COLUMNS))
    for cluster in range(4):
        own = clusters == cluster
        X[own, :10] = X[own, :10] @ mixing[cluster] + corners[cluster]
    X[:, 10:12] = X[:, :10] @ shape.uniform(-1, 1, (10, 2))
    y = np.where(random.random(FILE_ROWS) < 0.01, random.integers(0, 2, FILE_ROWS), clusters % 2)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    table.to_parquet(folder / f"part.{number}.parquet", use_dictionary=False)


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(MOST_ROWS // FILE_ROWS):
        write_file(folder, number)


def table(folder, n_rows, persist=False):
    frame = dd.read_parquet([folder / f"part.{n}.parquet" for n in range(n_rows // FILE_ROWS)])
    frame = frame.persist() if persist else frame
    return frame.drop(columns="y"), frame["y"]


@contextmanager
def cluster(folder, memory_limit=0):
    """Warmed up on a small table, so that imports and compiling are not timed."""
    with (
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as local,
        Client(local) as client,
    ):
        for tree in TREES.values():
            tree.fit(*table(folder, WORKERS * FILE_ROWS))
        yield client


@contextmanager
def peak_memory(pids):
    """The highest resident size of each process, sampled every 10 ms."""
    peaks, done = np.zeros(len(pids)), threading.Event()

    def watch(processes):
        while not done.wait(0.01):
            np.maximum(peaks, [process.memory_info().rss for process in processes], out=peaks)

    watcher = threading.Thread(target=watch, args=(list(map(psutil.Process, pids)),))
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def forget_files(folder):
    """Drop them from the system's cache, where a table larger than memory could not be."""
    for path in folder.glob("*.parquet"):
        with path.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    time.sleep(3)


def capped_fits(folder, n_rows):
    """The workers together may use a quarter of the largest table's size as float64."""
    times = {}
    with cluster(folder, MOST_ROWS * COLUMNS * 8 // 4 // WORKERS) as client:
        pids = [os.getpid(), *client.run(os.getpid).values()]
        for (name, tree), files in product(TREES.items(), ("files on disk", "at once again")):
            if files == "files on disk":
                forget_files(folder)
            with peak_memory(pids) as peaks:
                start = time.perf_counter()
                tree.fit(*table(folder, n_rows))
                taken = times[f"{name}, {files}"] = time.perf_counter() - start
            assert tree.model_.tree.counts[0].sum() == n_rows
            assert set(client.run(os.getpid).values()) == set(pids[1:]), "a worker was restarted"
            print(
                f"{n_rows:,} rows, {name}, {files}: {seconds(taken)}. Peak MB: "
                f"client {peaks[0] / 1e6:.0f}, workers {(peaks[1:] / 1e6).round().tolist()}",
                flush=True,
            )
    return times


def scaling(folder):
    """Each size gets a new client process and cluster, once the kernels have been compiled."""
    with cluster(folder):
        times = []
    for n_rows in (MOST_ROWS // 10, MOST_ROWS):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times.append(pool.submit(capped_fits, folder, n_rows).result())
    for name, small in times[0].items():
        print(f"Time per row, {name}: {times[1][name] / small / 10:.2f}x")


def xgboost(folder, n_rows=10_000_000):
    from xgboost import collective
    from xgboost import dask as dxgb

    parameters = {"tree_method": "hist", "max_depth": DEPTH, "objective": "binary:logistic"}
    loopback = collective.Config(tracker_host_ip="127.0.0.1")

    def contenders(read):
        def boosted(matrix):
            """It persists X and y apart, which without this reads the files twice, and fails."""
            return lambda: dxgb.train(
                client,
                parameters,
                matrix(client, *read(persist=True)),
                num_boost_round=1,
                coll_cfg=loopback,
            )

        return {
            "skewtree": lambda: TREES["depth 8"].fit(*read()),
            "skewtree, defaults": lambda: TREES["defaults"].fit(*read()),
            "XGBoost, DaskQuantileDMatrix": boosted(dxgb.DaskQuantileDMatrix),
            "XGBoost, DaskDMatrix": boosted(dxgb.DaskDMatrix),
        }

    with cluster(folder) as client:
        race(contenders(partial(table, folder, 8 * FILE_ROWS)), 1)
        from_files = contenders(partial(table, folder, n_rows))
        report(f"{n_rows:,} rows from Parquet", race(from_files, 3, patience=15))
        wait(held := [each.persist() for each in table(folder, n_rows, persist=True)])
        report(f"{n_rows:,} rows in memory", race(contenders(lambda **_: held), 3, patience=15))
        X, y = (each.compute() for each in held)
    for name, tree in TREES.items():
        same = model_json(clone(tree).fit(X, y).model_) == model_json(tree.model_)
        print(f"The same model file as in one process, {name}: {same}")


def traffic(folder, n_rows=10_000_000):
    """The round trips of each level. A level ends with the one that brings its children's sums."""
    records, log = [], logging.getLogger("skewtree.cluster")
    handler = logging.Handler()
    handler.emit = records.append
    with cluster(folder) as client:
        quickest = race({"": lambda: client.run(time.time)}, 20)[""]
        print(f"An empty round trip: {seconds(quickest)}")
        log.addHandler(handler)
        log.setLevel(logging.DEBUG)
        for name, tree in TREES.items():
            records.clear()
            start = time.time()
            tree.fit(*table(folder, n_rows))
            trips = pd.DataFrame([r.args for r in records], columns=["trip", "kB out", "kB back"])
            trips["seconds"] = np.diff([start, *(record.created for record in records)])
            level = (trips["trip"] == "_sums_from").cumsum().shift(fill_value=0) - 1
            trips[["kB out", "kB back"]] /= 1e3
            levels = trips.assign(trip=1).groupby(level.rename("level")).sum()
            levels.loc["all"] = levels.sum()
            print(f"{n_rows:,} rows, {name}. Level -1 is reading and binning.")
            print(levels.round(2).to_string(), flush=True)
    log.setLevel(logging.NOTSET)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (write, scaling, xgboost, traffic)}
    machine()
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]).resolve())
