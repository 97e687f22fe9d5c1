"""The options that say how rows are held out."""

import dataclasses
from typing import Any

from cyclopts import Group, Parameter

from skewtree.cli.tables import Rows

GROUP = Group("Held-out rows", sort_key=4)


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class FoldOptions:
    """
    Parameters
    ----------
    cv
        A number of folds (5 by default), or stratified:FOLDS, repeated:FOLDS,REPEATS,
        holdout:SHARE, repeated_holdout:SHARE,REPEATS, grouped:FOLDS, time:FOLDS or leave_one_out.
        For `fit`, `none` skips the estimate.
    group
        A column whose equal values stay on one side of every split. The tree does not use it.
    time
        A column of dates or numbers, so that rows are predicted only from earlier ones. The tree
        does not use it.
    """

    cv: str = "5"
    group: str | None = None
    time: str | None = None

    @property
    def columns(self) -> dict[str, str | None]:
        return {"--group": self.group, "--time": self.time}

    def arguments(self, rows: Rows) -> dict[str, Any]:
        """For `cross_validate` and `tune`."""
        return {
            "cv": self.cv,
            "groups": rows.aside["--group"],
            "times": rows.aside["--time"],
            **rows.extras,
        }
