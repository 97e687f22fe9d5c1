"""Reading a table from a file."""

import os
from typing import Any

import pandas as pd

from skewtree.data.schema import Schema
from skewtree.runtime.errors import SkewtreeError


def read_table(path: str | os.PathLike[str], *, schema: Schema | None = None) -> pd.DataFrame:
    """A CSV file as a pandas frame. With a model's `schema`, its levels are read as text."""
    text: Any = {c.name: str for c in schema.columns if c.has_levels} if schema else None
    try:
        return pd.read_csv(
            path, dtype=text, keep_default_na=False, na_values=[""], float_precision="round_trip"
        )
    except OSError as error:
        raise SkewtreeError(f"Cannot read {path}: {error.strerror or error}.") from error
    except ValueError as error:
        raise SkewtreeError(f"Cannot read {path} as a table: {error}") from error
