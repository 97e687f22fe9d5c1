"""A damaged model file is refused, or else gives a model that works."""

import json
import random
import warnings

import pytest

import skewtree as st
from skewtree import Model
from skewtree.model.file import model_from_json, model_json
from tests.damage import TRIALS, damaged
from tests.io.samples import loans

ODD = [None, True, -1, 0, 1, 2, 7, 2**31, 2**64, 10**400, -0.5, 1e308, 5e-324, "",
       "town", "amount", "date", "boolean", "ordinal", "ignore", "rows", "\x1b[2J",
       [], [[]], [0], [0, 0], {}]  # fmt: skip


@pytest.fixture(scope="module")
def fitted():
    X = loans(200).drop(columns="class")
    y = (X.amount > 1e6) & (X.town != "Köln") | X.insured & (X.opened > "2024-03-01")
    tree = st.TreeClassifier(guard=False, cost={"bad": {"good": 5}})
    return X, model_json(tree.fit(X, y.map({True: "bad", False: "good"})).model_)


def refused(content, X):
    try:
        model = model_from_json(Model, content, "model.json")
    except st.SkewtreeError:
        return True
    assert model.describe()
    assert model_json(model_from_json(Model, model_json(model), "again")) == model_json(model)
    with warnings.catch_warnings(action="ignore", category=st.DataNotice):
        try:
            assert set(model.predict_frame(X).leaf) <= set(model.tree.leaves)
        except st.SkewtreeError as error:  # the columns may no longer be this table's
            assert "olumn" in str(error)
    return False


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_damaged_bytes(fitted):
    X, content = fitted
    assert sum(refused(damaged(content, seed), X) for seed in range(10 * TRIALS)) > TRIALS


def test_odd_values(fitted):
    X, content = fitted
    n_refused = 0
    for seed in range(25 * TRIALS):
        draw, document = random.Random(seed), json.loads(content)
        everywhere = list(places(document))
        holder, key = draw.choice(everywhere)
        if draw.random() < 0.2:
            del holder[key]
        else:
            other, its_key = draw.choice(everywhere)
            holder[key] = draw.choice([*ODD, *[json.loads(json.dumps(other[its_key]))] * 9])
        n_refused += refused(json.dumps(document).encode(), X)
    assert TRIALS < n_refused < 25 * TRIALS
