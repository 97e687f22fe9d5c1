"""What a user has set is kept apart by tab, target, sheet, file and way to fit."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import skewtree
from tests.tables import EXAMPLE, credit

MISSED = "Cost of predicting good when the truth is bad"


def setup_of(screen):
    screen.settle()
    return screen.ask("state")["project"]["setup"]


def test_two_tabs_keep_their_own_costs_and_scores(screen, new_screen, address, tmp_path):
    other = new_screen()
    screen.start(address, EXAMPLE, "class")
    screen.price(4)
    screen.step("Fit")
    screen.tick("By a method"), screen.type("Most depth", 1), screen.type("Most leaves", 2)
    screen.tick("Automatic")
    screen.fit()
    assert screen.ask("state")["project"]["method"]["parameters"] == {}
    screen.step("Fit"), screen.tick("By a method")
    expect(screen.labelled("Most depth")).to_have_value("1")

    screen.step("Costs")
    other.page.goto(f"{address}#costs")
    other.type("Cost of predicting bad when the truth is good", 2)
    screen.type(MISSED, 5)
    assert setup_of(screen)["matrix"] == {"bad": {"good": 5}, "good": {"bad": 2}}
    expect(screen.page.locator("#trees")).to_contain_text("not comparable: other costs")
    screen.type("Cost of predicting bad when the truth is good", 1), screen.type(MISSED, 4)
    expect(screen.page.locator("#trees")).to_contain_text(f"{screen.tree['cost']['held_out']:.4f}")
    assert not screen.tree["outdated"]

    for tab, size in ((screen, 3), (other, 7)):
        credit()[0].head(size).to_csv(path := tmp_path / f"{size}.csv", index=False)
        tab.step("Use")
        tab.give("Choose a file to score", path)
        tab.sees(f"{size} rows")
    scores = screen.download("Download the scores", tmp_path)
    assert scores.name == "3-scored.csv" and len(pd.read_csv(scores)) == 3


@pytest.mark.parametrize("locale", ["en-US", "de-DE"])
def test_what_is_typed_is_taken_as_meant_or_refused(new_screen, address, locale):
    screen = new_screen(locale)
    screen.start(address, EXAMPLE, "class")
    screen.unfold("How the file is read")
    screen.type("Rows to skip", "2, 3 7-8")
    screen.sees("996 rows and 21 columns")
    screen.price("2,5")
    screen.sees("truth is bad costs 2.5.")
    for text in ("1.000" if locale == "de-DE" else "1,000", "five", "1 2"):
        screen.type(MISSED, text)
        screen.sees(f"“{text}” was not taken")
    assert setup_of(screen)["matrix"] == {"bad": {"good": 2.5}}

    screen.unfold("Prices of tests")
    screen.labelled("Price of duration").click()
    for text in ("0,5", "blood", "0.25"):
        screen.page.keyboard.type(text), screen.page.keyboard.press("Tab")
    prices = {"duration": {"price": 0.5, "group": "blood", "discounted": 0.25}}
    assert setup_of(screen)["prices"] == prices
    screen.tick("Balanced")
    screen.step("Data"), screen.choose("Kind of duration", "Do not use")
    screen.step("Fit"), screen.tick("Tuned")
    screen.unfold("More settings")
    screen.type("Least gain", "0,01 0,02")
    assert screen.ask("state")["project"]["method"]["grid"]["min_gain"] == [0.01, 0.02]
    screen.tick("By a method"), screen.type("Fewest rows in a leaf", 0)
    screen.page.locator("#fit").click()
    screen.sees("“Fewest rows in a leaf” must be a whole number")
    screen.type("Fewest rows in a leaf", "")
    screen.page.locator("#fit").click()
    expect(screen.page.locator("#canvas")).to_be_visible()
    screen.step("Data"), screen.press("Reset duration")
    assert setup_of(screen)["prices"] == prices


def test_costs_stay_with_their_target_and_sheet(screen, address, tmp_path):
    random = np.random.default_rng(0)
    loans = pd.DataFrame({name: random.choice(["yes", "no"], 60) for name in ("y", "housing")})
    loans = loans.assign(age=random.integers(20, 70, 60), day=pd.date_range("2024", periods=60))
    wide = pd.DataFrame(random.integers(0, 3, (60, 45))).add_prefix("c")
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        wide.to_excel(book, sheet_name="Wide", index=False)
        loans.to_excel(book, sheet_name="Loans", index=False)
    screen.start(address, path)
    screen.press("Loans")
    screen.choose("Column to predict", "day")
    screen.sees("'day' holds dates, which cannot be predicted")
    screen.choose("Column to predict", "y")
    screen.step("Costs"), screen.tick("My own costs")
    screen.type("Cost of predicting no when the truth is yes", 7)
    screen.unfold("Prices of tests"), screen.type("Price of age", 1)

    screen.step("Data"), screen.choose("Kind of y", "Yes or no")
    assert (kept := setup_of(screen))["matrix"] == {"True": {"False": 7}}
    screen.choose("Column to predict", "housing")
    screen.sees("What do mistakes about housing cost?")
    assert (setup_of(screen)["costs"], setup_of(screen)["matrix"]) == ("balanced", {})
    screen.choose("Column to predict", "y")
    screen.press("Wide")
    screen.choose("Column to predict", "c0"), screen.type("Find a column", "c44")
    screen.press("Loans")
    assert setup_of(screen) == kept
    expect(screen.labelled("Kind of age")).to_be_visible()

    screen.choose("Kind of age", "Date")
    screen.press("Skip row 2")
    screen.sees("Skip row 3")
    assert setup_of(screen) == kept


def test_a_fit_is_stopped_only_after_a_question_and_a_lost_server_is_found_again(
    screen, address, tmp_path
):
    page = screen.page
    accounts = 10**17 + np.arange(200) % 50
    pd.DataFrame({"account": accounts, "x": np.arange(200) % 7, "y": accounts % 2}).to_parquet(
        path := tmp_path / "accounts.parquet"
    )
    screen.start(address, EXAMPLE, "class")
    screen.step("Fit"), screen.tick("Tuned")
    screen.type("Fewest rows in a leaf", " ".join(map(str, range(1, 3000))))
    page.locator("#fit").click()
    page.get_by_title("Open another file").click()
    screen.give("Open a table", path), screen.press("Cancel")
    assert screen.ask("progress")["running"]
    screen.give("Open a table", path), screen.press("Stop it and open")
    screen.press("Read account as a category")
    screen.choose("Column to predict", "y")
    screen.fit()
    assert screen.tree["nodes"][0]["split"]["column"] == "account"

    page.evaluate("() => { window.real = fetch; fetch = () => Promise.reject(new TypeError()); }")
    screen.press("Rows")
    screen.sees("The workbench does not answer")
    page.evaluate("() => { fetch = window.real; }")
    screen.sees("Training rows 1 to 50")


def test_a_table_with_a_names_file_is_opened_and_scored(screen, address, tmp_path):
    (names := tmp_path / "t.names").write_text("yes, no.\nsize: continuous.\n")
    (data := tmp_path / "t.data").write_text("1,yes\n2,no\n" * 20)
    (new := tmp_path / "new.test").write_text("2,no\n1,no\n1,yes\n")
    screen.start(address, [data, names])
    screen.fit()
    screen.step("Use")
    for files, words in (([data, names], "40 rows (20 no, 20 yes)"), (new, "3 rows (1 no, 2 yes)")):
        screen.give("Choose a file to score", files)
        screen.sees(words)


def test_a_loaded_model_is_edited_without_a_target_or_its_unused_columns(screen, address, tmp_path):
    X, y = credit()
    tree = skewtree.TreeClassifier(max_leaves=3, cost={"bad": {"good": 5}}).fit(X, y)
    tree.save(tmp_path / "m.json")
    X.drop(columns=["job", "age"]).join(y).to_csv(path := tmp_path / "less.csv", index=False)
    screen.start(address, path)
    screen.page.get_by_title("Open another file").click()
    screen.give("Load a saved model", tmp_path / "m.json")
    screen.press("Edit on this table")
    screen.preview_a_candidate(), screen.press("Apply")
    assert len(screen.tree["edits"]) == 1
    screen.step("Use")
    report = screen.download("Download report.html", tmp_path).read_text()
    assert "held-out part is 250 rows" in report and "loaded from a file" in report
