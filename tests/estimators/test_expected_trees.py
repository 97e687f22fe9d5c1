"""Trees from an independent brute-force implementation of the ImbTree methods."""

import json

import pandas as pd
import pytest

from skewtree import presets
from tests.shared import SHARED, needs_shared
from tests.tables import groups

RUNS = [
    pytest.param(described["dataset"], run, id=f"{path.stem}-{number}")
    for path in sorted(SHARED.glob("expected/*.json"))
    for described in [json.loads(path.read_text())]
    for number, run in enumerate(described["runs"])
]


@needs_shared
@pytest.mark.parametrize(("dataset", "run"), RUNS)
def test_the_expected_tree_is_reproduced(dataset, run):
    table = pd.read_csv(SHARED / "expected" / dataset["csv"], dtype=str)
    X = table[[column["name"] for column in dataset["columns"]]]
    kinds = {
        column["name"]: column["levels"] if column["kind"] == "ordinal" else column["kind"]
        for column in dataset["columns"]
    }
    tree = getattr(presets, run["preset"])(column_kinds=kinds, **run["params"])
    tree.fit(X, table[dataset["target"]], sample_weight=run["sample_weight"])
    assert groups(tree.apply(X)) == groups(run["leaf_of_row"])
    assert tree.predict(X).tolist() == [run["class_of_leaf"][leaf] for leaf in run["leaf_of_row"]]
