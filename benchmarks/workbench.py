"""From a click in Chromium to the redrawn tree: `python -m benchmarks.workbench [ROWS...]`."""

import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.timing import machine, seconds, workload
from tests.workbench.browsing import Screen, browser, server

#: Resolves with the milliseconds from the next click or key to the frame after the tree changes.
STOPWATCH = """() => {
    let start;
    const begin = (event) => (start ??= event.timeStamp);
    for (const type of ["click", "keydown", "change"]) {
        addEventListener(type, begin, { capture: true, once: true });
    }
    window.timed = new Promise((resolve) => {
        const watch = new MutationObserver(() => {
            watch.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        });
        const attributeFilter = ["aria-label", "aria-selected", "class"];
        const changes = { attributeFilter, childList: true };
        watch.observe(document.getElementById("world"), { subtree: true, ...changes });
    });
}"""


def table(n_rows):
    """The usual workload, with four of its columns as text and one with missing values."""
    X, y = workload(n_rows)
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[:4]:
        frame[name] = pd.qcut(frame[name], 12, labels=list("qwertyuiopas")).astype(str)
    frame.loc[np.arange(n_rows) % 20 == 0, "x4"] = np.nan
    return frame.assign(y=y)


def clicks(screen):
    """Edits at the root, which has every row. Each waits for the page to be idle, as people do."""
    page = screen.page
    screen.node(0).click()
    screen.press("By hand")
    yield (
        "choose a column, regrowing the tree",
        lambda: screen.labelled("Column").select_option(label="x4"),
    )
    yield "move a threshold, regrowing the tree", lambda: page.locator("#chart").press("ArrowRight")
    screen.press("Apply")
    yield (
        "move a threshold, keeping the splits below",
        lambda: page.locator("#chart").press("ArrowLeft"),
    )
    screen.press("Discard")
    screen.press("Candidates")
    yield "preview a candidate", page.locator(".candidate").nth(2).click
    yield "apply it", screen.button("Apply").click
    yield "regrow", screen.button("Regrow").click
    yield "undo", screen.button("Undo").click
    yield "select a node", screen.node(1).click
    yield "make a leaf", screen.button("Make a leaf").click
    other = "1" if screen.node(1).get_attribute("aria-label").endswith("0") else "0"
    yield (
        "set a decision",
        lambda: screen.labelled("Decision").select_option(label=f"Always {other}"),
    )
    yield "lock", screen.button("Lock").click
    screen.settle()
    while screen.button("Undo").is_enabled():
        screen.press("Undo")


def measure(n_rows, chromium, folder):
    table(n_rows).to_parquet(path := folder / f"{n_rows}.parquet")
    with server(folder / "kept", path) as address:
        screen, times = Screen(chromium), defaultdict(list)
        page = screen.page
        page.goto(address)
        screen.choose("Column to predict", "y")
        screen.step("Fit")
        screen.choose("Goal", "ranking")  # all 16 leaves, which is the most to redraw
        screen.fit()
        for _ in range(3):
            for name, click in clicks(screen):
                expect(page.locator(".working").or_(page.get_by_text("Growing its"))).to_have_count(
                    0
                )
                page.evaluate(STOPWATCH)
                click()
                times[name].append(page.evaluate("window.timed") / 1000)
    print(f"{n_rows:,} rows, automatic tree: median and worst of 3")
    for name, taken in times.items():
        print(f"    {name}: {seconds(statistics.median(taken))}, {seconds(max(taken))}", flush=True)


if __name__ == "__main__":
    machine()
    with browser() as chromium, tempfile.TemporaryDirectory() as folder:
        for n_rows in map(int, sys.argv[1:] or (50_000, 1_000_000)):
            measure(n_rows, chromium, Path(folder))
