"""Tables that are kept in several files.

C4.5 has the rows in `.data` or `.test`, and the columns in `.names`. A folder has Parquet files.
"""

from pathlib import Path


def data_file(path: Path) -> Path:
    return path.with_suffix(".data") if path.suffix.lower() == ".names" else path


def names_file(path: Path) -> Path | None:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() not in (".data", ".test"):
        return None
    return names if (names := plain.with_suffix(".names")).is_file() else None


def files_within(folder: Path) -> list[Path]:
    """Without hidden ones, and those such as `_SUCCESS` in which writers keep their own records."""
    visible = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "_")))
    return [
        file for entry in visible for file in (files_within(entry) if entry.is_dir() else [entry])
    ]


def files_read(path: Path) -> list[Path]:
    """The files that reading `path` may open."""
    if path.is_dir():
        return [file for file in files_within(path) if file.suffix.lower() != ".json"]
    return [each for each in (data_file(path), names_file(data_file(path))) if each]
