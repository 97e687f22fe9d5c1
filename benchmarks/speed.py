"""The headline figures: one tree beside its peers, how it scales, and how long commands take."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks.matrix.fits import FITS, estimator
from benchmarks.matrix.fits import ours as matrix_fit
from benchmarks.matrix.rivals import fitters
from benchmarks.matrix.workloads import Workload
from benchmarks.timing import machine, race, repeated, report, seconds, workload

EXAMPLE = Path(__file__).parents[1] / "examples" / "german_credit.csv"


def ours(load, **parameters):
    return lambda: estimator(load, **parameters).fit(load.X, load.y)


def fits(loads):
    for n_rows, load in loads.items():
        times = race({"skewtree": ours(load)} | fitters(load), 40 if n_rows == 1000 else 5, 3)
        report(f"fit, {n_rows:,} rows", times)


def predictions(small, large):
    """Trees from the smaller table, as scikit-learn would need half a minute for the larger."""
    peers = {name: fit() for name, fit in fitters(small).items() if name != "YDF"}
    predictors = {
        name: model.predict for name, model in ({"skewtree": ours(small)()} | peers).items()
    }
    predictors["XGBoost"] = peers["XGBoost"].inplace_predict
    bulk = {name: partial(predict, large.X) for name, predict in predictors.items()}
    report("predict, 1,000,000 rows", race(bulk))
    single = {name: repeated(partial(p, large.X[:1]), 1000) for name, p in predictors.items()}
    report("predict, one row", race(single, 3), per=1000)


def peak_memory(run):
    """Kernels allocate nothing, so NumPy's traced allocations are all there is."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling(small, large):
    times = race({"small": ours(small), "large": ours(large), "alone": ours(large, n_jobs=1)})
    print(f"two threads against one, 1,000,000 rows: {times['alone'] / times['large']:.2f}x")
    few, many = peak_memory(ours(small)), peak_memory(ours(large))
    print(
        f"ten times the rows: {times['large'] / times['small']:.1f}x the time and "
        f"{many / few:.1f}x the memory, which is {many / large.X.nbytes:.0%} of the input"
    )


def noisy_regression(small, large):
    """The target is the class, which is 1 in 3% of rows, plus normal noise of deviation 0.3."""
    fit = FITS["regression"]
    times = race({"small": matrix_fit(fit, small), "large": matrix_fit(fit, large)})
    print(
        f"regression on a noisy target: {seconds(times['large'])} for 1,000,000 rows, which is "
        f"{times['large'] / times['small']:.1f}x the time of 100,000"
    )


def commands():
    """Each method starts with no compiled code, as after installing."""
    for method in ("auto", "tree"):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.json"
            fit = ["fit", EXAMPLE, "--target", "class", "--cost", "bad", "good", "5"]
            fit += ["--method", method, "--out", model]
            runs = {f"fit --method {method}, with compilation": fit, "the same, afterwards": fit}
            if method == "tree":
                runs |= {"--help": ["--help"], "show": ["show", model]}
                runs |= {"export": ["export", model], "predict": ["predict", model, EXAMPLE]}
            for title, words in runs.items():
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "skewtree", *words],
                    env=os.environ | {"NUMBA_CACHE_DIR": folder},
                    check=True,
                    capture_output=True,
                )
                print(f"command {title}: {seconds(time.perf_counter() - start)}", flush=True)


def in_memory():
    loads = {n_rows: Workload(*workload(n_rows)) for n_rows in (1000, 100_000, 1_000_000)}
    fits(loads)
    predictions(loads[100_000], loads[1_000_000])
    scaling(loads[100_000], loads[1_000_000])
    noisy_regression(loads[100_000], loads[1_000_000])


if __name__ == "__main__":
    machine()
    in_memory()
    commands()
