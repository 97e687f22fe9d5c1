"""Pages in a browser: no text is below 11 px, and nothing is cut off, on any screen or on paper."""

import re
import shutil

import numpy as np
import pytest

import skewtree as st
from skewtree.report import html
from tests.export.test_pmml import PRICES
from tests.required import lacking
from tests.tables import credit, plain

#: The width inside the margins of A4, which is narrower than Letter, and the height of Letter's.
PAPER, PAGE_HEIGHT, LANDSCAPE = 688, 950, 1003
MEASURE = """() => {
  const sizes = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const holder = walker.currentNode.parentElement;
    if (!walker.currentNode.data.trim() || !holder.getClientRects().length) continue;
    const scale = holder.getScreenCTM ? holder.getScreenCTM().a : 1;
    sizes.push(parseFloat(getComputedStyle(holder).fontSize) * scale);
  }
  const shown = selector =>
    [...document.querySelectorAll(selector)].filter(e => e.getClientRects().length);
  const right = selector =>
    Math.max(0, ...shown(selector).map(e => e.getBoundingClientRect().right));
  return {
    smallest: Math.min(...sizes),
    plots: Math.min(...shown("img").map(e => e.width / e.getAttribute("width"))),
    rules: Math.min(999, ...shown(".rules:not(.totals) td.if").map(e => e.clientWidth)),
    width: document.documentElement.scrollWidth,
    height: document.documentElement.scrollHeight,
    first: document.querySelector("header").offsetHeight,
    portrait: right("section:not(.landscape) :is(table, svg, img), header table"),
    landscape: right(".landscape svg"),
  };
}"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium")) is None:
        lacking("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        yield launched
        launched.close()


def made(kind):
    X, y = credit()
    costs = {"cost": {"bad": {"good": 5000}, "good": {"bad": 1000}}}
    estimator = {
        "large tree": plain(max_leaves=30, **costs),
        "small tree": plain(max_leaves=3),
        "rule set": st.baselines.TreeRules(**costs),
        "scorecard": st.ScorecardClassifier(
            cost=PRICES, actions=[*PRICES["bad"]], capacity={"refer": 0.2}
        ),
    }.get(kind, st.TreeClassifier(**costs))
    estimator.fit(X[:700], y[:700])
    if kind == "monitoring":
        return st.monitor(
            estimator, X, y, [f"2024-{n % 12 + 1:02}-01" for n in range(1000)]
        ).to_html()
    against = np.resize(estimator.model_.decisions, 300)
    by = ["personal_status", "purpose"]
    return estimator.report(
        (X[:700], y[:700]), (X[700:], y[700:]), refits=1, against=against, by=by
    )


@pytest.mark.parametrize(
    "kind", ["large tree", "small tree", "rule set", "scorecard", "monitoring"]
)
def test_a_page_is_readable_everywhere(kind, browser):
    page = browser.new_page()
    page.set_content(made(kind))
    for media, width in (("screen", 390), ("screen", 768), ("screen", 1280), ("print", PAPER)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        found = page.evaluate(MEASURE)
        assert found["smallest"] >= 11 and found["plots"] >= 1, (width, found)
        assert found["rules"] >= 120 and found["height"] < 22_000, (width, found)
        if media == "screen":
            assert found["width"] <= width  # only the wide things scroll, and never the page
    assert found["portrait"] <= PAPER + 1 and found["landscape"] <= LANDSCAPE
    assert found["first"] <= PAGE_HEIGHT
    page.close()


def test_the_text_of_the_plots_is_as_large(monkeypatch):
    """It is drawn as outlines, which a browser cannot measure. A point is 4/3 of a pixel."""
    sizes, save = [], html.Figure.savefig

    def measured(figure, stream, **options):
        with html.matplotlib.rc_context({"svg.fonttype": "none"}):
            save(figure, stream, **options)
        sizes.extend(
            map(float, re.findall(r"font(?:-size)?: [^;]*?([\d.]+)px", stream.getvalue().decode()))
        )

    monkeypatch.setattr(html.Figure, "savefig", measured)
    assert made("small tree") and made("monitoring")
    assert len(sizes) > 100 and min(sizes) * 4 / 3 >= 11
