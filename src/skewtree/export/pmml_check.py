"""Scoring rows with a PMML file, in the JPMML evaluator."""

import datetime
import os
import shutil
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.schema import Column, spelling
from skewtree.data.table import Table
from skewtree.explanation.reason_lists import ReasonLists
from skewtree.export.pmml import (
    adverse_side,
    input_type,
    pmml_outputs,
    reason_code,
    tree_pmml,
)
from skewtree.export.samples import CheckSample, SampleColumn
from skewtree.model.fitted_model import FittedModel, output_names
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import optional
from skewtree.tree.card import Scorecard


def run_pmml(
    model: FittedModel, sample: CheckSample, table: Table, lists: ReasonLists | None
) -> tuple[list[Any], str]:
    """Each row's outputs. A row whose reason codes are wrong gets one more, and so differs."""
    text = tree_pmml(model, lists)
    columns = {
        model.schema.names[i]: _given(model.schema.columns[i], cells, table.columns[i])
        for i, cells in sample.cells.items()
    }
    inputs = pd.DataFrame(columns or {"row": [0] * table.n_rows}, dtype=object)
    results = _evaluated(text, inputs)[pmml_outputs(model, lists)].astype(object)
    decisions = {spelling(each): each for each in model.decisions.tolist()}
    n_outputs, found = len(output_names(model)), list[Any]()
    expected = _reason_codes(model, lists, table)
    for row, codes in zip(
        results.where(results.notna(), None).to_numpy().tolist(), expected, strict=True
    ):
        if row[0] is None:
            found.append((None,))
            continue
        reasons = [code for code in row[n_outputs:] if code is not None]
        wrong = [] if reasons == codes else [reasons]
        found.append(
            (decisions.get(spelling(row[0]), row[0]), int(row[1]), *row[2:n_outputs], *wrong)
        )
    return (
        found,
        f"Ran the file in the JPMML evaluator on {sample.name}'s values, as skewtree read them.",
    )


def _given(column: Column, cells: SampleColumn, encoded: Any) -> list[Any]:
    kind = input_type(column)
    if kind == "string":
        return [None if value is None else spelling(value) for value in cells.values]
    if column.has_levels and cells.form != "text":
        convert = bool if kind == "boolean" else float
        return [None if value is None else convert(value) for value in cells.values]
    if column.has_levels:  # numbers that came as text: any other number is a new level
        levels = [*column.levels, None, max([0, *map(float, column.levels)]) * 2 + 1]
        return [levels[code] for code in np.nan_to_num(encoded, nan=-2).astype(int).tolist()]
    start = datetime.datetime(1970, 1, 1)
    read: Any = {
        "boolean": bool,
        "double": float,
        "dateTime": lambda value: (start + datetime.timedelta(microseconds=int(value))).isoformat(),
    }[kind]
    return [read(value) if value == value else None for value in encoded.tolist()]


def _evaluated(text: str, inputs: pd.DataFrame) -> pd.DataFrame:
    jpmml = optional("jpmml_evaluator", "pmml")
    try:
        evaluator = jpmml.make_evaluator(text.encode(), backend=_java())
        return evaluator.evaluateAll(inputs, error_col=None, parallelism=1)[0]
    except jpmml.JavaError as error:
        raise SkewtreeError(f"JPMML could not run the check: {error}") from error


@cache
def _java() -> Any:
    """The evaluator, in a Java process that ends with this one and answers only to it."""
    if shutil.which("java") is None:
        raise SkewtreeError("Checking PMML needs Java 11 or later, and `java` is not on the PATH.")
    bridge = optional("jpmml_evaluator.py4j", "pmml")
    jars = os.pathsep.join(map(str, sorted(Path(bridge.__file__).parent.glob("*/*.jar"))))
    gateway = bridge.JavaGateway.launch_gateway(classpath=jars, die_on_exit=True, enable_auth=True)
    return bridge.Py4JBackend(gateway)


def _reason_codes(model: FittedModel, lists: ReasonLists | None, table: Table) -> list[list[str]]:
    """Each row's reasons for more risk. As PMML has it, those with one code are added up."""
    totals = [Counter[str]() for _ in range(table.n_rows)]
    if lists is None or not isinstance(card := model.tree, Scorecard):
        return [[] for _ in totals]
    side = adverse_side(model, card)
    for reason in (reason for item in card.items for reason in lists.of_item(item)):
        for row in np.flatnonzero(np.all([test.holds(table) for test in reason.tests], axis=0)):
            totals[row][reason_code(reason)] += reason.effect * side  # type: ignore[assignment]
    return [
        [code for code, points in each.most_common(lists.width) if points >= 0] for each in totals
    ]
