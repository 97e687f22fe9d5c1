"""Public data that lives outside the project, in the folder named by SKEWTREE_SHARED."""

import os
from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(os.environ.get("SKEWTREE_SHARED", Path(__file__).parents[2] / "shared"))
needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason=f"no public data in {SHARED}; set SKEWTREE_SHARED"
)


def shared_table(name):
    """The features and the target of a clean data set."""
    path = next((SHARED / "data").glob(f"*/{name}.csv*"))
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return table.drop(columns="class"), table["class"]
