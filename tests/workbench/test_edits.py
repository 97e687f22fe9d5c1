"""No edit changes more than was asked, and none is lost without a question."""

import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.tables import EXAMPLE
from tests.workbench.browsing import on_screen, rebuilt


def leaves_below(tree, key):
    below = (node for node in tree["nodes"] if f"{node['key']}.".startswith(f"{key}."))
    return [node for node in below if not node["children"]]


def test_a_preview_or_a_decision_is_lost_only_after_a_question(screen, address):
    page = screen.page
    screen.start(address, EXAMPLE, "class")
    screen.price(5)
    screen.step("Fit")
    screen.choose("Goal", "ranking")
    screen.fit()
    first = on_screen(screen)

    screen.node(1).click()
    previewed = screen.preview_a_candidate()
    for leave in (
        screen.node(3).click,
        screen.button("Lock").click,
        page.get_by_role("link", name="Results").click,
        lambda: page.keyboard.press("Control+z"),
    ):
        leave()
        screen.sees("only a preview")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert on_screen(screen) == previewed and screen.tree["edits"] == []
    screen.press("Lock"), screen.press("Apply it")
    expect(screen.button("Unlock")).to_be_visible()
    assert on_screen(screen) == previewed
    screen.press_twice("Unlock")
    assert len(screen.tree["edits"]) == 3
    screen.preview_a_candidate()
    page.keyboard.press("Control+z"), screen.press("Discard it")
    assert len(screen.tree["edits"]) == 3
    page.evaluate("""() => {
        for (let i = 0; i < 3; i++) {
            document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key: "z", ctrlKey: true, bubbles: true }));
        }
    }""")
    assert screen.tree["edits"] == [] and on_screen(screen) == first

    screen.type("Most leaves below this node", 3)
    elsewhere = leaves_below(screen.tree, "1")
    screen.press("Regrow")
    tree = screen.tree
    assert tree["edits"] == ["Regrew below node 1, into at most 3 leaves."]
    assert len(leaves_below(tree, "0")) in (2, 3) and leaves_below(tree, "1") == elsewhere

    leaf = leaves_below(tree, "0")[0]
    screen.type("Go to node", tree["nodes"].index(leaf))
    screen.choose("Decision", "Always good")
    screen.node(0).click()
    screen.press("Regrow"), screen.press("Lock and keep it")
    assert [node["key"] for node in screen.tree["nodes"] if node["overridden"]] == [leaf["key"]]
    screen.press("Undo"), screen.press("Undo")
    screen.press("Make a leaf"), screen.press("Remove it")
    screen.press("History")
    screen.sees("That removed the decision set for leaf")
    screen.press("Undo")
    screen.press("Go there (now node 1)")
    expect(screen.node(1)).to_have_attribute("aria-selected", "true")


def test_a_split_by_hand_moves_only_what_was_moved(screen, address, tmp_path):
    page, random = screen.page, np.random.default_rng(0)
    x, z = random.normal(size=(2, 800))
    rare, common = random.choice(["rare", "scarce"], 800), random.choice([*"abcd"], 800)
    colour = np.where(x < -1.5, rare, common)
    label = (x > -1) & (np.isin(colour, ["a", "b"]) | (random.random(800) < 0.1))
    gappy = np.where((z > 1) & label, np.nan, z + label)
    table = pd.DataFrame({"x": x, "z": z, "colour": colour, "gappy": gappy, "y": label})
    table.assign(tiny=random.random(800) * 1e-9).to_csv(path := tmp_path / "t.csv", index=False)
    screen.start(address, path, "y")
    screen.fit()
    screen.press("By hand")
    screen.choose("Column", "x")
    screen.type("The first branch takes values up to", "-1,25")
    screen.sees("Preview: x <= -1.25")
    screen.press("Apply")

    def branches():
        saved, _ = rebuilt(screen, tmp_path)
        screen.step("Tree")
        rows = table.head(6).assign(x=0.0, tiny=0.0, colour=["rare", "scarce", *"abcd"])
        keys = [screen.tree["nodes"][leaf]["key"] for leaf in saved.apply(rows)]
        return dict(zip(rows["colour"], (int(key.split(".")[1]) for key in keys), strict=True))

    screen.node(2).click()
    screen.choose("Column", "gappy"), screen.choose("Column", "colour")
    if screen.button("Apply").count():
        screen.press("Apply")
    before = branches()
    screen.sees("no rows here")
    level = next(name for name in "abcd" if before[name] == before["rare"])
    group = page.get_by_role("group", name=f"Branch of {level}", exact=True)
    group.locator("[aria-pressed=false]").click()
    screen.sees("Preview: colour")
    expect(page.locator(".levels [aria-pressed=true]")).to_have_count(6)
    screen.press("Apply")
    assert branches() == before | {level: 1 - before[level]}

    screen.choose("Column", "gappy")
    screen.sees("Preview: gappy")
    page.locator("#missing").select_option(label="Take the first branch")
    expect(page.locator(".previewed")).to_contain_text("or missing")
    screen.press("Apply")
    at = screen.tree["nodes"][2]["split"]["at"]
    page.locator("#chart").press("ArrowRight"), screen.press("Apply")
    split = screen.tree["nodes"][2]["split"]
    assert split["missing"] == 0 and split["at"] > at

    screen.choose("Column", "tiny")
    expect(page.locator(".axis span").last).to_have_text(re.compile(r"^\d\.\d{1,3}e-10$"))


def test_a_weighted_sum_can_be_read_and_moved(screen, address, tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    pd.DataFrame({"a": a, "b": b, "y": a + b > 0}).to_csv(path := tmp_path / "t.csv", index=False)
    screen.start(address, path, "y")
    screen.step("Fit")
    screen.tick("By a method")
    screen.unfold("More settings")
    screen.type("Columns in one split", 2)
    screen.fit()
    screen.press("By hand")
    screen.type("Factor of a", 1), screen.type("Factor of b", -2)
    screen.type("The first branch takes sums up to", "0.5")
    screen.sees("Preview: a - 2 * b <= 0.5")
    screen.press("Apply")
    expect(screen.node(1).locator("b")).to_have_text("a - 2 * b")
    rebuilt(screen, tmp_path)


def test_guided_growth_takes_one_answer_a_click_and_can_go_back(screen, address):
    screen.start(address, EXAMPLE, "class")
    screen.step("Fit")
    screen.tick("Guided")
    screen.type("Most leaves", 3)
    screen.fit()
    question = screen.page.locator(".question h2")
    screen.preview_a_candidate(), screen.press("Apply")
    screen.press("Undo")
    screen.press_twice("Keep this split")
    last = question.inner_text()
    assert last != "How should node 0 be split?"
    screen.press("Keep this split")
    expect(question).to_have_count(0)
    screen.page.reload()
    screen.press("Undo")
    expect(question).to_have_text(last)
    previewed = screen.preview_a_candidate()
    screen.press("Finish"), screen.press("Apply it")
    expect(question).to_have_count(0)
    assert on_screen(screen) == previewed
    screen.press("Undo")
    expect(question).to_have_text(last)
