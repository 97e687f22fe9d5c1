"""Scoring a file with the open tree."""

import filecmp
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skewtree
from skewtree.data.changes import one_notice_of_changes
from skewtree.io.read import column_names, read_chunks
from skewtree.runtime.errors import noting
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.page_state import cells
from skewtree.workbench.problems import in_plain_words
from skewtree.workbench.project_table import PARTS, ProjectTable
from skewtree.workbench.records import ReadSettings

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
    tree: OpenTree, path: Path, reading: ReadSettings, with_reasons: bool, out: Path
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
        names = column_names(path, schema, **options)
        used = model.tree.used_columns if schema.named else range(len(schema.columns))
        for features, kept in read_chunks(path, schema, used, names, **options):
            added, start = model.predict_frame(features), view["n_rows"]
            if with_reasons:
                added = added.join(_reasons(model.explain(features, top=REASONS)))
            if parts is not None:
                added["part"] = parts.reindex(range(start, start + len(added))).to_numpy()
            apart = {name: f"{name} (in the file)" for name in added.columns}
            frame = added.join(kept.rename(columns=apart))
            view["n_rows"] += len(frame)
            view.setdefault("head", cells(frame.head(_SHOWN_ROWS).round(4)))
            decided = added["prediction"].head(0) if model.is_regression else added["prediction"]
            decisions.append(decided.value_counts())
            yield frame

    with noting(notices), one_notice_of_changes():
        skewtree.write_table(scored(), out)
    totals = pd.concat(decisions).groupby(level=0).sum()
    return view | {
        "decisions": [[str(label), int(n)] for label, n in totals.items()],
        "notices": list(map(in_plain_words, notices)),
    }


def _reasons(explained: pd.DataFrame) -> pd.DataFrame:
    return explained.filter(regex=r"^reason_\d+$").astype("string")


def _parts(table: ProjectTable) -> pd.Series:
    """Each row's part in words. One whose cases are shared out lists how many each part has."""
    words = np.full(len(table.frame), "", dtype=object)
    for part, (rows, cases) in table.parts.items():
        own = PARTS[part] if cases is None else [f"{n} {PARTS[part]}" for n in cases.tolist()]
        words[rows] += np.where(words[rows] == "", "", ", ").astype(object) + np.array(own, object)
    return pd.Series(words).replace("", "left out")
