"""From a click in Chromium to the redrawn page: `python -m benchmarks.workbench [ROWS...]`."""

import statistics
import sys
import tempfile
import time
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


def other_jobs(screen, path):
    """What the page does besides editing a tree. Each job ends when its result is shown."""
    page = screen.page

    def shown(selector):
        page.locator(selector).first.wait_for()

    screen.step("Fit"), screen.tick("Scorecard")
    yield "fit a scorecard", screen.fit
    points = page.get_by_label("Points of").first
    yield "change a band's points", lambda: (screen.enter(points, 77), screen.settle())
    yield "results", lambda: (screen.step("Results"), shown("#confusion"))
    yield "gains", lambda: (screen.press("Gains"), shown("#gains table"))
    screen.press("Against the present policy")
    present = screen.labelled("Present policy")
    yield "against another model", lambda: (present.select_option(index=1), shown("#against table"))
    screen.press("Segments")
    yield "segments", lambda: (screen.choose("Divide the rows by", "x0"), shown("#segments table"))
    screen.step("Use")
    monitored = "Choose a file to monitor"
    yield "upload and monitor", lambda: (screen.give(monitored, path), shown("#monitoring table"))
    screen.tick("Add each row’s three main reasons")
    scores = screen.button("Download the scores")
    yield "score, with reasons", lambda: (screen.press("Score this table"), scores.wait_for())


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
        others = {}
        for name, job in other_jobs(screen, path):
            start = time.perf_counter()
            job()
            others[name] = time.perf_counter() - start
    print(f"{n_rows:,} rows, automatic tree: median and worst of 3")
    for name, taken in times.items():
        print(f"    {name}: {seconds(statistics.median(taken))}, {seconds(max(taken))}", flush=True)
    print("Once each, with the browser driver's waits")
    for name, taken in others.items():
        print(f"    {name}: {seconds(taken)}", flush=True)


if __name__ == "__main__":
    machine()
    with browser() as chromium, tempfile.TemporaryDirectory() as folder:
        for n_rows in map(int, sys.argv[1:] or (50_000, 1_000_000)):
            measure(n_rows, chromium, Path(folder))
