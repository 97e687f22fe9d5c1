"""The folder of projects. A file that is opened again, under any name, finds its own."""

import hashlib
import re
import shutil
import threading
from pathlib import Path
from typing import Any

import msgspec

import skewtree
from skewtree.data.files.companions import files_read
from skewtree.runtime.errors import SkewtreeError
from skewtree.workbench.project import FILE, Project, new_project, read_saved

_KEY = re.compile(r"[0-9a-f]{16}")


class Shelf:
    """Every use of it must hold `lock`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder.resolve(), threading.Lock()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.project: Project | None = None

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
        folder = self._folder_of(key)
        try:
            saved = read_saved(folder)
        except msgspec.DecodeError as error:
            raise SkewtreeError(f"The work kept in {folder} is damaged: {error}.") from error
        self._turn_to(Project(folder, saved, self.lock))

    def forget(self, key: str) -> None:
        folder = self._folder_of(key)
        if self.project and self.project.folder == folder:
            self._turn_to(None)
        shutil.rmtree(folder)

    def open_table(self, path: Path) -> None:
        """The project has its own copy, so that its trees outlast changes to the file."""
        files = files_read(path)
        try:
            folder = self._folder_for(files)
            if (folder / FILE).exists():
                return self.resume(folder.name)
            (folder / "table").mkdir(mode=0o700, parents=True, exist_ok=True)
            for each in files:
                shutil.copyfile(each, folder / "table" / each.name)
        except OSError as error:
            raise SkewtreeError(f"Cannot open {path}: {error.strerror or error}.") from error
        self._turn_to(Project(folder, new_project(files[0].name, True), self.lock))

    def open_model(self, path: Path) -> None:
        """It joins the open project, or else is a project without a table."""
        model = skewtree.load(path)
        if self.project is None:
            folder = self._folder_for([path])
            if (folder / FILE).exists():
                return self.resume(folder.name)
            folder.mkdir(mode=0o700, exist_ok=True)
            self._turn_to(Project(folder, new_project(path.name, False), self.lock))
        self.opened().add_saved(model, path.name, editable=False)

    def _turn_to(self, project: Project | None) -> None:
        if self.project:
            self.project.cancel()
        self.project = project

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
