"""How long reasons and a report take: `python -m benchmarks.views`."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import skewtree as st
from benchmarks.timing import machine, race, seconds, workload


def table(n_rows):
    """The usual workload, with five columns cut into levels and 2% of all cells missing."""
    X, y = workload(n_rows)
    X = pd.DataFrame(X).add_prefix("x")
    for name in X.columns[:5]:
        X[name] = "level " + pd.qcut(X[name], 12, labels=False).astype(str)
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.02), pd.Series(y, name="y")


def reasons():
    X, y = table(100_000)
    for leaves in (16, 256):
        tree = st.TreeClassifier(max_leaves=leaves, guard=False).fit(X, y)
        (taken,) = race({"explain": lambda tree=tree: tree.explain(X)}, rounds=3).values()
        print(f"Reasons for 100,000 rows, {tree.get_n_leaves()} leaves: {seconds(taken)}")


def report(estimator):
    X, y = table(50_000)
    with tempfile.TemporaryDirectory() as folder:
        model, data, page = (Path(folder, name) for name in ("m.json", "data.csv", "page.html"))
        estimator.fit(X, y).save(model)
        X.join(y).to_csv(data, index=False)
        start = time.perf_counter()
        command = [sys.executable, "-m", "skewtree", "report", model, data, "--out", page]
        subprocess.run(command, check=True)
        taken, text = time.perf_counter() - start, page.read_text(encoding="utf-8")
    refits = re.search(r"on (\d+) bootstrap", text)
    print(
        f"The report command on 50,000 rows, {estimator!r:.50}: {seconds(taken)}, with "
        f"{re.search(r'From (.*)[.]', text)[1]} and {refits[1] if refits else 0} bootstrap refits"
    )


if __name__ == "__main__":
    machine()
    reasons()
    report(st.AutoTreeClassifier(progress=False))
    report(st.TreeClassifier())
    report(st.TreeClassifier(pruning="cost_complexity"))
