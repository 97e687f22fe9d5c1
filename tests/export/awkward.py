"""Trees of every kind, grown on tables made to trip an export, with rows that probe each cut."""

import math
from functools import cache

import numpy as np
import pandas as pd

import skewtree as st
from skewtree.tree.structure import Threshold
from tests.tables import plain

NAME = 'a,"b" [é]'
MARKUP = "<script>alert(1)</script> & `x` 100%"
LEVELS = ["a,a", "O'Brien", "o'brien", "O'Brien ", "back\\", "é", "e", "", "x\ny", "'; --", "<b>🙂"]
LABELS = [
    ["no", "=1+1"],
    [False, True],
    [0, 1, 7],
    ["a", "A", '"""</text>\\ & \''],
    [0.0, 1.0],
]
KINDS = {
    "default": {"guard": True, "smoothing": "auto", "min_samples_leaf": 5},
    "deep": {},
    "multiway": {"nominal": "multiway"},
    "subset": {"nominal": "subset", "criterion": "gini", "missing": "most_common"},
    "surrogate": {"missing": "surrogate", "max_leaves": 12},
    "fractional": {"missing": "fractional", "smoothing": 3},
    "fractional_policy": {"missing": "fractional", "decision": "policy"},
    "drop": {"missing": "drop"},
    "oblique": {"max_split_columns": 3, "min_samples_leaf": 8},
    "oblique_surrogate": {"max_split_columns": 2, "missing": "surrogate", "max_leaves": 8},
    "auc": {"criterion": "auc_global"},
    "tuned": {"decision": "tuned", "max_leaves": 8},
    "policy": {"decision": "policy"},
    "row_costs": {},
    "regression": {},
    "regression_fractional": {"missing": "fractional"},
    "one_leaf": {"max_leaves": 1},
}


def table(random, n_rows):
    start, sizes = np.datetime64("2024-03-31T00:59:59", "us"), ["s", "m", "l", "xl", "xxl", "3xl"]
    base = random.normal() * 10.0 ** random.integers(-30, 30)
    X = pd.DataFrame(
        {
            NAME: random.normal(size=n_rows),
            "order": random.normal(size=n_rows).round(2),
            "adjacent": base + math.ulp(base) * random.integers(0, 6, n_rows),
            "leaf": 2.0**24 + random.integers(0, 3, n_rows),
            MARKUP: random.choice(LEVELS, n_rows),
            "size": pd.Categorical(random.choice(sizes, n_rows), sizes, ordered=True),
            "code": pd.Categorical(random.choice([1, 2.5, 10, 0.1, -3], n_rows)),
            "account": pd.Categorical(2**60 + random.integers(0, 3, n_rows)),
            "member": pd.Categorical(random.random(n_rows) < 0.5),
            "flag": pd.array(random.random(n_rows) < 0.4, dtype="boolean"),
            "day": start.astype("M8[D]") + random.integers(-9, 9, n_rows).astype("m8[D]"),
            "moment": start + (999_997 + random.integers(0, 6, n_rows)).astype("m8[us]"),
            "zoned": pd.Series(start + 30 * random.integers(0, 6, n_rows).astype("m8[m]"))
            .dt.tz_localize("UTC")
            .dt.tz_convert("Europe/Paris"),
        }
    )
    ranks = np.column_stack([pd.factorize(X[name], sort=True)[0] for name in X]).astype(float)
    signal = (ranks / ranks.std(axis=0)) @ random.normal(size=X.shape[1])
    signal += 3 * (X[NAME] - X["order"]).to_numpy() * random.integers(0, 2)
    for name in X:
        if random.random() < 0.6:
            X.loc[(lacking := random.random(n_rows) < 0.08), name] = None
            signal += lacking * random.normal() * 6
    return X, signal


@cache
def grown(kind, seed):
    """A model, and rows on which to compare its exports."""
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    X, signal = table(random, 300)
    settings, extras = {"max_leaves": 30} | KINDS[kind], {}
    labels = LABELS[random.integers(len(LABELS))]
    y = np.array(labels, dtype=object)[pd.qcut(signal, len(labels), labels=False)].tolist()
    if settings.get("decision") == "policy":
        settings["decision"] = st.costs.RecallFloor(labels[-1], 0.8)
    if kind == "row_costs":
        wrong = np.array(y, dtype=object)[:, None] != np.array(sorted(labels), dtype=object)
        extras["row_costs"] = wrong * random.uniform(1, 9, wrong.shape)
    if kind.startswith("regression"):
        model = st.TreeRegressor(guard=False, **settings).fit(X, signal).model_
    else:
        model = plain(**settings).fit(X, y, **extras).model_
    return model, probes(model, X, random)


def probes(model, X, random):
    """The table, and copies with blanks, new levels, and values on and beside every threshold."""
    blanked, odd = X.mask(random.random(X.shape) < 0.3), X.copy()
    odd[MARKUP] = random.choice([*LEVELS, "O'BRIEN", "a,a ", "E", "new", "back\\\\"], len(X))
    odd["code"] = pd.Categorical(random.choice([1, 2.5, 4, 0.1], len(X)))
    cuts = {}
    for split in filter(None, model.tree.splits):
        for condition in (split.condition, *(each.condition for each in split.surrogates)):
            if isinstance(condition, Threshold):
                cuts.setdefault(model.schema.columns[condition.column], []).append(condition.value)
    for path in getattr(model.tree, "conditions", ()):
        for (subject, low, high, levels), *_ in path.values():
            if isinstance(subject, int) and levels is None and (low, high) != (None, None):
                bounds = [at for at in (low, high) if at is not None]
                cuts.setdefault(model.schema.columns[subject], []).extend(bounds)
    for column, values in cuts.items():
        at, step = random.choice(values, len(X)), random.integers(-1, 2, len(X))
        if column.kind == "numeric":
            odd[column.name] = np.where(
                step, np.nextafter(at, np.where(step > 0, np.inf, -np.inf)), at
            )
        elif column.kind == "date":
            dates = pd.Series((at.astype(np.int64) + step).astype("M8[us]"))
            zone = "Europe/Paris"
            odd[column.name] = (
                dates.dt.tz_localize("UTC").dt.tz_convert(zone) if column.zoned else dates
            )
    return pd.concat([X[:100], blanked, odd], ignore_index=True)


@cache
def chain():
    """A tree of depth 100, each of whose splits is on a column of its own."""
    X = pd.DataFrame(np.eye(101, 100, -1) * 0.1).add_prefix("x")
    model = st.TreeRegressor(guard=False, min_samples_leaf=1, max_leaves=None, smoothing=0)
    model.fit(X, 1.1 ** np.arange(101))
    return model.model_, pd.concat([X, X.mask(X > 0)], ignore_index=True)


RULE_KINDS = {
    "one_r": st.baselines.OneR(),
    "prism": st.baselines.Prism(3),
    "prism_policy": st.baselines.Prism(8, decision="recall:7,0.8"),
    "tree_rules": st.baselines.TreeRules(confidence=0.5),
    "oblique": st.baselines.TreeRules({"max_split_columns": 3, "missing": "surrogate"}),
    "rx": st.baselines.RX(decision="tuned:training"),
}


@cache
def induced(kind):
    """A rule set, and rows on which to compare its exports."""
    place = list(RULE_KINDS).index(kind)
    X, signal = table(random := np.random.default_rng(place), 300)
    labels = LABELS[place % len(LABELS)]
    y = np.array(labels, dtype=object)[pd.qcut(signal, len(labels), labels=False)].tolist()
    model = RULE_KINDS[kind].fit(X, y).model_
    return model, probes(model, X, random)
