"""`python -m benchmarks.matrix [--features REGEX] [--workloads REGEX] [--out FILE.csv]`."""

import argparse
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.matrix.fits import FITS, ours
from benchmarks.matrix.rivals import EXACT, fitters
from benchmarks.matrix.uses import commands, uses
from benchmarks.matrix.workloads import MADE, REAL, Workload
from benchmarks.timing import machine, race, seconds

ENTROPY = "our entropy tree"
USES = ("predict", "explain", "evaluate", "tune", "load", "export")


def timed(contenders):
    """The best of several runs. A first run may load code, so only a long one stands alone."""
    first = race(contenders, rounds=1, pause=0.003)
    quick = {name: run for name, run in contenders.items() if first[name] < 1}
    return first | race(quick, rounds=9, patience=0.05, pause=0.003)


def cell(feature, taken, peers, goal):
    """`goal` is the least that the peer's time may be, as a multiple of ours."""
    peer = min(peers, key=peers.get, default="")
    ratio = peers[peer] / taken if peer else np.nan
    return {
        "feature": feature,
        "ours": taken,
        "peer": peer,
        "ratio": ratio,
        "met": not ratio < goal,
    }


def fit_cells(load, wanted):
    peers, entropy = {}, None
    for name, fit in FITS.items():
        if not wanted.search(name) or (fit.needs and not getattr(load, fit.needs)):
            continue
        taken = timed({"skewtree": ours(fit, load)})["skewtree"]
        if fit.peers is None:
            entropy = entropy or timed({"skewtree": ours(FITS["entropy"], load)})["skewtree"]
            yield cell(name, taken, {ENTROPY: entropy}, 1 / 5) | {"reason": fit.reason}
            continue
        if (key := str(fit.peers)) not in peers:
            peers[key] = timed(fitters(load, **fit.peers))
        exact = {peer: time for peer, time in peers[key].items() if peer in EXACT}
        fastest = cell(name, taken, peers[key], 0)
        yield cell(name, taken, exact, 2) | {
            "any peer": fastest["peer"],
            "any ratio": fastest["ratio"],
        }


def use_cells(load, wanted, with_commands):
    with tempfile.TemporaryDirectory() as folder:
        groups = [uses(load, Path(folder))] if any(map(wanted.search, USES)) else []
        groups += (
            [commands(load, Path(folder))] if with_commands and wanted.search("command") else []
        )
        for name, contenders in (each for group in groups for each in group):
            if wanted.search(name):
                times = race(contenders, 1) if "command" in name else timed(contenders)
                yield cell(name, times.pop("skewtree"), times, name.startswith("predict"))


def described(line):
    words = seconds(line["ours"])
    if line["peer"] == ENTROPY:
        words += f", {1 / line['ratio']:.1f} entropy trees"
    elif line["peer"]:
        words += f", {line['ratio']:.1f}x {line['peer']}"
    if line.get("any peer", line["peer"]) != line["peer"]:
        words += f", {line['any ratio']:.1f}x {line['any peer']}"
    return words + f"  <- {line.get('reason') or 'short'}" * (not line["met"])


def summary(table):
    """Ratios to a peer are speed-ups. In brackets are multiples of our entropy tree's time."""
    table = table.assign(workload=table["workload"].where(table["workload"].isin(MADE), "real"))

    def shown(cells):
        ratio = np.exp(np.log(cells["ratio"]).mean())
        if np.isnan(ratio):
            return seconds(np.exp(np.log(cells["ours"]).mean()))
        return f"({1 / ratio:.1f})" if cells["peer"].iloc[0] == ENTROPY else f"{ratio:.1f}x"

    grid = table.groupby(["feature", "workload"], sort=False).apply(shown).unstack(sort=False)
    print(f"\n{summary.__doc__}\n{grid.fillna('').to_string()}")


def compile_every_fit():
    """Or a fit that had to compile would pass for a long one, and stand alone."""
    text = MADE["mostly text"]()
    load = Workload(text.X[:1000].mask(np.eye(1000, 20, dtype=bool)), text.y[:1000])
    for fit in FITS.values():
        ours(fit, load)()


def main():
    parser = argparse.ArgumentParser()
    for name in ("features", "workloads"):
        parser.add_argument(f"--{name}", type=re.compile, default="")
    parser.add_argument("--out", type=Path)
    given, lines = parser.parse_args(), []
    warnings.simplefilter("ignore")
    machine()
    compile_every_fit()
    for name, make in (MADE | REAL).items():
        if not given.workloads.search(name if name in MADE else f"real {name}"):
            continue
        load = make()
        for cells in (
            fit_cells(load, given.features),
            use_cells(load, given.features, name in MADE),
        ):
            for line in cells:
                print(f"{name}; {line['feature']}: {described(line)}", flush=True)
                lines.append({"workload": name} | line)
    table = pd.DataFrame(lines)
    if given.out:
        table.to_csv(given.out, index=False)
    summary(table)
    short = table[~table["met"]]
    explained = short.get("reason", pd.Series()).fillna("").astype(bool).sum()
    print(f"\n{len(short)} of {len(table)} cells miss their goal, {explained} with a reason.")
    if "any ratio" in table:
        mean = np.exp(np.log(table["any ratio"]).mean())
        print(f"Fits against the fastest peer, binned ones included: {mean:.2f}x, geometric mean.")


main()
