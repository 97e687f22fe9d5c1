"""How much more one method costs than another on the same splits, with an interval."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t

from skewtree.evaluation.splitting import Pair
from skewtree.runtime.arrays import Floats

LEVEL = 0.95


def half_width(gaps: Sequence[Floats], weights: Floats, splits: Sequence[Pair]) -> float:
    """Of the interval on the mean gap. `gaps` holds, for each split, each test row's.

    Splits share training rows, so their means vary less than independent ones would. Nadeau and
    Bengio's correction adds `test rows / training rows` to the usual `1 / splits`. A single split
    has only its test rows to go by.
    """
    tested = [weights[test] for _, test in splits]
    means = [np.average(own, weights=each) for own, each in zip(gaps, tested, strict=True)]
    if len(splits) > 1:
        n_train, n_test = np.sum([[len(part) for part in pair] for pair in splits], axis=0)
        count, variance = len(splits), (1 / len(splits) + n_test / n_train) * np.var(means, ddof=1)
    elif (count := len(gaps[0])) > 1:
        parts = tested[0] / tested[0].sum() * (gaps[0] - means[0])
        variance = parts @ parts * count / (count - 1)
    else:
        return np.nan
    return float(t.ppf((1 + LEVEL) / 2, count - 1) * np.sqrt(variance))
