"""Timing contenders in turn, so that a noisy machine treats them alike."""

import os
import platform
import time
from collections import defaultdict

from sklearn.datasets import make_classification


def workload(n_rows):
    """20 numeric columns, 3% positives, 1% of labels flipped."""
    return make_classification(
        n_rows, 20, n_informative=10, weights=[0.97], flip_y=0.01, random_state=0
    )


def race(contenders, rounds=7, patience=6.0, pause=0.02):
    """Each one's best time. One that has used up its `patience`, in seconds, sits out."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, run in contenders.items():
            if sum(times[name]) < patience:
                time.sleep(pause)  # the last contender's threads may still be spinning
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)
    return {name: min(taken) for name, taken in times.items()}


def repeated(run, count):
    def many():
        for _ in range(count):
            run()

    return many


def seconds(value):
    return (
        f"{value:.3g} s"
        if value >= 1
        else f"{value * 1e3:.3g} ms"
        if value >= 1e-3
        else f"{value * 1e6:.3g} µs"
    )


def report(title, times, ours="skewtree", against=None, per=1):
    """Print the times, and how many times faster we are than `against` or the fastest peer."""
    peers = {name: taken for name, taken in times.items() if not name.startswith("skewtree")}
    rival = against or min(peers, key=peers.get)
    print(f"{title}: {times[rival] / times[ours]:.2f}x {rival}")
    print(
        "    " + ", ".join(f"{name} {seconds(taken / per)}" for name, taken in times.items()),
        flush=True,
    )


def machine():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
