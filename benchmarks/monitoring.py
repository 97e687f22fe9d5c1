"""Monitoring: how often it raises an alarm with and without a change, and how long it takes."""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import skewtree as st
from benchmarks.protocol import SHARED

DATA = SHARED / "data"
TABLES = ("structured/flights.csv.gz", "imbalanced/adult.csv.gz", "imbalanced/german_credit.csv")
METHODS = {
    "automatic": st.AutoTreeClassifier,
    "scorecard": st.ScorecardClassifier,
    "unpruned": lambda: st.TreeClassifier(guard=False, max_leaves=None, min_samples_leaf=1),
}
#: Periods, and the rows in each.
RUNS = ((1, 20), (12, 100), (12, 1000), (2, 30_000))
FITS, DRAWS = 3, 10


def drawn(table, n_rows, random, chances=None):
    rows = table.iloc[random.choice(len(table), n_rows, p=chances)].reset_index(drop=True)
    return rows, rows.pop("class")


def alarms():
    """Each table is a population, from which the training rows and the periods are drawn.

    In a changed one, the rows that the model thinks riskiest are three times as common.
    """
    random, found = np.random.default_rng(0), []
    for name in TABLES:
        table = st.read_table(DATA / name).drop(columns="date", errors="ignore")
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        for method, made in METHODS.items():
            for n_training in [300, 5000] * FITS:
                model = made().fit(*drawn(table, n_training, random)).model_
                risks = model.predict_proba(table)[:, model.classes.tolist().index(model.risk)]
                chances = 1 + 2.0 * (risks > risks.mean())
                for n_periods, size in RUNS * DRAWS:
                    by = np.arange(n_periods * size) // size
                    own = {"method": method, "training rows": n_training, "rows a period": size}
                    for change, p in (("unchanged", None), ("changed", chances / chances.sum())):
                        if p is None or np.ptp(p):
                            own[change] = st.monitor(
                                model, *drawn(table, len(by), random, p), by
                            ).alarm
                    found.append(own)
    runs = pd.DataFrame(found).astype({"unchanged": float, "changed": float})
    print(f"{len(runs):,} runs, with {runs['unchanged'].mean():.2%} false alarms")
    print(runs.groupby(["training rows", "rows a period"])[["unchanged", "changed"]].mean())
    print(runs.groupby("method")["unchanged"].mean())


def seconds(*words):
    def once():
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "skewtree", *map(str, words)], capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def flights():
    table = st.read_table(DATA / TABLES[0])
    early = table[table["date"] < "2013-04"].drop(columns="date")
    tree = st.AutoTreeClassifier(cost={"late": {"ok": 8}}).fit(early, early.pop("class"))
    print(st.monitor(tree, table, table["class"], "date"))
    with tempfile.TemporaryDirectory() as name:
        tree.save(model := Path(name, "model.json"))
        for rows in (Path(name, "rows.csv"), Path(name, "rows.parquet")):
            st.write_table([table] * 50, rows)
            predict = seconds("predict", model, rows, "--out", Path(name, "out.parquet"))
            monitor = seconds("monitor", model, rows, "--by", "date")
            print(f"3,000,000 {rows.name}: predict {predict:.1f} s, monitor {monitor:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", st.DataNotice)
    flights()
    alarms()
