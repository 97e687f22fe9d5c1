import numpy as np
import pandas as pd


def applicants(random, n_rows, shift=0.0, odds=1.0):
    """Independent rows with a rare class, gaps, and a column of many rare levels."""
    X = pd.DataFrame(
        {
            "income": random.normal(shift, size=n_rows),
            "debts": np.where(random.random(n_rows) < 0.1, np.nan, random.poisson(0.7, n_rows)),
            "home": random.choice(["own", "rent", "other"], n_rows, p=[0.6, 0.38, 0.02]),
            "shop": pd.Categorical(random.zipf(1.5, n_rows) % 300),
        }
    )
    leaning = -2.8 - X["income"] + 0.6 * X["debts"].fillna(1) + 0.8 * (X["home"] == "rent")
    leaning += 0.8 * (X["shop"] == 2) + np.log(odds)
    is_bad = random.logistic(size=n_rows) < leaning
    return X, pd.Series(np.where(is_bad, "bad", "good"), name="outcome")
