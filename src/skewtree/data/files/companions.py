"""C4.5 keeps a table in two files: the rows in `.data` or `.test`, and the columns in `.names`."""

from pathlib import Path


def data_file(path: Path) -> Path:
    return path.with_suffix(".data") if path.suffix.lower() == ".names" else path


def names_file(path: Path) -> Path | None:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() not in (".data", ".test"):
        return None
    return names if (names := plain.with_suffix(".names")).is_file() else None


def files_read(path: Path) -> list[Path]:
    """The files that reading `path` may open."""
    return [each for each in (data_file(path), names_file(data_file(path))) if each]
