"""What each option adds to its plain job: `python -m benchmarks.features [ROWS ...]`.

A line is in seconds, and then as a multiple of the first line of its group.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import skewtree as st
from benchmarks.defaults import best, command, made_table
from benchmarks.timing import machine

ACTIONS = {
    "cost": {1: {"pass": 30, "refer": 2, "stop": 0}, 0: {"pass": 0, "refer": 0.3, "stop": 1}},
    "actions": ["pass", "refer", "stop"],
}


def roles_for(n_rows):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows) * 1000 // n_rows, "D")
    return pd.DataFrame(
        {
            "groups": random.integers(n_rows // 5, size=n_rows),
            "times": days,
            "counts": random.integers(1, 9, n_rows),
            "sample_weight": random.lognormal(size=n_rows).round(3),
        }
    )


def in_python(X, y, roles):
    """Groups of jobs by name. The first of a group is the plain one."""
    for kind in (st.AutoTreeClassifier, st.ScorecardClassifier, st.TreeClassifier):
        options = {
            "actions": ACTIONS,
            "a capacity": ACTIONS | {"capacity": {"refer": 0.05}},
            "a budget": {"decision": "budget:1,0.02"},
            "a recall floor": {"decision": "recall:1,0.8"},
            "monotone": {"monotone": {"x5": 1, "x6": -1}, "risk": 1},
            "test costs": {"test_costs": dict.fromkeys(X.columns, 0.001), "cost": {1: {0: 30}}},
        }
        jobs = {f"{kind.__name__}.fit": lambda kind=kind: kind().fit(X, y)}
        jobs |= {n: lambda k=kind, o=own: k(**o).fit(X, y) for n, own in options.items()}
        yield jobs | {n: lambda k=kind, n=n: k().fit(X, y, **{n: roles[n]}) for n in roles}
    present = (X["x5"] > 1).astype(int)
    for kind in (st.AutoTreeClassifier, st.ScorecardClassifier):
        fitted = kind().fit(X, y)
        model, name = fitted.model_, kind.__name__
        yield {
            f"{name}.predict": lambda m=model: m.predict(X),
            "predict_frame": lambda m=model: m.predict_frame(X),
            "explain": lambda m=model: m.explain(X, top=3),
            "queue": lambda m=model: m.queue(X, 100),
            "monitor": lambda m=model: st.monitor(m, X, y, by=roles["times"]),
        }
        yield {
            f"evaluate, {name}": lambda m=model: st.evaluate(m, X, y),
            "gains": lambda m=model: st.evaluate(m, X, y).gains(),
            "against": lambda m=model: st.evaluate(m, X, y, against=present).swaps,
            "by": lambda m=model: st.evaluate(m, X, y, by="x0").segments,
            "groups": lambda m=model: st.evaluate(m, X, y, groups=roles["groups"]),
            "report on test rows": lambda m=model: m.report(test=(X, y), against=present, by="x0"),
        }
        yield {
            f"{name}.to_sql": lambda m=model: m.to_sql("rows"),
            "with reasons": lambda m=model: m.to_sql("rows", reasons=3),
            "to_excel": model.to_excel,
            "to_pmml": model.to_pmml,
        }


def on_the_command_line(X, y, roles, folder):
    data, model, out = (folder / name for name in ("rows.csv", "model.json", "out.csv"))
    X.assign(**{"class": y}).join(roles).to_csv(data, index=False)

    def run(*words):
        return command("-m", "skewtree", *words)

    def fit(*words, role=None):
        dropped = [word for name in roles if name != role for word in ("--drop", name)]
        return run("fit", data, "--target", "class", *dropped, *words)

    yield {
        "skewtree fit": fit("--out", model),
        "--method scorecard": fit("--method", "scorecard"),
        "--decision budget": fit("--decision", "budget:1,0.02"),
        "--group": fit("--group", "groups", role="groups"),
        "--time": fit("--time", "times", role="times"),
        "--count": fit("--count", "counts", role="counts"),
    }
    yield {
        "skewtree predict": run("predict", model, data, "--out", out),
        "--top": run("predict", model, data, "--top", 100, "--out", out),
        "explain": run("explain", model, data, "--top", 3, "--out", out),
        "monitor": run("monitor", model, data, "--by", "times", "--psi-limit", 9),
        "evaluate --by --gains": run("evaluate", model, data, "--by", "x0", "--gains"),
        "export --check": run("export", model, "--check", data, "--out", folder / "model.sql"),
    }


def show(groups, turns):
    for jobs in groups:
        times = {name: best(job, turns) for name, job in jobs.items()}
        plain = next(iter(times.values()))
        for place, (name, taken) in enumerate(times.items()):
            print(f"{'    ' * bool(place) + name:36}{taken:8.3f}{taken / plain:7.1f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    machine()
    for n_rows in map(int, sys.argv[1:] or (1000, 100_000, 1_000_000)):
        print(f"\n{n_rows:,} rows")
        table = *made_table(n_rows), roles_for(n_rows)
        show(in_python(*table), 2 if n_rows < 1_000_000 else 1)
        with tempfile.TemporaryDirectory() as folder:
            show(on_the_command_line(*table, Path(folder)), 1)
