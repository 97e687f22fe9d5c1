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
    from skewtree.costs.testing import TestCosts
    from skewtree.data.reading import read_table
    from skewtree.data.writing import write_table
    from skewtree.editing.editor import Editor
    from skewtree.editing.guidance import Guide
    from skewtree.editing.parts import split_rows
    from skewtree.estimators.automatic import AutoTreeClassifier
    from skewtree.estimators.classifier import TreeClassifier
    from skewtree.estimators.model import Model, load
    from skewtree.estimators.regressor import TreeRegressor
    from skewtree.evaluation.comparison import Comparison, compare
    from skewtree.evaluation.results import Evaluation
    from skewtree.evaluation.testing import evaluate
    from skewtree.evaluation.tuning import Tuning, tune
    from skewtree.evaluation.validation import cross_validate
    from skewtree.inspection import Inspection, inspect_table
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
    "presets",
    "pruning",
    "read_table",
    "split_rows",
    "tune",
    "write_table",
]

_HOMES = {
    "AutoTreeClassifier": "estimators.automatic",
    "DataNotice": "runtime.errors",
    "Editor": "editing.editor",
    "Guide": "editing.guidance",
    "split_rows": "editing.parts",
    "Model": "estimators.model",
    "SkewtreeError": "runtime.errors",
    "TreeClassifier": "estimators.classifier",
    "Evaluation": "evaluation.results",
    "cross_validate": "evaluation.validation",
    "evaluate": "evaluation.testing",
    "Comparison": "evaluation.comparison",
    "compare": "evaluation.comparison",
    "Tuning": "evaluation.tuning",
    "tune": "evaluation.tuning",
    "TestCosts": "costs.testing",
    "TreeRegressor": "estimators.regressor",
    "Inspection": "inspection",
    "inspect_table": "inspection",
    "load": "estimators.model",
    "read_table": "data.reading",
    "write_table": "data.writing",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"skewtree.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"skewtree.{name}")
    raise AttributeError(f"module 'skewtree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# Pickles name only these two and public classes, so they outlast any move of the modules.
def _unpickled_model(content: bytes) -> "Model":
    from skewtree.model.file import model_from_json

    model: Model = model_from_json(__getattr__("Model"), content, "in the pickle")
    return model


def _unpickled_instance(name: str) -> Any:
    """An object of the public class `name`, such as "baselines.OneR", with no state yet."""
    kind = operator.attrgetter(name)(sys.modules[__name__])
    return kind.__new__(kind)
