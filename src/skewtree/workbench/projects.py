"""The folder of saved work, with a project for each table."""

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
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench.project import FILE, Project, read_saved
from skewtree.workbench.records import MethodChoice, ReadSettings, Saved, Setup

_KEY = re.compile(r"[0-9a-f]{16}")


def new_project(name: str, has_table: bool) -> Saved:
    return Saved(name, has_table, Setup(ReadSettings()), MethodChoice())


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
            except OSError, msgspec.DecodeError:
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
