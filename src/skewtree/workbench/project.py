"""One table's saved work: its setup, its ways to fit and its trees."""

import re
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
from msgspec.structs import replace

import skewtree
from skewtree.estimators.model import Model
from skewtree.explanation.reason_codes import ReasonCodes
from skewtree.io.excel import is_workbook, sheet_names
from skewtree.io.read import read_as_written
from skewtree.methods import METHODS
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import replacing
from skewtree.workbench import recipes, setups
from skewtree.workbench.jobs import Fitted, Job, fitting, sizing
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.records import Attempt, Codes, MethodChoice, Mode, Saved, Setup, patched

FILE = "project.json"
SQUARED_ERROR = "Mean squared error"


def read_saved(folder: Path) -> Saved:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=Saved)


def _measure_of(model: Model) -> str:
    if model.is_regression:
        return SQUARED_ERROR
    names = {"balanced": "Balanced error", "equal": "Error rate"}
    return names.get(model.costs.kind, "Cost per row")


class Project:
    """One table with its setup and trees. Every use of it must hold `lock`."""

    def __init__(self, folder: Path, saved: Saved, lock: threading.Lock) -> None:
        self.folder, self.saved, self._lock = folder, saved, lock
        self.table: ProjectTable | None = None
        self.tree: OpenTree | None = None
        self.job: Job | None = None
        self._beside: OpenTree | None = None
        #: Why the table cannot be read, or the last tree cannot be opened.
        self.problem = ""
        try:
            if saved.has_table:
                self.set_up({})
            for attempt in saved.attempts:
                if not attempt.measure:  # which 0.1.0 did not record
                    with suppress(SkewtreeError):
                        _describe(attempt, model := skewtree.load(self._model_file(attempt)))
                        attempt.setup = setups.with_only_what_applied(model, attempt.setup)
            if saved.shown is not None:
                self.show(saved.shown)
        except SkewtreeError as error:
            self.problem = str(error)
        self.save()

    def save(self) -> None:
        with replacing(self.folder / FILE) as stream:
            stream.write(msgspec.json.encode(self.saved))

    @property
    def table_file(self) -> Path:
        return self.folder / "table" / self.saved.name

    @cached_property
    def sheets(self) -> list[str]:
        with suppress(SkewtreeError, OSError), self.table_file.open("rb") as stream:
            return sheet_names(stream) if is_workbook(stream) else []
        return []

    @property
    def setup(self) -> Setup:
        """As far as it applies to the table."""
        return self.table.setup if self.table else self.saved.setup

    def _table_for(self, setup: Setup) -> ProjectTable:
        for table in (self.table, self.tree and self.tree.table):
            if table and table.setup.reading == setup.reading:
                return table.under(setup)
        return ProjectTable(self.table_file, setup)

    def set_up(self, changes: dict[str, Any]) -> None:
        """Apply a merge patch. One that would make a usable table unusable is refused.

        For a table that is not yet readable, it is kept, so that the options tried so far add up.
        """
        saved, before = self.saved, self.table
        old = replace(saved.setup, target=self.setup.target or saved.setup.target)
        new = setups.changed(old, changes, saved.other_setups)
        others = setups.with_put_aside(saved.other_setups, old, new)
        try:
            table = self._table_for(new)
            if before and new.reading != old.reading and new.reading.sheet == old.reading.sheet:
                new, *others = (
                    setups.relabelled(each, before.frame, table.frame)
                    if each.reading.sheet == new.reading.sheet
                    else each
                    for each in (new, *others)
                )
            if not saved.attempts and not new.reading.sheet and (found := _sheet_found(table)):
                new = patched(new, {"reading": {"sheet": [found]}})
            self.table, self.problem = self._checked(table, new)
        except SkewtreeError as error:
            if before:
                raise
            self.problem = str(error)
        saved.setup, saved.other_setups = new, others

    def _checked(self, table: ProjectTable, setup: Setup) -> tuple[ProjectTable, str]:
        """The table under a setup. If a saved one fails, it is opened without a target."""
        try:
            (table := table.as_far_as_it_can(setup)).check()
        except SkewtreeError as error:
            if self.table or table.setup.target is None:
                raise
            return table.under(replace(table.setup, target=None)), str(error)
        return table, ""

    def readable(self) -> ProjectTable:
        if self.table is None:
            raise SkewtreeError("Open a table first.")
        return self.table

    def shown(self) -> OpenTree:
        if self.tree is None:
            raise SkewtreeError("There is no tree yet. Fit one, or load a saved model.")
        return self.tree

    def set_method(self, mode: Mode, changes: dict[str, Any]) -> None:
        """Turn to a way to fit, and change its settings. Each way has its own."""
        saved = self.saved
        known = saved.other_methods | {saved.method.mode: saved.method}
        saved.method = patched(known.pop(mode, recipes.first_choice(mode)), changes)
        saved.other_methods = known

    @property
    def method(self) -> MethodChoice:
        """The way to fit that the page shows, and that a fit would use."""
        saved, table = self.saved, self.readable()
        offered = recipes.methods_for(table)
        if saved.method.mode in offered:
            return recipes.suited(saved.method, table)
        mode = next(iter(offered))
        return recipes.suited(saved.other_methods.get(mode, recipes.first_choice(mode)), table)

    def fit(self) -> None:
        table = self.readable()
        table.rows("training")

        def keep(fitted: Fitted) -> None:
            method, chosen = fitted.method, METHODS[fitted.method.name]
            title = chosen.title + f", {method.mode}" * (method.mode in ("tuned", "guided"))
            attempt = Attempt(0, title, table.setup, method, tuning=fitted.tuning)
            attempt.editable = chosen.kind != "rules"
            attempt.steps = [] if method.mode == "guided" else None
            self._add(attempt, fitted.estimator, table)
            self.save()

        self._require_no_job()
        self.job = Job("fit", fitting(self.method, table), keep, self._lock)

    def measure_sizes(self) -> None:
        tree = self.shown()
        if not (tree.table and tree.is_counted):
            raise SkewtreeError("Sizes are measured on a table. Edit this model on one first.")

        def keep(lines: list[dict[str, Any]]) -> None:
            tree.attempt.sizes = lines
            self.save()

        self._require_no_job()
        self.job = Job("sizes", sizing(tree.first, tree.table), keep, self._lock)

    def resize(self, size: int) -> None:
        """Add the fit's tree of another size. The one that is shown stays, with its edits."""
        tree = self.shown()
        old, title = tree.attempt, tree.attempt.title.removesuffix(", resized")
        attempt = Attempt(0, f"{title}, resized", old.setup, old.method, old.source, old.editable)
        attempt.sizes, attempt.size = old.sizes, size
        resized = getattr(tree.fitted, f"with_{tree.first.tree.SIZE_NAME}")(size)
        self._add(attempt, resized, tree.table)

    def set_codes(self, path: Path) -> None:
        table = read_as_written(path)
        ReasonCodes(table, self.shown().model.schema)  # for its errors
        lines = table.astype(object).where(table.notna(), None).to_dict("records")
        self.saved.codes = Codes(path.name, lines)

    @property
    def codes(self) -> pd.DataFrame | None:
        return pd.DataFrame(self.saved.codes.lines) if self.saved.codes else None

    def _require_no_job(self) -> None:
        if self.job and self.job.running:
            raise SkewtreeError("A fit is running. Wait for it, or cancel it.")

    def cancel(self) -> None:
        if self.job:
            self.job.cancelled.set()

    def add_saved(self, model: Model, name: str, editable: bool) -> None:
        """A saved model is shown as it is. To be edited, it is counted on the training part."""
        table, setup = self.readable() if editable else self.table, self.setup
        if table:
            recorded = model.recipe.roles.given
            named = {field: recorded.get(role) for role, field in setups.ROLE_FIELDS.items()}
            named["target"] = model.target
            found = {field: column for field, column in named.items() if column in table.frame}
            used = [model.schema.names[i] for i in model.tree.used_columns]
            freed = {
                name: None for name in setups.ROLE_FIELDS.values() if getattr(setup, name) in used
            }
            setup = setups.with_costs_of(model, replace(setup, **freed | found))
            if not set(setup.row_costs.values()) <= set(table.frame.columns):
                setup = replace(setup, row_costs={})
            table = table.under(setup)
        title = f"{name}, on this table" if editable else name
        self._add(Attempt(0, title, setup, None, name, editable), model, table)

    def _add(self, attempt: Attempt, fitted: Any, table: ProjectTable | None) -> None:
        """`fitted` is a model, or an estimator with one."""
        attempt.number = len(self.saved.attempts) + 1
        attempt.test_rows = table.test_rows if table else ""
        tree = OpenTree(attempt, fitted, table)
        _describe(attempt, tree.first)
        attempt.leaves = tree.model.tree.size
        fitted.save(self._model_file(attempt))
        self.saved.attempts.append(attempt)
        self.tree, self.saved.shown = tree, attempt.number

    def show(self, number: int) -> None:
        self.tree, self.saved.shown, self._beside = self._opened(number), number, None

    def beside(self, number: int) -> OpenTree:
        """Another tree with its edits, to compare the shown one with."""
        if self._beside is None or self._beside.attempt.number != number:
            self._beside = self._opened(number)
        return self._beside

    def _opened(self, number: int) -> OpenTree:
        if not 1 <= number <= len(self.saved.attempts):
            raise SkewtreeError(f"There is no tree {number}.")
        attempt = self.saved.attempts[number - 1]
        table = self._table_for(attempt.setup) if self.table else None
        return OpenTree(attempt, skewtree.load(self._model_file(attempt)), table)

    def _model_file(self, attempt: Attempt) -> Path:
        return self.folder / f"tree-{attempt.number}.json"


def _describe(attempt: Attempt, model: Model) -> None:
    """Note what a model's cost is in, so that the list of trees need not load it."""
    attempt.measure = _measure_of(model)
    attempt.form = "rules" if model.is_rule_set else "card" if model.is_scorecard else "tree"
    if attempt.method is None and model.costs.kind != "rows":
        attempt.setup = setups.with_costs_of(model, attempt.setup)


def _sheet_found(table: ProjectTable) -> str | None:
    """The sheet that the reader chose among several. Once it is named, it can be come back to."""
    for notice in table.notices:
        if found := re.match(r"The table is read from the sheet '([^'\\]+)'\.", notice):
            return found[1]
    return None
