"""`predict --top`: a work queue from a file of any size."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from skewtree.cli.tables import FileOptions, feature_chunks
from skewtree.runtime.errors import SkewtreeError, listing

if TYPE_CHECKING:
    from skewtree.estimators.model import Model


@Parameter(name="*", group=Group("Work queue", sort_key=2))
@dataclasses.dataclass(kw_only=True)
class QueueOptions:
    """
    Parameters
    ----------
    top
        Write only the N rows on which an action is expected to save most, the best first. Ties go
        to the riskier row, and then to the earlier.
    action
        The action. By default it is the one with a capacity, or the best for the class that
        matters.
    amount
        A column of what is at stake if a row is of the class that matters. That class's prices are
        multiplied by it.
    price
        `TRUTH DECISION COLUMN`: a column of each row's own price, in place of the model's.
    """

    top: int | None = None
    action: str | None = None
    amount: str | None = None
    price: Annotated[list[tuple[str, str, str]] | None, Parameter(allow_leading_hyphen=True)] = None


def queued(
    model: "Model", data: Path, file: FileOptions | None, keep: list[str], options: QueueOptions
) -> Any:
    from skewtree.data.changes import one_notice_of_changes
    from skewtree.model.queue import queued_action, top_rows, with_savings

    if options.top is None or options.top < 1:
        raise SkewtreeError("A queue needs its length: give --top N, with N at least 1.")
    action, cells = queued_action(model, options.action), options.price or []
    numbers = list(dict.fromkeys(filter(None, [options.amount, *(cell[2] for cell in cells)])))

    def parts() -> Iterator[Any]:
        for features, others in feature_chunks(model, data, file, keep, numbers):
            prices: dict[str, dict[str, Any]] = {}
            for truth, decision, column in cells:
                prices.setdefault(truth, {})[decision] = others[column]
            amount = others[options.amount] if options.amount else None
            saved = with_savings(model, features, action, amount, prices)
            if clashes := [name for name in keep if name in (*saved, "row", "rank")]:
                raise SkewtreeError(
                    f"--keep {listing(clashes)} would clash with the output's own columns. "
                    "Rename it in the table."
                )
            yield others[keep].join(saved) if keep else saved

    with one_notice_of_changes():
        return top_rows(model, parts(), options.top)
