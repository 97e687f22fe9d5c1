"""Every method's model and cross-validated figures on several tables, to hold a change against.

    python -m tests.pinned.figures FILE

records them if FILE does not exist, and otherwise lists those that differ from it.
"""

import hashlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import skewtree as st
from skewtree.methods import EVERY_METHOD, built
from tests.tables import awkward_table, credit

#: These go through BLAS, so their last digits, and then their splits, depend on the processor.
OF_ONE_MACHINE = (
    *("auto", "scorecard", "rx", "smote", "knn", "centroid", "medoid", "boundary", "membership"),
    *("logistic", "network", "forest", "boosting"),
)
VARIANTS = (
    "tree:decision=tuned",
    "tree:decision=recall:{label},0.8",
    "tree:decision=budget:{label},0.2",
    "tree:pruning=reduced_error",
    "tree:pruning=pessimistic,guard=false",
    "tree:pruning=chi_square,guard=false",
    "tree:pruning=mdl,guard=false",
    "tree:max_split_columns=2",
    "tree:missing=most_common",
    "auto:max_leaves=6,decision=recall:{label},0.8",
    "one_r:decision=tuned",
    "naive_bayes:decision=budget:{label},0.2",
    "oversampled:decision=recall:{label},0.8",
)


def tables():
    """By name: X, y, the cost, a class, and the other arguments of `fit`."""
    two, three = awkward_table(2, 500, 2), awkward_table(0, 600, 3)
    row_costs = (1 - np.eye(2))[two[1]] * (1 + np.arange(500)[:, None] % 7)
    return {
        "credit": (*credit(), {"bad": {"good": 5}}, "bad", {}),
        "weighted": (*three, "balanced", 1, {"sample_weight": 0.5 + np.arange(600) % 4}),
        "row_costs": (*two, "balanced", 1, {"row_costs": row_costs}),
    }


def cases():
    return [f"{table} {name}" for table in tables() for name in (*EVERY_METHOD, *VARIANTS)]


def measured(case):
    table, name = case.split()
    X, y, cost, label, extras = tables()[table]
    estimator = built(name.format(label=label), {"cost": cost}, "method")
    with warnings.catch_warnings(action="ignore"):
        try:
            estimator.fit(X, y, **extras)
        except st.SkewtreeError as error:
            return {"model": str(error)}
        held_out = st.cross_validate(estimator, X, y, cv=3, **extras)
    text = estimator.to_text() if hasattr(estimator, "model_") else str(list(estimator.predict(X)))
    return {
        "model": hashlib.sha256(text.encode()).hexdigest()[:12],
        "spread": round(float(estimator.predict_proba(X)[:, 0].std()), 10),
        **{figure: round(held_out[figure], 10) for figure in ("cost", "auc", "brier")},
    }


def agrees(found, pinned):
    return found == pytest.approx(pinned, abs=1e-9)


if __name__ == "__main__":
    path, found = Path(sys.argv[1]), {case: measured(case) for case in cases()}
    if not path.exists():
        lines = (f"{json.dumps(case)}: {json.dumps(each)}" for case, each in found.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for case, pinned in json.loads(path.read_text()).items():
        if not agrees(found[case], pinned):
            print(f"{case}\n  pinned {pinned}\n  found  {found[case]}")
