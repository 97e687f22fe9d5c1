"""The tree can be read: at any size, at any width, and with long names."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.tables import EXAMPLE

#: The elements that have more than they show, and cannot be scrolled to the rest.
CUT = """(selector) => [...document.querySelectorAll(selector)]
    .filter(({ scrollWidth, clientWidth, scrollHeight, clientHeight }) =>
        scrollWidth > clientWidth + 1 || scrollHeight > clientHeight + 1)
    .map((each) => each.textContent)"""


def test_a_large_tree_at_every_width(screen, address):
    page = screen.page
    screen.start(address, EXAMPLE, "class")
    screen.step("Fit"), screen.tick("By a method"), screen.choose("Method", "C4.5")
    screen.fit()
    nodes = screen.tree["nodes"]
    assert page.get_by_role("treeitem").count() < len(nodes)
    screen.press("Show all")
    expect(page.get_by_role("treeitem")).to_have_count(len(nodes))
    screen.type("Go to node", deepest := len(nodes) - 1)
    for _ in range(12):
        screen.press("Zoom in")
    expect(screen.node(deepest)).to_be_in_viewport(ratio=1)
    expect(screen.node(deepest).locator(".numeral")).to_have_text(str(deepest))
    assert page.locator(".path li").count() > 6 and not page.evaluate(CUT, ".path")

    screen.type("Go to node", 1), screen.press("Lock"), screen.press("Unlock")
    for width in (1024, 768, 390):
        page.set_viewport_size({"width": width, "height": 740})
        assert not page.evaluate(CUT, ".figures, .legend, .top, .actions")
        page.locator(".candidate").last.click()
        expect(screen.button("Apply")).to_be_in_viewport(ratio=1)
        screen.press("Discard")
    for step in ("Data", "Costs", "Fit", "Use", "Results"):
        screen.step(step)
        expect(page.locator(".working")).to_have_count(0)
        assert not page.evaluate(CUT, "body, main > *, button, .button")
    assert page.locator(".rule").first.bounding_box()["width"] >= 200


def test_long_names_can_be_told_apart(screen, address, tmp_path):
    kind = np.arange(300) % 2
    names = np.array([f"applicants of the northern {n} district, as last reported" for n in "AB"])
    table = pd.DataFrame({"region": names[kind], "x": np.arange(300) % 7, "y": names[kind]})
    table.to_csv(path := tmp_path / "t.csv", index=False)
    screen.start(address, path, "y")
    screen.fit()
    screen.press("By hand")
    expect(screen.page.locator(".levels li")).to_have_count(2)
    for shown in (".node .badge", ".legend .badge", ".node .condition:not(:empty)", ".levels li"):
        assert len(set(screen.page.locator(shown).all_inner_texts())) == 2
    assert not screen.page.evaluate(CUT, ".badge, .condition, .levels span, .meter span")
