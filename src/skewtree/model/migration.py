"""Migration of model files from earlier format versions to the present one."""

from typing import Any

import msgspec
import numpy as np

from skewtree.costs.matrix import Costs, risk_class
from skewtree.data.schema import UNKNOWN_UNIT
from skewtree.model import format as stored
from skewtree.model.recipe import Gap, Recipe, Roles
from skewtree.parameters import MOST_DEPTH, PARAMETERS

#: Format 1 named a method by its class.
_METHODS = {
    "AutoTreeClassifier": "auto",
    "TreeClassifier": "tree",
    "TreeRegressor": "regression",
    "OneR": "one_r",
    "Prism": "prism",
    "TreeRules": "tree_rules",
    "RX": "rx",
    "ResampledTree": "resampled",
}


class _Version1(stored.Contents, kw_only=True):
    """Format 1, which had a free-form record of the parameters where format 2 has the recipe."""

    parameters: dict[str, Any]


def document_in(content: bytes, version: int) -> stored.Document:
    """Parse a file of the given format version as a document of the present one."""
    if version == stored.VERSION:
        return msgspec.json.decode(content, type=stored.Document)
    old = msgspec.json.decode(content, type=_Version1)
    fields = {name: getattr(old, name) for name in stored.Contents.__struct_fields__}
    try:
        recipe = msgspec.convert(_recipe_of(old), Recipe)
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise stored.Damage("its parameters do not suit its classes and costs") from error
    fields["version"] = stored.VERSION
    fields["columns"] = [
        msgspec.structs.replace(
            each, unit=UNKNOWN_UNIT * (each.kind == "numeric"), missing_share=None
        )
        for each in old.columns
    ]
    return stored.Document(**fields, recipe=recipe)


def _recipe_of(old: _Version1) -> dict[str, Any]:
    record, root = old.parameters, old.nodes[0]
    method, parameters = _method_and_parameters(record)
    if method == "regression":
        for name in ("criterion", "gain_ratio", "decision"):
            parameters.pop(name, None)
    if method == "auto":
        parameters["goal"] = "ranking"
    if "resized" in old.stops:
        parameters["leaves"] = old.stops["resized"]
    if parameters.get("monotone") and old.classes:
        # Constraints were about the second class. The same ones are now put in terms of the risk.
        costs = Costs(old.costs.kind, np.array(old.costs.matrix))
        risk = risk_class(costs, np.array(root.weights), old.rule.flagged)
        signs = parameters["monotone"].items()
        parameters["monotone"] = {name: sign if risk else -sign for name, sign in signs}
        parameters["risk"] = old.classes[risk]
    gaps: list[Gap] = ["roles"]
    if any(
        str(each.get("criterion")).startswith("custom:")
        for each in (record, record.get("tree", {}))
    ):
        gaps.append("criterion")
    # The tree shows that it had weights or row costs, though not which columns they were.
    roles = Roles(
        sample_weight=None if np.allclose(root.weights, root.counts) else "",
        row_costs={} if old.costs.kind == "rows" else None,
    )
    return {
        "method": method,
        "parameters": parameters,
        "roles": roles,
        "exponents": record.get("exponents", ()) if old.tests is not None else (),
        "edited": bool(old.edits),
        "gaps": gaps,
    }


def _method_and_parameters(record: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A subclass's name is kept as it is, since the file does not say which method that was."""
    parameters = {name: value for name, value in record.items() if name in PARAMETERS}
    if "seed" in record:
        parameters["random_state"] = record["seed"]
    if parameters.get("max_depth") == MOST_DEPTH:
        parameters["max_depth"] = None
    if "tree" in record:
        method, inner = _method_and_parameters(record["tree"])
        parameters["tree"] = {"method": method} | inner
    name = str(record.get("estimator"))
    return _METHODS.get(name, name), parameters
