"""One tree from each peer, from the user's table to a model, with any encoding that it needs."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
import ydf
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

LEAF = 5
EXACT = ("scikit-learn", "YDF")
#: From here scikit-learn takes half a minute, and YDF is five times as fast.
_TOO_MANY_CELLS = 5_000_000


def categorical(X):
    if not isinstance(X, pd.DataFrame):
        return X
    text = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    return X.astype(dict.fromkeys(text, "category")) if text else X


def _arrays(frame):
    return {name: np.asarray(values) for name, values in frame.items()}


def fitters(load, weighted=False, regression=False, pruned=False):
    """`pruned` leaves the peers that can prune, each in its own way."""
    X = load.X
    y, weights, depth = (
        load.numbers if regression else load.y,
        load.weights if weighted else None,
        load.depth,
    )
    many = load.n_classes > 2 and not regression

    numbers = None if load.has_text else _arrays(load.frame)  # the layout that YDF is quickest on

    def scikit_learn():
        kind, options = DecisionTreeClassifier, {"criterion": "entropy"}
        kind, options = (DecisionTreeRegressor, {}) if regression else (kind, options)
        tree = kind(max_depth=depth, min_samples_leaf=LEAF, ccp_alpha=1e-4 * pruned, **options)
        return tree.fit(X, y, weights)

    def yggdrasil():
        columns = _arrays(X) if load.has_text else numbers
        learner = ydf.CartLearner(
            label="y",
            task=ydf.Task.REGRESSION if regression else ydf.Task.CLASSIFICATION,
            weights="w" if weighted else None,
            max_depth=depth + 1 if depth else -1,  # it counts the root
            min_examples=LEAF,
            validation_ratio=pruned / 3,
            max_vocab_count=-1,
            min_vocab_frequency=1,
        )
        return learner.train(columns | {"y": y} | ({"w": weights} if weighted else {}), verbose=0)

    def light():
        options = {"objective": "multiclass", "num_class": load.n_classes} if many else {}
        options |= {"num_leaves": 2 ** (depth or 12), "max_depth": depth or -1, "verbose": -1}
        data = lightgbm.Dataset(categorical(X), y, weight=weights)
        return lightgbm.train({"objective": "l2", "min_data_in_leaf": LEAF} | options, data, 1)

    def extreme():
        target, options = y, {}
        if many and load.has_text:  # its trees with a vector in each leaf take no categories
            options = {"objective": "multi:softprob", "num_class": load.n_classes}
        elif many:
            target = np.eye(load.n_classes, dtype=np.float32)[y]
            options = {"multi_strategy": "multi_output_tree"}
        data = xgboost.QuantileDMatrix(
            categorical(X), target, weight=weights, enable_categorical=True
        )
        return xgboost.train({"max_depth": depth or 0, "min_child_weight": LEAF} | options, data, 1)

    found = {"YDF": yggdrasil}
    if not load.has_text and load.X.size <= _TOO_MANY_CELLS:
        found["scikit-learn"] = scikit_learn
    return found if pruned else found | {"LightGBM": light, "XGBoost": extreme}
