"""Aligning a table with a fitted model's columns, levels and classes, so that it can be edited."""

import dataclasses
from typing import Any

import msgspec
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import clone

from skewtree.data.dataset import Dataset
from skewtree.data.schema import Column, Schema, spelling
from skewtree.data.sources import open_source
from skewtree.data.table import Table, blank
from skewtree.estimators.model import Model
from skewtree.fitting.prepare import Prepared
from skewtree.fitting.refit import estimator_of
from skewtree.methods import METHODS
from skewtree.model.recorded_columns import own_columns
from skewtree.runtime.errors import SkewtreeError, listing, notify
from skewtree.runtime.threads import Threads
from skewtree.search.binning import bin_table


def fitted_for_editing(tree: Any, data: Dataset) -> Any:
    """The tree or scorecard to edit, as a model or an estimator, fitted first if need be."""
    name = tree.recipe.method if isinstance(tree, Model) else getattr(tree, "_method", None)
    if name not in METHODS or METHODS[name].kind not in ("tree", "card"):
        raise SkewtreeError(
            "Only a scorecard, or a tree of TreeClassifier, AutoTreeClassifier or TreeRegressor, "
            "can be edited, "
            f"not {name if isinstance(tree, Model) else type(tree).__name__}."
        )
    is_fitted = isinstance(tree, Model) or hasattr(tree, "model_")
    return tree if is_fitted else clone(tree).fit(*data[:2], **data.roles)


def within_table(model: Model, X: Any) -> Model:
    """The model, ignoring the columns that the table lacks and that its tree never asks about."""
    names, schema = open_source(X).names, model.schema
    if names is None or not schema.named:
        return model
    idle = {schema.names[i] for i in schema.usable if i not in model.tree.used_columns}
    if not (absent := sorted(idle.difference(names))):
        return model
    notify(f"The table lacks {listing(absent)}, which the tree does not use. Nor can its edits.")
    columns = (Column(c.name, "ignore") if c.name in absent else c for c in schema.columns)
    return dataclasses.replace(model, schema=Schema(tuple(columns), True), other_sizes=())


def prepared_for(model: Model, data: Dataset, threads: Threads) -> Prepared:
    """Encode the rows by the model's recipe and level codes. New levels are appended."""
    X = data.X
    if model.costs.kind == "rows" and data.row_costs is None:
        raise SkewtreeError("The tree was fitted on per-row costs. Give them as row_costs.")
    X = own_columns(model, X)
    if not (model.schema.named and open_source(X).names) and (
        (width := open_source(X).shape[1]) != len(model.schema.columns)
    ):
        raise SkewtreeError(
            f"The table has {width} columns, but the tree was fitted on "
            f"{len(model.schema.columns)}."
        )
    prepared = estimator_of(model)._prepare(data._replace(X=_named(X, model.schema)), threads)
    training = prepared.training
    if training.classes != model.classes.tolist():
        raise SkewtreeError(
            f"The table's classes are {listing(training.classes)}, but the tree's are "
            f"{listing(model.classes.tolist())}."
        )
    if all(
        a.levels == b.levels
        for a, b in zip(training.schema.columns, model.schema.columns, strict=True)
    ):
        return prepared._replace(training=dataclasses.replace(training, schema=model.schema))
    schema, table = _recoded(training.schema, training.table, model.schema)
    training = dataclasses.replace(
        training, schema=schema, table=table, bins=bin_table(table, schema, threads)
    )
    return prepared._replace(training=training)


def _named(X: Any, schema: Schema) -> Any:
    """The table with every column of the model, by the model's names. Unused ones may be absent."""
    names = open_source(X).names
    if names is None and schema.named:
        return pd.DataFrame(X, columns=schema.names)
    if names is None or names == schema.names:
        return X
    frame = nw.from_native(pd.DataFrame(X) if isinstance(X, dict) else X, eager_only=True)
    frame = frame.rename(
        dict(zip(frame.columns, names if schema.named else schema.names, strict=True))
    )
    absent = [nw.lit(0.0).alias(name) for name in schema.names if name not in frame.columns]
    return frame.with_columns(*absent).select(schema.names).to_native()


def _recoded(own: Schema, table: Table, wanted: Schema) -> tuple[Schema, Table]:
    columns, values = [], []
    for found, column, codes in zip(own.columns, wanted.columns, table.columns, strict=True):
        if column.kind == "ignore":
            codes = blank(table.n_rows)
        elif column.has_levels and found.levels != column.levels:
            known = set(map(spelling, column.levels))
            new = [level for level in found.levels if spelling(level) not in known]
            column = msgspec.structs.replace(column, levels=(*column.levels, *new))
            place = {spelling(level): code for code, level in enumerate(column.levels)}
            lookup = np.array([*(place[spelling(level)] for level in found.levels), np.nan])
            codes = lookup[np.nan_to_num(codes, nan=-1).astype(np.intp)]
        columns.append(column)
        values.append(codes)
    return Schema(tuple(columns), wanted.named), Table(values, table.n_rows)
