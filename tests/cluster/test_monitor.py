import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import skewtree as st
from tests.monitoring.populations import applicants


@pytest.fixture
def table():
    X, y = applicants(np.random.default_rng(0), 3000)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) // 30, "D")
    return X.assign(outcome=y, date=dates, weight=np.resize([1, 2.5], 3000)).astype({"shop": int})


@pytest.mark.usefixtures("client")
def test_a_dask_table_is_fitted_and_monitored_as_in_memory(table):
    lazy, names = dd.from_pandas(table, npartitions=4), ["income", "debts", "home"]
    here, there = (
        st.TreeClassifier().fit(each[names], each["outcome"], each["weight"])
        for each in (table, lazy)
    )
    assert there.model_.reference == here.model_.reference
    expected = st.monitor(here, table, table["outcome"], "date")
    found = st.monitor(there, lazy, lazy["outcome"], "date")
    for name in ("table", "columns", "leaves"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))


def test_a_folder_of_parquet_files(table, client, command, tmp_path):
    tree = st.TreeClassifier().fit(table[["income", "home"]], table["outcome"])
    tree.save("model.json")
    (tmp_path / "rows").mkdir()
    for number in range(3):
        table[number::3].to_parquet(f"rows/{number}.parquet", index=False)
    run = command(
        "monitor", "model.json", "rows", "--by", "date", "--scheduler", client.scheduler.address
    )
    assert run.out.strip() == st.monitor(tree, table, table["outcome"], "date").summary()
