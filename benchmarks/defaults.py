"""What users run, with default settings, beside LightGBM: `python -m benchmarks.defaults`."""

import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification

import skewtree as st
from benchmarks.protocol import data_files, read_set
from benchmarks.timing import machine, race, seconds

EXAMPLE = Path(__file__).parents[1] / "examples" / "german_credit.csv"
#: What an analyst would write in place of `skewtree fit`.
SCRIPT = """
import sys, lightgbm, pandas
table = pandas.read_csv(sys.argv[1])
table = table.astype({name: "category" for name in table.select_dtypes(exclude="number")})
rows = lightgbm.Dataset(table.drop(columns="class"), table["class"], free_raw_data=False)
settings = {"objective": "binary", "metric": "auc", "verbose": -1}
lightgbm.cv(settings, rows, 150, nfold=5)
lightgbm.train(settings, rows, 150).save_model(sys.argv[2])
"""


def best(job, turns=3):
    times = []
    for _ in range(turns):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def made_table(n_rows):
    """20 numeric columns and four of text, with 3% positives."""
    X, y = make_classification(n_rows, 24, n_informative=12, weights=[0.97], random_state=0)
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    for name in table.columns[:4]:
        table[name] = pd.qcut(table[name], 8, labels=list("hcfadgbe")).astype(str)
    return table, y


def fits():
    """Our speed as a multiple of LightGBM's: of 150 trees, or for the greedy tree of one."""
    tables = {name: read_set(path) for name, path in data_files("imbalanced").items()}
    tables = {name: (X, y) for name, (X, y) in tables.items() if y.max() == 1}
    lines = {}
    for make in (st.AutoTreeClassifier, st.ScorecardClassifier, st.TreeClassifier):
        make().fit(*made_table(1000))  # which may have to compile
    for name, (X, y) in (tables | {"made": made_table(100_000)}).items():

        def theirs(X=X, y=y, **settings):
            coded = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
            LGBMClassifier(verbose=-1, **settings).fit(coded, y)

        def ours(make, X=X, y=y):
            return lambda: make().fit(X, y)

        taught = {"auto": ours(st.AutoTreeClassifier), "scorecard": ours(st.ScorecardClassifier)}
        many = race(taught | {"theirs": partial(theirs, n_estimators=150)}, 5)
        one = partial(theirs, n_estimators=1, num_leaves=16)
        one = race({"tree": ours(st.TreeClassifier), "theirs": one}, 25)
        lines[name] = {"rows": len(y), "seconds": many["auto"]}
        lines[name] |= {method: many["theirs"] / many[method] for method in taught}
        lines[name]["tree"] = one["theirs"] / one["tree"]
    table = pd.DataFrame(lines).T
    table.loc["real tables, geometric mean"] = np.exp(np.log(table.drop("made")).mean())
    print(table.round(2).to_string(), flush=True)


def command(*words):
    return lambda: subprocess.run(
        [sys.executable, *map(str, words)], check=True, capture_output=True
    )


def commands():
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder) / name for name in ("rows.csv", "m.json", "out.parquet"))
        ours = ("-m", "skewtree")
        example = command(*ours, "fit", EXAMPLE, "--target", "class", "--out", model)
        print(f"fit on the example: {seconds(best(example))}")
        report = command(*ours, "report", model, EXAMPLE, "--out", Path(folder) / "report.html")
        print(f"report on the example: {seconds(best(report, 2))}", flush=True)
        for n_rows, turns in ((100_000, 2), (1_000_000, 1)):
            X, y = made_table(n_rows)
            X.assign(**{"class": y}).to_csv(data, index=False)
            own = best(command(*ours, "fit", data, "--target", "class", "--out", model), turns)
            theirs = best(command("-c", SCRIPT, data, Path(folder) / "m.txt"), turns)
            print(
                f"fit on {n_rows:,} rows: {seconds(own)}; the script {seconds(theirs)}", flush=True
            )
        for name in ("predict", "explain"):
            job = command(*ours, name, model, data, "--out", out.with_suffix(".csv"))
            print(f"{name} on 1,000,000 rows, to CSV: {seconds(best(job, 2))}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine()
    for part in (fits, commands):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
