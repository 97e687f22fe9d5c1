"""Small, readable decision trees for rare classes and unequal costs.

Names are imported on first use, so that loading and showing a model never waits for scikit-learn
or numba.
"""

import importlib
import operator
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skewtree import baselines, costs, criteria, presets, pruning
    from skewtree.comparison.compare import Comparison, compare
    from skewtree.costs.feature_costs import TestCosts
    from skewtree.editing.editor import Editor
    from skewtree.editing.guide import Guide
    from skewtree.estimators.auto import AutoTreeClassifier
    from skewtree.estimators.model import Model, load
    from skewtree.estimators.scorecard import ScorecardClassifier
    from skewtree.estimators.trees import TreeClassifier, TreeRegressor
    from skewtree.evaluation.evaluate import evaluate
    from skewtree.evaluation.parts import split_cases, split_rows
    from skewtree.evaluation.results import Evaluation
    from skewtree.evaluation.tune import Tuning, tune
    from skewtree.evaluation.validate import cross_validate
    from skewtree.inspection import Inspection, inspect_table
    from skewtree.io.read import read_table
    from skewtree.io.write import write_table
    from skewtree.monitoring.monitor import Monitoring, monitor
    from skewtree.runtime.errors import DataNotice, SkewtreeError

__version__ = "0.1.0"
__all__ = [
    "AutoTreeClassifier",
    "Comparison",
    "DataNotice",
    "Editor",
    "Evaluation",
    "Guide",
    "Inspection",
    "Model",
    "Monitoring",
    "ScorecardClassifier",
    "SkewtreeError",
    "TestCosts",
    "TreeClassifier",
    "TreeRegressor",
    "Tuning",
    "baselines",
    "compare",
    "costs",
    "criteria",
    "cross_validate",
    "evaluate",
    "inspect_table",
    "load",
    "monitor",
    "presets",
    "pruning",
    "read_table",
    "split_cases",
    "split_rows",
    "tune",
    "write_table",
]

_HOMES = {
    "AutoTreeClassifier": "estimators.auto",
    "DataNotice": "runtime.errors",
    "Editor": "editing.editor",
    "Guide": "editing.guide",
    "split_cases": "evaluation.parts",
    "split_rows": "evaluation.parts",
    "Model": "estimators.model",
    "ScorecardClassifier": "estimators.scorecard",
    "SkewtreeError": "runtime.errors",
    "TreeClassifier": "estimators.trees",
    "Evaluation": "evaluation.results",
    "cross_validate": "evaluation.validate",
    "evaluate": "evaluation.evaluate",
    "Comparison": "comparison.compare",
    "compare": "comparison.compare",
    "Tuning": "evaluation.tune",
    "tune": "evaluation.tune",
    "TestCosts": "costs.feature_costs",
    "TreeRegressor": "estimators.trees",
    "Inspection": "inspection",
    "inspect_table": "inspection",
    "load": "estimators.model",
    "Monitoring": "monitoring.monitor",
    "monitor": "monitoring.monitor",
    "read_table": "io.read",
    "write_table": "io.write",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"skewtree.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"skewtree.{name}")
    raise AttributeError(f"module 'skewtree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# Pickles refer only to these two functions and to public classes, so they survive any move of the
# modules.
def _unpickled_model(content: bytes) -> "Model":
    from skewtree.model.file import model_from_json

    model: Model = model_from_json(__getattr__("Model"), content, "in the pickle")
    return model


def _unpickled_instance(name: str) -> Any:
    """An object of the public class `name`, such as "baselines.OneR", with no state yet."""
    kind = operator.attrgetter(name)(sys.modules[__name__])
    return kind.__new__(kind)
