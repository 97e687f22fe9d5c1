"""`inspect_table`: how a table's columns and target will be read, before a tree is fitted."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.conversion import as_levels
from skewtree.data.encoding import ColumnKinds, check_shape, encode_for_fitting, kinds_by_position
from skewtree.data.inference import is_identifier
from skewtree.data.schema import Column
from skewtree.data.sources import Source, open_source
from skewtree.data.target import MOST_CLASSES
from skewtree.data.words import column_named
from skewtree.fitting.leaks import SUSPICIOUS, accuracy_alone, quartiles
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.options import is_word
from skewtree.runtime.output import aligned
from skewtree.tree.wording import printable, quoted, threshold_words

#: A numeric target with more values than this is summarised by its range.
_MOST_NUMBERED_CLASSES = 50


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What `inspect_table` found. Printing it gives the summary.

    Attributes
    ----------
    n_rows : int
    columns : DataFrame
        One row per column of the table: its `kind`, `missing` share, number of `distinct` values,
        `values` in words, whether it is an `identifier`, and the balanced accuracy that it reaches
        `alone`.
    target : str or None
    classes : Series
        The number of rows of each class. It is empty without a target, or for a numeric one.
    doubts : tuple of str
        What a fit would refuse, each with its remedy.

    Examples
    --------
    >>> inspection = st.inspect_table(X)
    >>> inspection.columns.loc["age", "kind"], inspection.identifiers
    ('numeric', [])
    """

    n_rows: int
    columns: pd.DataFrame
    target: str | None
    classes: pd.Series
    doubts: tuple[str, ...] = ()

    @property
    def identifiers(self) -> list[str]:
        """The columns that look like IDs, which a tree does not use unless given a kind."""
        return self.columns.index[self.columns["identifier"]].tolist()

    @property
    def suspects(self) -> list[str]:
        """Columns that predict the target so well that they may have been derived from it."""
        return self.columns.index[self.columns["alone"] >= SUSPICIOUS].tolist()

    def summary(self) -> str:
        """The columns, the classes and any warnings, as text.

        Returns
        -------
        str

        Examples
        --------
        >>> print(st.inspect_table(X[["age", "housing"]]).summary())
        1,000 rows, 2 columns
          column   kind     missing  distinct  values
          age      numeric                 53  19 to 75
          housing  nominal                  3  for free, own, rent
        """
        lines = [["column", "kind", "missing", "distinct", "values"]]
        for each in self.columns.itertuples():
            share = "<0.1%" if each.missing < 0.001 else f"{each.missing:.1%}"
            missing = share if each.missing else ""
            lines.append(
                [quoted(each.Index), each.kind, missing, f"{each.distinct:,}", each.values]
            )
        size = f"{counted(self.n_rows, 'row')}, {counted(len(self.columns), 'column')}"
        parts = [f"{size}\n{aligned(lines, left=(0, 1, 4))}"]
        if len(self.classes):
            shares = [
                [quoted(label), f"{count:,}", f"{count / self.n_rows:.1%}"]
                for label, count in self.classes.items()
            ]
            parts.append(f"Classes of {quoted(self.target)}\n{aligned(shares)}")
        if self.identifiers:
            names = ", ".join(map(quoted, self.identifiers))
            parts.append(f"Likely IDs, which the tree does not use unless given a kind: {names}")
        if self.suspects:
            scores = [[quoted(n), f"{self.columns.at[n, 'alone']:.1%}"] for n in self.suspects]
            parts.append(
                "Suspiciously good alone, by balanced accuracy on held-out rows. Drop any that is "
                f"known only after the outcome.\n{aligned(scores)}"
            )
        if self.doubts:
            listed = "\n".join(f"  {printable(doubt)}" for doubt in self.doubts)
            parts.append(f"Doubts, which must be settled before a fit\n{listed}")
        return "\n\n".join(parts)

    __repr__ = summary


