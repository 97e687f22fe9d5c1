"""Saved work: a `Project` is one table's folder of settings and trees, and `Projects` has all."""

import hashlib
import re
import shutil
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import filelock
import msgspec

import skewtree
from skewtree.io.companions import files_read
from skewtree.methods import METHODS
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.output import replacing
from skewtree.workbench.jobs import Fitted, Job
from skewtree.workbench.open_tree import OpenTree
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.records import Attempt, MethodChoice, ReadSettings, Saved, Setup

FILE = "project.json"
_KEY = re.compile(r"[0-9a-f]{16}")


def read_saved(folder: Path) -> Saved:
    return msgspec.json.decode((folder / FILE).read_bytes(), type=Saved)


class Project:
    """One table with its setup and trees. Every use of it must hold `lock`."""

    def __init__(self, folder: Path, saved: Saved, lock: threading.Lock) -> None:
        self.folder, self.saved, self._lock = folder, saved, lock
        self.table: ProjectTable | None = None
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

    def _table_for(self, setup: Setup) -> ProjectTable:
        for table in (self.table, self.tree and self.tree.table):
            if table and table.setup.reading == setup.reading:
                return table.under(setup)
        return ProjectTable(self.folder / "table" / self.saved.name, setup)

    def set_up(self, setup: Setup) -> None:
        """Apply a setup. One that would make a readable table unreadable is refused.

        For a table that is not yet readable, it is kept, so that the options tried so far add up.
        """
        try:
            table = self._table_for(setup)
            table = table.under(setup := _within(setup, table))
            table.inspection  # noqa: B018  (it checks the kinds)
            if setup.target is not None:
                table.parts  # noqa: B018
        except SkewtreeError as error:
            if self.table:
                raise
            self.problem = str(error)
        else:
            self.table, self.problem = table, ""
        self.saved.setup = setup

    def readable(self) -> ProjectTable:
        if self.table is None:
            raise SkewtreeError("Open a table first.")
        return self.table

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
        attempt = Attempt(0, title, job.table.setup, method, tuning=fitted.tuning)
        attempt.steps = [] if method.mode == "guided" else None
        with self._lock:
            if not job.cancelled.is_set():
                self._add(attempt, fitted.estimator, job.table)
                self.save()

    def add_saved(self, model: "skewtree.Model", name: str, editable: bool) -> None:
        """A saved model is shown as it is. To be edited, it is counted on the training part."""
        table, setup = self.table, self.saved.setup
        if table and model.target in table.frame:
            table = table.under(setup := msgspec.structs.replace(setup, target=model.target))
        if editable:
            self.readable()
        title = f"{name}, on this table" if editable else name
        self._add(Attempt(0, title, setup, None, name, editable), model, table)

    def _add(self, attempt: Attempt, fitted: Any, table: ProjectTable | None) -> None:
        """`fitted` is a model, or an estimator with one."""
        attempt.number = len(self.saved.attempts) + 1
        attempt.leaves = fitted.get_n_leaves()
        tree = OpenTree(attempt, fitted, table)
        fitted.save(self._model_file(attempt))
        self.saved.attempts.append(attempt)
        self.tree, self.saved.shown = tree, attempt.number

    def show(self, number: int) -> None:
        if not 1 <= number <= len(self.saved.attempts):
            raise SkewtreeError(f"There is no tree {number}.")
        attempt = self.saved.attempts[number - 1]
        table = self._table_for(attempt.setup) if self.table else None
        self.tree = OpenTree(attempt, skewtree.load(self._model_file(attempt)), table)
        self.saved.shown = number

    def _model_file(self, attempt: Attempt) -> Path:
        return self.folder / f"tree-{attempt.number}.json"


def new_project(name: str, has_table: bool) -> Saved:
    return Saved(name, has_table, Setup(ReadSettings()), MethodChoice())


