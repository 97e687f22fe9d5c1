"""What is needed to repeat a report: the recipe, the validation design, and fingerprints."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from skewtree.costs.matrix import encode_row_costs
from skewtree.data.changes import changes_gathered
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.encoding import encode_for_predicting
from skewtree.data.schema import spelling
from skewtree.data.sources import open_source
from skewtree.data.target import encode_labels, encode_numbers
from skewtree.model.file import model_json
from skewtree.model.fitted_model import FittedModel
from skewtree.model.recorded_columns import ROLE_WORDS
from skewtree.report.measure import Measurements
from skewtree.runtime.errors import counted, listing
from skewtree.tree.wording import printable

#: The hexadecimal digits that are shown of a SHA-256.
_DIGITS = 32


def record(model: FittedModel, measured: Measurements) -> list[tuple[str, str, str]]:
    """For each item: its name, words, and any text to be shown as code."""
    recipe, result = model.recipe.as_saved(), measured.held_out
    settings = ", ".join(f"{name}={value}" for name, value in recipe.parameters.items())
    found = [("Method", recipe.method, ""), ("Settings", "", settings)]
    if recipe.exponents:
        found.append(("Test costs", f"exponents {listing(recipe.exponents)}", ""))
    if search := recipe.search:
        words = f"by {search.by}, on the folds {search.cv} with seed {search.seed}, over"
        found.append(("Tuning", words, str(search.grid)))
    if roles := recipe.roles.given:
        named = (
            ROLE_WORDS[role].split(" (")[0] + f" from {name!r}" * bool(name)
            for role, name in roles.items()
        )
        found.append(("Roles", "; ".join(named), ""))
    if model.edits:
        found.append(("Edits", f"{len(model.edits):,}, as listed above", ""))
    if result is not None:
        seeded = "" if measured.leaves is not None else f", with seed {recipe.seed}"
        found.append(("Validation", f"{result.method}{seeded}", ""))
    if measured.resampled:
        samples = counted(len(measured.resampled.trees), "bootstrap sample")
        found.append(("Refits", f"{samples}, with seed {recipe.seed}", ""))
    for name, data, columns in (
        ("Training table", measured.train, model.schema.usable),
        ("Test table", measured.test, model.tree.used_columns),
    ):
        if data is not None:
            found.append((name, *fingerprint(model, data, list(columns))))
    found.append(
        ("Model", "SHA-256 starts", hashlib.sha256(model_json(model)).hexdigest()[:_DIGITS])
    )
    return [(name, printable(words), printable(code)) for name, words, code in found]


def fingerprint(model: FittedModel, data: Dataset, columns: list[int]) -> tuple[str, str]:
    """The table's size in words, and a hash of these columns, its target and its roles.

    Values are hashed in row order as the model reads them, so the file's format does not matter.
    """
    source, names = open_source(data.X), model.schema.names
    if source.names is not None and model.schema.named:
        columns = [column for column in columns if names[column] in source.names]
    with changes_gathered():
        table = encode_for_predicting(data.X, model.schema, columns, False, "skewtree")
    parts = [(names[column], table.columns[column]) for column in columns]
    digest = hashlib.sha256()
    for name, values in (*parts, *_other_columns(model, data, table.n_rows)):
        numbers = np.asarray(values, "<f8") + 0.0
        digest.update(f"{name!a}\n".encode())
        digest.update(np.where(np.isnan(numbers), np.nan, numbers).tobytes())
    size = f"{counted(table.n_rows, 'row')}, {counted(len(columns), 'column')} and the target"
    return f"{size}; fingerprint", digest.hexdigest()[:_DIGITS]


def _other_columns(model: FittedModel, data: Dataset, n_rows: int) -> Iterator[tuple[Any, Any]]:
    if model.is_regression:
        yield "", encode_numbers(data.y, n_rows)
    else:
        classes, codes = encode_labels(data.y, n_rows)
        yield list(map(spelling, classes.tolist())), codes
        if data.row_costs is not None and classes.tolist() == model.classes.tolist():
            yield (
                "row_costs",
                encode_row_costs(data.row_costs, classes.tolist(), codes, model.costs.actions),
            )
    roles = RowRoles.of(data, n_rows)._asdict()
    yield from ((role, values) for role, values in roles.items() if values is not None)
