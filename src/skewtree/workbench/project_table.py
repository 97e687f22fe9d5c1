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
    """A project's table as a frame, with its inspection and its training and held-out parts."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self.name, self.setup = path.name, setup
        self.notices: list[str] = []
        with noting(self.notices):
            self.frame = skewtree.read_table(path, **setup.reading.given())
        self._rows: dict[str, PartRows] = {}

    def under(self, setup: Setup) -> "ProjectTable":
        """A copy with another setup that reads the file alike, keeping the valid caches."""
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
            if not isinstance(kind, str) and getattr(self.frame[name].dtype, "ordered", False):
                kinds[name] = "ordinal"
        return kinds

    @property
    def roles(self) -> list[str]:
        """The columns that the tree must not see."""
        return [name for name in (self.setup.target, self.setup.weight) if name is not None]

    @cached_property
    def inspection(self) -> "skewtree.Inspection":
        with noting([]):
            return skewtree.inspect_table(self.frame, self.setup.target, self.kinds)

    @cached_property
    def parts(self) -> Parts:
        setup = self.setup
        if setup.target is None:
            raise SkewtreeError("Choose the column to predict first.")
        if setup.target == setup.weight:
            raise SkewtreeError("The target cannot be the weight as well.")
        return skewtree.split_rows(self.frame[setup.target], setup.held_out, setup.test)

    def rows(self, part: str) -> PartRows:
        if part not in self._rows:
            rows, weight = self.frame.iloc[getattr(self.parts, part)], self.setup.weight
            weights = None if weight is None else rows[weight]
            self._rows[part] = PartRows(
                rows.drop(columns=self.roles), rows[self.setup.target], weights
            )
        return self._rows[part]

    @cached_property
    def class_weights(self) -> Floats:
        """The training part's weight in each class, in sorted order."""
        _, y, weights = self.rows("training")
        labels = encode_labels(y, len(y))
        return np.bincount(labels.codes, encode_weights(weights, len(y))).astype(np.float64)

    def has(self, part: str) -> bool:
        return self.setup.target is not None and len(getattr(self.parts, part)) > 0