def _within(setup: Setup, table: ProjectTable) -> Setup:
    """The setup without columns that the table no longer has. A declared target is the default."""
    frame = table.frame
    if absent := [name for name in setup.reading.kinds if name not in frame]:
        raise SkewtreeError(f"The table has no column {listing(absent)}.")
    return msgspec.structs.replace(
        setup,
        target=setup.target if setup.target in frame else frame.attrs.get("target"),
        weight=setup.weight if setup.weight in frame else None,
        prices={name: price for name, price in setup.prices.items() if name in frame},
    )


class Projects:
    """The folder of all projects, of which one may be open. Every use of it must hold `lock`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder.resolve(), threading.Lock()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.project: Project | None = None
        self._claim: filelock.BaseFileLock | None = None

    def opened(self) -> Project:
        if self.project is None:
            raise SkewtreeError("Open a table first.")
        return self.project

    def listed(self) -> list[dict[str, Any]]:
        """The projects, with the last one worked on first."""
        found = []
        for path in self.folder.glob(f"*/{FILE}"):
            try:
                saved, changed = read_saved(path.parent), path.stat().st_mtime
            except (OSError, msgspec.DecodeError):
                continue
            about = {"name": saved.name, "trees": len(saved.attempts), "changed": changed}
            found.append({"key": path.parent.name} | about)
        return sorted(found, key=lambda each: -each["changed"])

    def resume(self, key: str) -> None:
        self._open(self._folder_of(key), None)

    def forget(self, key: str) -> None:
        folder = self._folder_of(key)
        if self.project and self.project.folder == folder:
            self._close()
        with self._claimed(folder):
            shutil.rmtree(folder)

    def open_table(self, path: Path) -> None:
        """Open a table's project. It keeps a copy, so its trees outlast changes to the file."""
        files = files_read(path)

        def begin(folder: Path) -> Saved:
            (folder / "table").mkdir(exist_ok=True)
            for each in files:
                shutil.copyfile(each, folder / "table" / each.name)
            return new_project(files[0].name, True)

        try:
            self._open(self._folder_for(files), begin)
        except OSError as error:
            raise SkewtreeError(f"Cannot open {path}: {error.strerror or error}.") from error

    def open_model(self, path: Path) -> None:
        """Add a saved model to the open project, or else open it as a project without a table."""
        model = skewtree.load(path)
        if model.is_rule_set:
            raise SkewtreeError(f"{path.name} is a rule set, and the workbench shows only trees.")
        if self.project is None:
            self._open(self._folder_for([path]), lambda _: new_project(path.name, False))
            if self.opened().tree:
                return
        self.opened().add_saved(model, path.name, editable=False)

    def _open(self, folder: Path, begin: Callable[[Path], Saved] | None) -> None:
        """`begin` starts the project if there is none."""
        if self.project and self.project.folder == folder:
            return
        with ExitStack() as undo:
            claim = undo.enter_context(self._claimed(folder))
            folder.mkdir(mode=0o700, exist_ok=True)
            try:
                saved = (
                    begin(folder) if begin and not (folder / FILE).exists() else read_saved(folder)
                )
            except msgspec.DecodeError as error:
                raise SkewtreeError(f"The work kept in {folder} is damaged: {error}.") from error
            project = Project(folder, saved, self.lock)
            undo.pop_all()
        self._close()
        self.project, self._claim = project, claim

    def _claimed(self, folder: Path) -> AbstractContextManager[filelock.BaseFileLock]:
        """Lock a project's folder, since two workbenches would overwrite each other's trees."""
        try:
            return filelock.FileLock(f"{folder}.lock", thread_local=False).acquire(timeout=0)
        except filelock.Timeout:
            raise SkewtreeError(
                "That work is open in another workbench. Use its page, or stop it first."
            ) from None

    def _close(self) -> None:
        if self.project and self._claim:
            self.project.cancel()
            self._claim.release()
        self.project = self._claim = None

    def _folder_of(self, key: str) -> Path:
        if not _KEY.fullmatch(key) or not (self.folder / key / FILE).is_file():
            raise SkewtreeError("That work is no longer kept.")
        return self.folder / key

    def _folder_for(self, files: list[Path]) -> Path:
        digest = hashlib.sha256()
        for path in files:
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return self.folder / digest.hexdigest()[:16]
