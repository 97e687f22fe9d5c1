"""An analyst's way through the workbench, in a browser."""

import shutil
import sqlite3

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skewtree
from tests.tables import EXAMPLE, awkward_table
from tests.workbench.browsing import on_screen, rebuilt, server


def drop(screen, path):
    screen.page.evaluate(
        """([name, text]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], name));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        [path.name, path.read_text()],
    )
    screen.settle()


def prepare_credit(screen):
    screen.sees("Start with a table")
    drop(screen, EXAMPLE)
    screen.choose("Kind of existing_credits", "Category")
    screen.labelled("Kind of housing").select_option(label="Ordered category")
    screen.press("Move rent up")
    screen.press("Use this order")
    screen.sees("for free < rent < own")
    screen.choose("Kind of job", "Number")
    expect(screen.page.get_by_role("alert")).to_contain_text("job")
    screen.choose("Column to predict", "class")
    screen.choose("Weight of each row", "num_dependents")
    screen.type("Final test", 15)

    screen.step("Costs")
    screen.tick("My own costs")
    screen.type("Cost of predicting good when the truth is bad", -1)
    screen.sees("less than the right answer")
    screen.type("Cost of predicting good when the truth is bad", 5)
    screen.sees("Predicting good when the truth is bad costs 5.")
    screen.page.get_by_text("Prices of tests").click()
    screen.type("Price of credit_history", 0.02)


def edit_credit(screen):
    page, first = screen.page, on_screen(screen)
    world, before = page.locator("#world"), page.locator("#world").get_attribute("style")
    page.mouse.move(40, 160), page.mouse.down(), page.mouse.move(70, 190), page.mouse.up()
    panned = world.get_attribute("style")
    screen.press("Zoom in")
    assert len({before, panned, world.get_attribute("style")}) == 3
    screen.press("Show all")
    screen.press("Fold node 0")
    expect(page.get_by_role("treeitem")).to_have_count(1)
    screen.node(0).focus()
    page.keyboard.press("ArrowRight"), page.keyboard.press("ArrowRight")
    expect(screen.node(1)).to_be_focused()

    screen.press("Rows")
    screen.sees("Training rows 1 to 50")
    previewed = screen.preview_a_candidate()
    screen.press("Apply")
    assert on_screen(screen) == previewed != first
    page.keyboard.press("Control+z"), screen.settle()
    assert on_screen(screen) == first
    screen.press("Redo")

    screen.press("By hand")
    screen.choose("Column", "duration")
    screen.sees("Preview: duration")
    box = page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + 30, box["y"] + 40), page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 40, steps=5), page.mouse.up()
    dragged = page.locator("#threshold").input_value().replace(",", ".")
    screen.sees(f"Preview: duration <= {dragged}")
    screen.press("Apply")
    page.locator("#chart").press("ArrowLeft")
    screen.sees("Preview: duration")
    screen.press("Apply")
    screen.type("The first branch takes values up to", 500)
    screen.sees("leaves a branch without rows")

    screen.node(2).click()
    screen.choose("Column", "purpose")
    screen.sees("Preview: purpose")
    for level, branch in (("used car", "1st"), ("new car", "2nd")):
        page.get_by_role("group", name=f"Branch of {level}").get_by_text(branch).click()
    expect(page.locator(".previewed")).to_contain_text("used car")
    expect(page.locator(".previewed")).not_to_contain_text("new car")
    screen.press("Apply")
    screen.press("Lock")
    screen.node(3).click()
    if screen.button("Make a leaf").count():
        screen.press("Make a leaf")
    screen.choose("Decision", "Always good")
    screen.sees("guided your edits are optimistic")


def test_the_whole_journey_outlasts_a_reload_and_a_restart(screen, tmp_path):
    page = screen.page
    shutil.copy(EXAMPLE, tmp_path)
    with server(tmp_path / "kept") as address:
        page.goto(address)
        prepare_credit(screen)
        screen.step("Fit")
        screen.type("Most leaves", 8)
        screen.choose("Goal", "ranking")
        screen.fit()
        edit_credit(screen)
        screen.node(0).click()
        screen.press("Regrow"), screen.press("Remove it"), screen.press("Undo")
        shown = on_screen(screen)
        page.reload()
        assert on_screen(screen) == shown
    with server(tmp_path / "kept") as address:
        page.goto(address)
        assert on_screen(screen) == shown
        expect(screen.button("Redo")).to_be_enabled()
        model, names = rebuilt(screen, tmp_path)
        assert model.recipe.parameters["goal"] == "ranking"
        assert (
            model.locked == {2}
            and model.overridden == {3}
            and model.feature_costs.prices.max() == 0.02
        )

        screen.step("Results")
        screen.sees("these figures are optimistic")
        assert screen.figure("cost") == shown[1]
        expect(page.locator("#rules tbody tr")).to_have_count(model.get_n_leaves())
        expect(page.locator(".curves")).to_be_visible()
        screen.press("Final test"), screen.press("Test this tree")
        screen.sees("honest estimate")
        screen.sees("sums of the weight num_dependents")
        screen.sees("± is one bootstrap standard error")
        result = skewtree.evaluate(model, **names["part"](names["test"]))
        assert screen.figure("cost") == pytest.approx(result["cost"], rel=6e-4)
        cells = page.locator("#confusion td:not(.quiet)").all_inner_texts()
        assert [
            float(cell) for cell in cells if cell
        ] == result.confusion.to_numpy().ravel().tolist()

        screen.step("Use")
        screen.give("Choose a file to score", EXAMPLE)
        scores = pd.read_csv(screen.download("Download the scores", tmp_path))
        assert scores["prediction"].tolist() == model.predict(names["X"]).tolist()
        parts = {"training": "training", "held_out": "held-out", "test": "final test"}
        for name, words in parts.items():
            assert np.flatnonzero(scores["part"] == words).tolist() == names[name].tolist()
        with sqlite3.connect(":memory:") as database:
            pd.read_csv(EXAMPLE).to_sql("data", database)
            query = screen.download("Download score.sql", tmp_path).read_text()
            assert pd.read_sql(query, database)["prediction"].equals(scores["prediction"])
        assert len(pd.read_csv(screen.download("Download rules.csv", tmp_path))) == shown[2]
        report = screen.download("Download report.html", tmp_path).read_text()
        assert "final test part is 150 rows" in report and "has been used once" in report
        assert screen.download("Download tree.png", tmp_path).read_bytes()[1:4] == b"PNG"
        assert screen.download("Download model.onnx", tmp_path).read_bytes() == model.to_onnx()
        workbook = screen.download("Download score.xlsx", tmp_path)
        assert workbook.read_bytes() == model.to_excel()
        texts = {"score.py": model.to_python(), "tree.dot": model.to_dot()}
        for name, made in (
            texts | {"tree.txt": model.describe(), "model.pmml": model.to_pmml()}
        ).items():
            assert screen.download(f"Download {name}", tmp_path).read_text() == made

        screen.give("Load a saved model", tmp_path / "model.json")
        screen.press("Edit on this table")
        assert on_screen(screen) == shown


def test_tuning_can_be_cancelled_and_guided_growth_followed(screen, address, tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    screen.start(address, EXAMPLE, "class")
    screen.step("Fit")
    screen.tick("Tuned")
    screen.type("Fewest rows in a leaf", " ".join(map(str, range(1, 3000))))
    screen.page.locator("#fit").click()
    expect(screen.page.locator("progress[max]")).to_be_visible()  # with a share that is done
    screen.press("Cancel")
    screen.sees("The fit was cancelled")
    screen.type("Fewest rows in a leaf", "5 40")
    screen.fit()
    rebuilt(screen, tmp_path)
    screen.step("Results")
    expect(screen.page.get_by_label("Settings tried").locator("tbody tr")).to_have_count(6)

    screen.step("Fit")
    screen.tick("Guided")
    screen.type("Split criterion", "auc_globel")
    screen.page.locator("#fit").click()
    screen.sees("Did you mean 'auc_global'")
    screen.type("Split criterion", "auc_global")
    screen.fit()
    screen.sees("How should node 0 be split?")
    screen.preview_a_candidate()
    screen.press("Apply"), screen.press("Keep this split"), screen.press("Undo")
    question = screen.page.locator(".question h2").inner_text()
    screen.page.reload()
    screen.sees(question)
    screen.press("Make it a leaf"), screen.press("Finish")
    model, _ = rebuilt(screen, tmp_path)
    assert [edit.action for edit in model.edits] == ["split", "collapse"]
    screen.step("Tree")
    screen.page.locator("#trees").select_option(index=0)
    screen.press("History")
    screen.sees("None yet")


def test_markup_in_names_stays_text(screen, address, tmp_path):
    markup = "<img src=x onerror=console.error(1)>"
    random = np.random.default_rng(0)
    level, number = random.choice([markup, "</b>'\"", "__proto__"], 300), random.normal(size=300)
    label = np.where((level == markup) | (number > 1), f"<script>{markup}", "constructor")
    table = pd.DataFrame({markup: level, "constructor": number, '""")\\<i>': label})
    table.to_csv(path := tmp_path / "it's & more.csv", index=False)
    screen.start(address, path, table.columns[2])
    screen.step("Costs")
    screen.tick("My own costs")
    screen.type(f"Cost of predicting constructor when the truth is <script>{markup}", 3)
    screen.step("Fit")
    screen.tick("By a method")
    screen.fit()
    screen.preview_a_candidate()
    screen.press("Apply")
    for tab in ("By hand", "Rows", "History"):
        screen.press(tab)
        expect(screen.page.locator(".working")).to_have_count(0)
    for step in ("Data", "Costs", "Tree", "Results"):
        screen.step(step)
        expect(screen.page.locator("main")).to_contain_text(markup)
        expect(screen.page.locator("main script, main img:not(.curves)")).to_have_count(0)
    rebuilt(screen, tmp_path)


def test_an_ambiguous_file_is_settled_by_a_button_and_a_number_is_predicted(
    screen, address, tmp_path
):
    X, _ = awkward_table(0, 400, 2)
    X["day"] = [f"{1 + i % 12:02}/{1 + i % 7:02}/2024" for i in range(400)]
    X["amount"] = (X["tied"].fillna(0) + np.arange(400) % 7 + np.arange(400) / 999).round(3)
    X.loc[:4, "amount"] = None
    X.to_csv(path := tmp_path / "sales.csv", index=False, sep=";")
    screen.page.goto(f"{address}#open")
    screen.give("Open a table", path)
    expect(screen.page.get_by_role("alert")).not_to_contain_text("--")
    screen.press("Day first")
    screen.choose("Column to predict", "amount")
    screen.sees("5 rows without a target will be left out")
    screen.fit()
    screen.press("By hand")
    for column in ("day", "flag", "colour", "spike"):
        screen.choose("Column", column)
        screen.sees(f"Preview: {column}")
        if column == "day":
            screen.page.locator("#chart").press("Home")
            screen.sees("Preview: day <= 2024-01-0")
        screen.press("Apply")
    screen.step("Results")
    screen.sees("R squared")
    assert rebuilt(screen, tmp_path)[0].is_regression
