"""The work on one table, kept in a folder: a copy of the table, the settings and every tree."""

import threading
from pathlib import Path

import msgspec

import skewtree
from skewtree.methods import METHODS
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.writing import replacing
from skewtree.workbench.fitting import Fitted, Job
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.records import Attempt, MethodChoice, ReadSettings, Saved, Setup
from skewtree.workbench.sheet import ProjectTable

FILE = "project.json"


def read_saved(folder: Path) -> Saved:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=Saved)


class Project:
    """Every use of it must hold `lock`."""

    def __init__(self, folder: Path, saved: Saved, lock: threading.Lock) -> None:
        self.folder, self.saved, self._lock = folder, saved, lock
        self.sheet: ProjectTable | None = None
        self.tree: OpenTree | None = None
        self.job: Job | None = None
        #: Why the table cannot be read, or the last tree cannot be opened.
        self.problem = ""
        try:
            if saved.has_table:
                self.set_up(saved.setup)
            if saved.shown is not None:
                self.show(saved.shown)
        except SkewtreeError as error:
            self.problem = str(error)
        self.save()

    def save(self) -> None:
        with replacing(self.folder / FILE) as stream:
            stream.write(msgspec.json.encode(self.saved))

    def _sheet_for(self, setup: Setup) -> ProjectTable:
        for sheet in (self.sheet, self.tree and self.tree.sheet):
            if sheet and sheet.setup.reading == setup.reading:
                return sheet.under(setup)
        return ProjectTable(self.folder / "table" / self.saved.name, setup)

    def set_up(self, setup: Setup) -> None:
        """A table that was readable stays so. One that was not keeps the options tried so far."""
        try:
            sheet = self._sheet_for(setup)
            sheet = sheet.under(setup := _within(setup, sheet))
            sheet.inspection  # noqa: B018  (it checks the kinds)
            if setup.target is not None:
                sheet.parts  # noqa: B018
        except SkewtreeError as error:
            if self.sheet:
                raise
            self.problem = str(error)
        else:
            self.sheet, self.problem = sheet, ""
        self.saved.setup = setup

    def readable(self) -> ProjectTable:
        if self.sheet is None:
            raise SkewtreeError("Open a table first.")
        return self.sheet

    def shown(self) -> OpenTree:
        if self.tree is None:
            raise SkewtreeError("There is no tree yet. Fit one, or load a saved model.")
        return self.tree

    def fit(self) -> None:
        if self.job and self.job.running:
            raise SkewtreeError("A fit is running. Wait for it, or cancel it.")
        self.job = Job(self.saved.method, self.readable(), self._keep)

    def cancel(self) -> None:
        if self.job:
            self.job.cancelled.set()

    def _keep(self, job: Job, fitted: Fitted) -> None:
        method = fitted.method
        title = METHODS[method.name].title + f", {method.mode}" * (
            method.mode in ("tuned", "guided")
        )
        attempt = Attempt(0, title, job.sheet.setup, method, tuning=fitted.tuning)
        attempt.steps = [] if method.mode == "guided" else None
        with self._lock:
            if not job.cancelled.is_set():
                self._add(attempt, fitted.model, job.sheet)
                self.save()

    def add_saved(self, model: "skewtree.Model", name: str, editable: bool) -> None:
        """A saved model is shown as it is. To be edited, it is counted on the training part."""
        sheet, setup = self.sheet, self.saved.setup
        if sheet and model.target in sheet.table:
            sheet = sheet.under(setup := msgspec.structs.replace(setup, target=model.target))
        if editable:
            self.readable()
        title = f"{name}, on this table" if editable else name
        self._add(Attempt(0, title, setup, None, name, editable), model, sheet)

    def _add(self, attempt: Attempt, model: "skewtree.Model", sheet: ProjectTable | None) -> None:
        attempt.number = len(self.saved.attempts) + 1
        attempt.leaves = model.get_n_leaves()
        tree = OpenTree(attempt, model, sheet)
        model.save(self._model_file(attempt))
        self.saved.attempts.append(attempt)
        self.tree, self.saved.shown = tree, attempt.number

    def show(self, number: int) -> None:
        if not 1 <= number <= len(self.saved.attempts):
            raise SkewtreeError(f"There is no tree {number}.")
        attempt = self.saved.attempts[number - 1]
        sheet = self._sheet_for(attempt.setup) if self.sheet else None
        self.tree = OpenTree(attempt, skewtree.load(self._model_file(attempt)), sheet)
        self.saved.shown = number

    def _model_file(self, attempt: Attempt) -> Path:
        return self.folder / f"tree-{attempt.number}.json"


def new_project(name: str, has_table: bool) -> Saved:
    return Saved(name, has_table, Setup(ReadSettings()), MethodChoice())


def _within(setup: Setup, sheet: ProjectTable) -> Setup:
    """The setup without columns that another reading has taken away. A declared target is used."""
    table = sheet.table
    if absent := [name for name in setup.reading.kinds if name not in table]:
        raise SkewtreeError(f"The table has no column {listing(absent)}.")
    return msgspec.structs.replace(
        setup,
        target=setup.target if setup.target in table else table.attrs.get("target"),
        weight=setup.weight if setup.weight in table else None,
        prices={name: price for name, price in setup.prices.items() if name in table},
    )
