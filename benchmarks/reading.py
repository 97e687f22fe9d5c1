"""Reading a clean CSV against `pandas.read_csv`, and the memory of `predict` as rows grow.

python -m benchmarks.reading speed [MEGABYTES]
python -m benchmarks.reading memory [MILLIONS_OF_ROWS ...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import skewtree

ROWS = 100_000
#: Linux carries a parent's peak memory into its child's `ru_maxrss`, but not into this figure.
PREDICT = """
import pathlib, re, sys
from skewtree.cli import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def tables() -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(0)

    def several(name, count, draw):
        return {f"{name}_{i}": draw() for i in range(count)}

    def amounts():
        return np.where(random.random(ROWS) < 0.05, np.nan, random.gamma(2, 900, ROWS).round(2))

    def levels():
        return random.choice(["rent", "own", "with parents", "other"], ROWS)

    mixed = pd.DataFrame(
        several("amount", 6, amounts)
        | several("count", 4, lambda: random.poisson(30, ROWS))
        | several("level", 4, levels)
    )
    mixed["day"] = np.datetime64("2020-01-01") + random.integers(0, 1500, ROWS)
    risk = mixed.amount_0.fillna(0) / 9000 + (mixed.level_0 == "rent") / 5 + mixed.count_0 / 300
    mixed["class"] = np.where(random.random(ROWS) < risk, "bad", "good")
    return {
        "mixed": mixed,
        "floats": pd.DataFrame(several("x", 20, lambda: random.normal(size=ROWS))),
        "integers": pd.DataFrame(several("x", 20, lambda: random.integers(0, 1000, ROWS))),
        "text": pd.DataFrame(several("x", 20, levels)),
    }


def write(table: pd.DataFrame, path: Path, copies: int = 0, megabytes: float = 0) -> None:
    header, _, rows = table.to_csv(index=False).encode().partition(b"\n")
    with path.open("wb") as stream:
        stream.write(header + b"\n")
        for _ in range(copies or max(1, round(megabytes * 1e6 / len(rows)))):
            stream.write(rows)


def speed(path: Path, megabytes: float = 200) -> None:
    for name, table in tables().items():
        write(table, path, megabytes=megabytes)
        seconds = {pd.read_csv: [], skewtree.read_table: []}
        for _ in range(3):
            for read, times in seconds.items():
                start = time.perf_counter()
                read(path)
                times.append(time.perf_counter() - start)
        theirs, ours = map(statistics.median, seconds.values())
        print(
            f"{name:9}{path.stat().st_size / 1e6:5.0f} MB  pandas {theirs:.2f} s  "
            f"skewtree {ours:.2f} s  ratio {ours / theirs:.2f}"
        )


def memory(path: Path, *millions: float) -> None:
    table, model = tables()["mixed"], path.with_name("model.json")
    skewtree.TreeClassifier().fit(table.drop(columns="class"), table["class"]).save(model)
    skewtree.load(model).predict(table)  # so that no measured run compiles
    for size in millions or (1, 10):
        write(table, path, copies=round(size * 1e6 / ROWS))
        for suffix in ("csv", "parquet"):
            words = ["predict", model, path, "--out", path.with_name(f"scores.{suffix}")]
            start = time.perf_counter()
            peak = int(subprocess.check_output([sys.executable, "-c", PREDICT, *words]))
            seconds = time.perf_counter() - start
            print(
                f"{size:4g} million rows to {suffix:8} peak {peak / 1024:.0f} MB  {seconds:.1f} s"
            )


if __name__ == "__main__":
    job, *sizes = sys.argv[1:] or ["speed"]
    with tempfile.TemporaryDirectory() as folder:
        {"speed": speed, "memory": memory}[job](Path(folder) / "table.csv", *map(float, sizes))
