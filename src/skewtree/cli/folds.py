"""The options that say how rows are held out."""

import dataclasses

from cyclopts import Group, Parameter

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
        A column, such as a patient's ID, whose rows are held out together and do not count as
        independent evidence. The tree does not split on it.
    time
        A column of dates or numbers, so that rows are predicted only from earlier ones. The tree
        does not split on it.
    """

    cv: str | None = None
    group: str | None = None
    time: str | None = None

    @property
    def scheme(self) -> str:
        return self.cv or "5"

    @property
    def columns(self) -> dict[str, str | None]:
        """By role, for `read_rows`."""
        return {"groups": self.group, "times": self.time}
