"""Files that wait for a later request. Each has a ticket, so that no tab gets another's."""

import secrets
from pathlib import Path

from skewtree.runtime.errors import SkewtreeError

_MOST_FILES = 20


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder, dict[str, Path]()

    def place(self, suffix: str) -> tuple[str, Path]:
        """A new ticket, and where to write its file. The oldest file makes way."""
        ticket = secrets.token_hex(8)
        self._files[ticket] = self._folder / f"{ticket}{suffix}"
        if len(self._files) > _MOST_FILES:
            self._files.pop(next(iter(self._files))).unlink(missing_ok=True)
        return ticket, self._files[ticket]

    def find(self, ticket: str) -> Path:
        if ticket not in self._files or not self._files[ticket].exists():
            raise SkewtreeError("That file is no longer kept. Choose it again.")
        return self._files[ticket]