def inspect_table(
    table: Any, target: str | None = None, column_kinds: ColumnKinds | None = None
) -> Inspection:
    """Each column's kind, levels and missing share, the class balance, IDs and likely leaks.

    Parameters
    ----------
    table : table
        A frame, such as `read_table` gives.
    target : str, optional
        The column to predict.
    column_kinds : mapping, optional
        As for `TreeClassifier`.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> table = st.read_table("examples/german_credit.csv")
    >>> st.inspect_table(table, "class").classes.to_dict()
    {'good': 700, 'bad': 300}
    """
    source = open_source(table)
    check_shape(source.shape)
    names = source.names or [f"x{i}" for i in range(source.shape[1])]
    target = target and column_named(target, names, "target")
    kinds = kinds_by_position(column_kinds, names)
    columns, values, ignored, identifiers, doubts = {}, {}, [], [], []
    for i, name in enumerate(names):
        raw = source.column(i)
        alone = Source((source.shape[0], 1), [name], lambda _, raw=raw: raw)  # type: ignore[misc]
        try:
            if i not in kinds and len(names) > 1 and is_identifier(raw, name):
                identifiers.append(name)
            elif not is_word(kinds.get(i), "ignore"):
                schema, encoded, _ = encode_for_fitting(
                    alone, {0: kinds[i]} if i in kinds else None, False
                )
                columns[name], values[name] = schema.columns[0], encoded.columns[0]
                continue
        except SkewtreeError as error:
            doubts.append(str(error))
        ignored.append(name)
        columns[name], values[name] = _as_it_stands(source, i)

    classes, score = pd.Series([], dtype=int), None
    if target:
        classes, score = _classes(columns[target], values[target])
    facts = pd.DataFrame(map(_facts, columns.values(), values.values(), strict=True), index=names)
    facts["identifier"] = [name in identifiers and name != target for name in names]
    features = [name for name in columns if name not in ignored and name != target]
    facts.loc[[name for name in ignored if name != target], "kind"] = "ignore"
    facts["alone"] = pd.Series(
        {name: score(columns[name], values[name]) for name in features} if score else {},
        dtype=float,
    )
    return Inspection(source.shape[0], facts, target, classes, tuple(doubts))


def _as_it_stands(source: Source, position: int) -> tuple[Column, Floats]:
    """Encode an ignored column as nominal, with any number of levels, in order of appearance."""
    raw = as_levels(source.column(position))
    column = Column("", "nominal", tuple(raw.levels))
    return column, np.where(raw.values < 0, np.nan, raw.values)


def _facts(column: Column, values: Floats) -> dict[str, Any]:
    """One column's row of `Inspection.columns`."""
    known = values[~np.isnan(values)]
    found = np.unique(known)
    if column.has_levels:
        shown = [quoted(column.levels[int(code)]) for code in found[:5]]
        shown = [f"{level[:21]}..." if level[24:] else level for level in shown]
        words = (" < " if column.kind == "ordinal" else ", ").join(
            shown + ["..."] * (len(found) > 5)
        )
    elif column.kind == "boolean":
        words = ", ".join(str(bool(value)) for value in found)
    else:
        ends = dict.fromkeys([*found[:1], *found[-1:]])
        words = " to ".join(threshold_words(value, column) for value in ends)
    missing = 1 - len(known) / len(values)
    return {"kind": column.kind, "missing": missing, "distinct": len(found), "values": words}


def _classes(
    target: Column, y: Floats
) -> tuple[pd.Series, Callable[[Column, Floats], float] | None]:
    """The class counts, and the function that scores one column alone against the target."""
    known = ~np.isnan(y)
    found, counts = np.unique(y[known], return_counts=True)
    if not target.has_levels and (len(found) > _MOST_NUMBERED_CLASSES or (found % 1).any()):
        return pd.Series([], dtype=int), accuracy_alone(quartiles(y))
    label = bool if target.kind == "boolean" else int
    labels = [target.levels[int(v)] if target.has_levels else label(v) for v in found]
    classes = pd.Series(counts, index=labels).sort_values(ascending=False, kind="stable")
    return classes, accuracy_alone(y) if len(found) <= MOST_CLASSES else None
