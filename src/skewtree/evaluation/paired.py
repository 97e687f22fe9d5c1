"""How much more one method costs than another on the same splits, with an interval."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t

from skewtree.evaluation.study import SplitPlan
from skewtree.runtime.arrays import Floats

LEVEL = 0.95


def half_width(gaps: Sequence[Floats], split_plan: SplitPlan) -> float:
    """Of the interval on the mean gap. `gaps` holds, for each split, each test row's.

    Splits share training rows, so their means vary less than independent ones would. Nadeau and
    Bengio's correction adds `test rows / training rows` to the usual `1 / splits`. A single split
    has only its test rows to go by.
    """
    splits, tested = (
        split_plan.splits,
        [split_plan.truth.cases(*fold.test) for fold in split_plan.splits],
    )
    means = [np.average(own, weights=n * each) for own, (n, each) in zip(gaps, tested, strict=True)]
    if len(splits) > 1:
        n_train, n_test = np.sum(
            [list(map(split_plan.rows.count, fold)) for fold in splits], axis=0
        )
        count, variance = len(splits), (1 / len(splits) + n_test / n_train) * np.var(means, ddof=1)
    elif (count := tested[0][0].sum()) > 1:
        cases, weights = tested[0]
        parts = weights / (cases @ weights) * (gaps[0] - means[0])
        variance = cases @ parts**2 * count / (count - 1)
    else:
        return np.nan
    return float(t.ppf((1 + LEVEL) / 2, count - 1) * np.sqrt(variance))
