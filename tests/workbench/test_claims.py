"""What the page and the report say of their figures is true."""

import numpy as np

import skewtree
from tests.tables import EXAMPLE, credit
from tests.workbench.test_server import Client

UNSEEN = "No tree and no edit has seen these rows"


def test_the_final_test_says_how_often_and_how_late(screen, address, tmp_path):
    def sealed():
        screen.step("Results"), screen.press("Final test")
        return screen.page.locator(".empty p").inner_text()

    screen.start(address, EXAMPLE, "class")
    screen.type("Final test", 15)
    screen.price(5)
    screen.fit()
    assert UNSEEN in sealed()
    screen.press("Test this tree")
    screen.sees("used once. It played no part in fitting or editing")
    screen.step("Tree"), screen.node(0).click(), screen.press("Make a leaf")
    assert "has been used once already" in sealed() and UNSEEN not in sealed()

    screen.step("Data"), screen.type("Held out", 20), screen.type("Final test", 20)
    screen.fit()
    assert "set aside late" in sealed() and "used once already" in sealed()
    screen.press("Test this tree")
    screen.sees("used twice. If it helped")
    screen.step("Use")
    report = screen.download("Download report.html", tmp_path).read_text()
    assert all(words in report for words in ("is 200 rows", "set aside late", "used twice"))

    screen.download("Download model.json", tmp_path)
    screen.give("Load a saved model", tmp_path / "model.json")
    screen.press("Edit on this table"), screen.node(0).click(), screen.press("Make a leaf")
    assert "loaded from a file" in sealed() and "used twice already" in sealed()


def test_a_later_fit_on_all_rows_does_not_spoil_an_earlier_test(tmp_path):
    client = Client(tmp_path)
    first = client.fitted(test=0.2)
    client.ask("final_test", revision=first["tree"]["revision"])
    client.fitted(test=0)
    tree = client.ask("show", key=first["project"]["key"], number=1)["tree"]
    assert "honest estimate" in tree["caveats"]["test"]
    edit = {"revision": tree["revision"], "action": "collapse", "node": 1, "arguments": {}}
    assert "set aside late" in client.ask("edit", **edit)["tree"]["caveats"]["test"]


def test_a_tested_tree_is_sealed_again_on_other_test_rows(tmp_path):
    client = Client(tmp_path)
    first = client.fitted(held_out=0.2, test=0.2)["tree"]
    client.ask("final_test", revision=first["revision"])
    second = client.fitted(held_out=0.25, test=0.15)["tree"]
    assert second["nodes"] == first["nodes"] and not second["tested"]
    assert client.ask("final_test", revision=second["revision"])["tree"]["n_tested"] == 2


def test_trees_in_other_units_are_marked_as_not_comparable(tmp_path):
    X, y = credit()
    client, y = Client(tmp_path), (y == "bad").astype(int)
    X.join(y).to_csv(path := tmp_path / "t.csv", index=False)
    client.fitted(path, costs="matrix", matrix={"1": {"0": 5}})
    client.fitted(path, method={"mode": "manual", "name": "regression"})
    for cost in (5, 2):
        skewtree.TreeClassifier(cost={1: {0: cost}}).fit(X, y).save(tmp_path / "m.json")
        revision = client.give("model", tmp_path / "m.json")["tree"]["revision"]
        trees = client.ask("edit_saved", revision=revision)["project"]["trees"]
    apart = ["", "another measure", "", "", "other costs", "other costs"]
    assert [tree["apart"] for tree in trees] == apart


def test_a_message_counts_the_tables_rows_from_one(tmp_path):
    X, y = credit()
    weights = np.where(np.arange(1000) == 700, -1, 1)
    X.join(y.mask(y.index < 5)).assign(w=weights).to_csv(path := tmp_path / "t.csv", index=False)
    client = Client(tmp_path)
    key = client.give("table", path)["project"]["key"]
    refusal = client.ask("set_up", key=key, changes={"target": "class", "weight": "w"})
    assert refusal["text"] == "Weights cannot be negative, but are in row 701 below the header."
