"""The user's table under one setup: read, described and divided."""

import copy
import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec.structs import replace

import skewtree
from skewtree.costs.actions import capacities, parse_actions, parse_capacity
from skewtree.costs.matrix import Costs, resolve_costs
from skewtree.data.dataset import Dataset, RowRoles
from skewtree.data.schema import spelling
from skewtree.data.target import encode_labels
from skewtree.fitting.targets import read_targets
from skewtree.runtime.errors import SkewtreeError, listing, noting
from skewtree.training.folds import Selection
from skewtree.workbench.problems import rows_counted_in
from skewtree.workbench.records import Setup
from skewtree.workbench.setups import ROLE_FIELDS, hold_out_alike, only, plain

PARTS = {"training": "training", "held_out": "held-out", "test": "final test"}


class ProjectTable:
    """A project's table as a frame, with its inspection and its training and held-out parts."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self.path, self.setup = path, setup
        self.notices: list[str] = []
        with noting(self.notices):
            self.frame = skewtree.read_table(path, **setup.reading.given())
        self._rows: dict[str, Dataset] = {}

    def under(self, setup: Setup) -> ProjectTable:
        """A copy with another setup that reads the file alike, keeping the valid caches."""
        other, old = copy.copy(self), self.setup
        other.setup = setup
        vars(other).pop("training_costs", None)
        if setup.target != old.target:
            vars(other).pop("inspection", None)
        if not hold_out_alike(setup, old):
            vars(other).pop("parts", None)
        if "parts" not in vars(other) or plain(setup).row_costs != plain(old).row_costs:
            other._rows = {}
        return other

    def as_far_as_it_can(self, wanted: Setup) -> ProjectTable:
        """A copy with as much of a setup as applies here. A declared target is the default."""
        frame = self.frame
        if absent := [name for name in wanted.reading.kinds if name not in frame]:
            raise SkewtreeError(f"The table has no column {listing(absent)}.")
        gone = {name: None for name in ROLE_FIELDS.values() if getattr(wanted, name) not in frame}
        target = wanted.target if wanted.target in frame else frame.attrs.get("target")
        row_costs = {said: name for said, name in wanted.row_costs.items() if name in frame}
        table = self.under(replace(wanted, target=target, row_costs=row_costs, **gone))
        classes, kinds = table.classes, table.inspection.columns["kind"]
        usable = set(kinds.index[kinds != "ignore"]).difference(table.roles)
        ordered = {name for name in usable if kinds[name] != "nominal" and len(classes) <= 2}
        actions = wanted.actions if wanted.costs in ("matrix", "rows") and classes else []
        decisions, matrix = actions or classes, only(wanted.matrix, classes)
        setup = replace(
            table.setup,
            actions=actions,
            capacity=only(wanted.capacity, decisions),
            matrix={truth: only(own, decisions) for truth, own in matrix.items()},
            row_costs=only(row_costs, decisions),
            prices=only(wanted.prices, usable),
            risk=wanted.risk if wanted.risk in classes else None,
            monotone=only(wanted.monotone, ordered),
        )
        return table.under(setup)

    def check(self) -> None:
        """Raise what is wrong with the kinds, the roles or the parts."""
        found, setup = self.inspection, self.setup
        for name, kind in setup.reading.kinds.items():
            doubts = [doubt for doubt in found.doubts if repr(name) in doubt]
            if doubts and kind != "ignore":
                raise SkewtreeError(doubts[0])
        if setup.target is None:
            return
        if found.columns.at[setup.target, "kind"] == "date":
            raise SkewtreeError(
                f"{setup.target!r} holds dates, which cannot be predicted. Choose a column of "
                "classes or numbers."
            )
        named = [getattr(setup, name) for name in ("target", *ROLE_FIELDS.values())]
        if twice := [name for name in named if name is not None and named.count(name) > 1]:
            raise SkewtreeError(f"The column {twice[0]!r} cannot have two roles.")
        for part in ("held_out", "test"):
            if getattr(setup, part) and not self.has(part) and (setup.group or setup.time):
                raise SkewtreeError(
                    f"No rows are left for the {PARTS[part]} part: there are too few groups or "
                    "times, or every group begins before that part does."
                )

    @property
    def _given_kinds(self) -> dict[str, Any]:
        """The reader puts an order of levels into its column's type."""
        kinds = dict(self.setup.reading.kinds)
        for name, kind in kinds.items():
            if not isinstance(kind, str) and getattr(self.frame[name].dtype, "ordered", False):
                kinds[name] = "ordinal"
        return kinds

    @property
    def kinds(self) -> dict[str, Any]:
        """For `column_kinds`. A column that cannot be used as it stands is ignored."""
        columns = self.inspection.columns
        doubted = columns.index[(columns["kind"] == "ignore") & ~columns["identifier"]]
        kinds = dict.fromkeys(doubted, "ignore") | self._given_kinds
        return {name: kind for name, kind in kinds.items() if name not in self.roles}

    @property
    def role_columns(self) -> dict[str, Any]:
        """By the arguments of `fit` after `X` and `y`: a column's name, or one by decision."""
        named = {role: getattr(self.setup, name) for role, name in ROLE_FIELDS.items()}
        named["row_costs"] = plain(self.setup).row_costs or None
        return {role: name for role, name in named.items() if name is not None}

    @property
    def roles(self) -> list[str]:
        """The columns that the tree must not see."""
        named = self.role_columns
        names = [self.setup.target, *named.pop("row_costs", {}).values(), *named.values()]
        return list(dict.fromkeys(name for name in names if name is not None))

    @cached_property
    def inspection(self) -> "skewtree.Inspection":
        with noting([]):
            return skewtree.inspect_table(self.frame, self.setup.target, self._given_kinds)

    @property
    def classes(self) -> list[str]:
        return [spelling(label) for label in self.inspection.classes.index.tolist()]

    @property
    def divides_cases(self) -> bool:
        """Whether a row's cases are shared out among the parts."""
        setup = self.setup
        return setup.count is not None and setup.group is None and setup.time is None

    @cached_property
    def parts(self) -> dict[str, Selection]:
        if self.setup.target is None:
            raise SkewtreeError("Choose the column to predict first.")
        whole, shares = self._dataset(self.frame), (self.setup.held_out, self.setup.test)
        labelled = np.flatnonzero(whole.y.notna())
        with rows_counted_in(labelled):
            RowRoles.of(self._dataset(self.frame.iloc[labelled]), len(labelled))
        with rows_counted_in(np.arange(len(self.frame))):
            if self.divides_cases:
                cases = skewtree.split_cases(whole.y, whole.counts, *shares)
                found = [Selection(np.flatnonzero(each), each[each > 0]) for each in cases]
            else:
                rows = skewtree.split_rows(whole.y, *shares, groups=whole.groups, times=whole.times)
                found = list(map(Selection, rows))
        return dict(zip(PARTS, found, strict=True))

    def _dataset(self, rows: pd.DataFrame) -> Dataset:
        roles = {
            role: {k: rows[n] for k, n in name.items()} if isinstance(name, dict) else rows[name]
            for role, name in self.role_columns.items()
        }
        return Dataset(rows.drop(columns=self.roles), rows[self.setup.target], **roles)

    def rows(self, part: str) -> Dataset:
        if part not in self._rows:
            positions, cases = self.parts[part]
            rows = self.frame.iloc[positions]
            if cases is not None:
                rows = rows.assign(**{str(self.setup.count): cases})
            self._rows[part] = self._dataset(rows)
        return self._rows[part]

    def has(self, part: str) -> bool:
        return self.setup.target is not None and len(self.parts[part].positions) > 0

    def size(self, part: str) -> int:
        """In cases, which are rows unless there are counts."""
        positions, cases = self.parts[part]
        if cases is None and self.setup.count is not None:
            cases = self.frame[self.setup.count].iloc[positions]
        return len(positions) if cases is None else int(cases.sum())

    @property
    def unit(self) -> str:
        return "row" if self.setup.count is None else "case"

    @property
    def test_rows(self) -> str:
        """A name that changes whenever the final test's rows do."""
        if not self.has("test"):
            return ""
        setup, arrays = self.setup, self.parts["test"]
        about = msgspec.json.encode([replace(setup.reading, kinds={}), setup.target])
        content = about + b"".join(each.tobytes() for each in arrays if each is not None)
        return f"-{hashlib.sha256(content).hexdigest()[:16]}"

    @property
    def cost(self) -> Any:
        """The `cost` parameter. Per-row costs take the place of its default."""
        setup = self.setup
        return {"matrix": setup.matrix, "rows": "balanced"}.get(setup.costs, setup.costs)

    @cached_property
    def training_costs(self) -> tuple[list[Any], Costs]:
        """The classes and their costs as a fit would find them, or else its complaint."""
        setup, rows = self.setup, self.rows("training")
        actions = parse_actions(setup.actions or None)
        priced: list[Any] = [setup.row_costs] * (setup.costs == "rows") or [
            setup.matrix.get(truth, {}) for truth in self.classes if actions
        ]
        if lacking := [d for d in actions or self.classes if any(d not in own for own in priced)]:
            wanted = "choose the column with the" if setup.costs == "rows" else "type every"
            raise SkewtreeError(f"Under Costs, {wanted} cost of {listing(lacking)}.")
        classes = sorted(self.inspection.classes.index.tolist())
        capacities(parse_capacity(setup.capacity), classes, actions)
        given = resolve_costs(self.cost, classes, np.ones(len(classes)), actions)
        with rows_counted_in(self.parts["training"].positions):
            labelled = rows._replace(y=encode_labels(rows.y, len(rows.y)))
            return classes, read_targets(labelled, len(rows.y), classes, given).costs
