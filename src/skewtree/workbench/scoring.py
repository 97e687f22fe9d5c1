"""Scoring a file with the open tree."""

import filecmp
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skewtree
from skewtree.data.changes import one_notice_of_changes
from skewtree.data.schema import Column
from skewtree.io.read import column_names, read_chunks
from skewtree.model.queue import queued_action, top_rows, with_savings
from skewtree.runtime.errors import noting
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.page_state import cells
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.project_table import PARTS, ProjectTable
from skewtree.workbench.records import ReadSettings, Scoring

_SHOWN_ROWS = 8
#: How many reasons a row gets, if the user asks for them.
REASONS = 3


def is_own_table(tree: OpenTree, path: Path) -> bool:
    return tree.table is not None and filecmp.cmp(path, tree.table.path, shallow=False)


def read_options(tree: OpenTree, path: Path, reading: ReadSettings) -> dict[str, Any]:
    """A model of format 1 does not record its words for missing, so its table's are given."""
    trained, options = tree.attempt.setup.reading, reading.given()
    if is_own_table(tree, path):
        options = trained.given() | options | {"kinds": reading.kinds}
    options |= {"na": trained.na + reading.na, "not_na": trained.not_na + reading.not_na}
    return options | {"spellings": reading.spellings or trained.spellings}


def score(
    tree: OpenTree, path: Path, reading: ReadSettings, wanted: Scoring, codes: Any, out: Path
) -> dict[str, Any]:
    """Write the model's predictions followed by the file's own columns, and summarise them.

    The tree's own table also gets the `part` that each row was in.
    """
    model, options, notices = tree.model, read_options(tree, path, reading), list[str]()
    schema, decisions = model.schema, list[pd.Series]()
    view: dict[str, Any] = {"name": path.name, "n_rows": 0}
    same_rows = is_own_table(tree, path) and not reading.given()
    parts = _parts(tree.table) if tree.table and tree.table.has("training") and same_rows else None

    def scored() -> Iterator[pd.DataFrame]:
        view["columns"], start = column_names(path, schema, **options), 0
        used = model.tree.used_columns if schema.named else range(len(schema.columns))
        amounts = [wanted.amount] if wanted.top and wanted.amount else []
        numbers = [Column(name, "numeric") for name in amounts]
        for features, kept in read_chunks(
            path, schema, used, view["columns"], numbers, amounts, **options
        ):
            if wanted.top:
                action, amount = queued_action(model, wanted.action), kept.get(wanted.amount)
                added = with_savings(model, features, action, amount, {})
            else:
                added = model.predict_frame(features)
            if wanted.reasons:
                added = added.join(_reasons(model.explain(features, top=REASONS, codes=codes)))
            if parts is not None:
                added["part"] = parts.reindex(range(start, start + len(added))).to_numpy()
            taken, start = [*added, *["row", "rank"] * bool(wanted.top)], start + len(added)
            yield added.join(kept.rename(columns={name: f"{name} (in the file)" for name in taken}))

    def summarised() -> Iterator[pd.DataFrame]:
        for frame in [top_rows(model, scored(), wanted.top)] if wanted.top else scored():
            view["n_rows"] += len(frame)
            view.setdefault("head", cells(frame.head(_SHOWN_ROWS).round(4)))
            decided = frame["prediction"].head(0) if model.is_regression else frame["prediction"]
            decisions.append(decided.value_counts())
            yield frame

    with noting(notices), one_notice_of_changes():
        skewtree.write_table(summarised(), out)
    totals = pd.concat(decisions).groupby(level=0).sum()
    return view | {
        "decisions": [[str(label), int(n)] for label, n in totals.items()],
        "notices": list(map(in_plain_words, notices)),
    }


def _reasons(explained: pd.DataFrame) -> pd.DataFrame:
    return explained.filter(regex=r"^(reason|code)_\d+$").astype("string")


def _parts(table: ProjectTable) -> pd.Series:
    """Each row's part in words. One whose cases are shared out lists how many each part has."""
    words = np.full(len(table.frame), "", dtype=object)
    for part, (rows, cases) in table.parts.items():
        own = PARTS[part] if cases is None else [f"{n} {PARTS[part]}" for n in cases.tolist()]
        words[rows] += np.where(words[rows] == "", "", ", ").astype(object) + np.array(own, object)
    return pd.Series(words).replace("", "left out")
