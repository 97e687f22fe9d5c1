"""The user's table under one setup: read, described and divided."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import skewtree
from skewtree.data.target import encode_labels, encode_weights
from skewtree.evaluation.splitters import Parts
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, noting
from skewtree.workbench.records import Setup

PARTS = ("training", "held_out", "test")


class PartRows(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None


class ProjectTable:
    def __init__(self, path: Path, setup: Setup) -> None:
        self.name, self.setup = path.name, setup
        self.notices: list[str] = []
        with noting(self.notices):
            self.table = skewtree.read_table(path, **setup.reading.given())
        self._rows: dict[str, PartRows] = {}

    def under(self, setup: Setup) -> "ProjectTable":
        """The same reading with another setup, keeping what was worked out and still holds."""
        other, old = copy.copy(self), self.setup
        other.setup = setup
        if setup.target != old.target:
            vars(other).pop("inspection", None)
        if any(getattr(setup, n) != getattr(old, n) for n in ("target", "weight", *PARTS[1:])):
            vars(other).pop("parts", None)
            vars(other).pop("class_weights", None)
            other._rows = {}
        return other

    @property
    def kinds(self) -> dict[str, Any]:
        """For `column_kinds`. The reader puts an order of levels into its column's type."""
        kinds = dict(self.setup.reading.kinds)
        for name, kind in kinds.items():
            if not isinstance(kind, str) and getattr(self.table[name].dtype, "ordered", False):
                kinds[name] = "ordinal"
        return kinds

    @property
    def roles(self) -> list[str]:
        """The columns that the tree must not see."""
        return [name for name in (self.setup.target, self.setup.weight) if name is not None]

    @cached_property
    def inspection(self) -> "skewtree.Inspection":
        with noting([]):
            return skewtree.inspect_table(self.table, self.setup.target, self.kinds)

    @cached_property
    def parts(self) -> Parts:
        setup = self.setup
        if setup.target is None:
            raise SkewtreeError("Choose the column to predict first.")
        if setup.target == setup.weight:
            raise SkewtreeError("The target cannot be the weight as well.")
        return skewtree.split_rows(self.table[setup.target], setup.held_out, setup.test)

    def rows(self, part: str) -> PartRows:
        if part not in self._rows:
            rows, weight = self.table.iloc[getattr(self.parts, part)], self.setup.weight
            weights = None if weight is None else rows[weight]
            self._rows[part] = PartRows(
                rows.drop(columns=self.roles), rows[self.setup.target], weights
            )
        return self._rows[part]

    @cached_property
    def class_weights(self) -> Floats:
        """Of the training part, in the order of the sorted classes."""
        _, y, weights = self.rows("training")
        labels = encode_labels(y, len(y))
        return np.bincount(labels.codes, encode_weights(weights, len(y))).astype(np.float64)

    def has(self, part: str) -> bool:
        return self.setup.target is not None and len(getattr(self.parts, part)) > 0
