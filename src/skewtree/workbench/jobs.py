"""A fit or a search that runs in the background, and can be watched and cancelled."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any, Literal, NamedTuple

import msgspec

import skewtree
from skewtree.estimators.model import Model
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.threads import abandoned_on, give_up_if_abandoned
from skewtree.workbench.problems import rows_counted_in
from skewtree.workbench.project_table import ProjectTable
from skewtree.workbench.recipes import keywords, maker
from skewtree.workbench.records import MethodChoice

_MOST_TUNING_ROWS = 200
#: Does a job. It is given a function to tell the share that is done.
Work = Callable[[Callable[[float], None]], Any]


class Job:
    """Work on its own thread. Unless it is cancelled, `keep` gets the result, under the `lock`."""

    def __init__(
        self,
        kind: Literal["fit", "sizes"],
        work: Work,
        keep: Callable[[Any], None],
        lock: threading.Lock,
    ) -> None:
        self.kind, self._work, self._keep, self._lock = kind, work, keep, lock
        self.cancelled, self._start = threading.Event(), time.monotonic()
        #: The share that is done, where that is known.
        self.done: float | None = None
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self.cancelled.is_set()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def _run(self) -> None:
        try:
            with abandoned_on(self.cancelled):
                result = self._work(self._advance)
            with self._lock:
                if not self.cancelled.is_set():
                    self._keep(result)
        except CancelledError:
            pass
        except Exception as error:
            self.failure = error
            if not isinstance(error, SkewtreeError | MemoryError):
                logging.getLogger("skewtree").exception("The fit failed.")

    def _advance(self, done: float) -> None:
        self.done = done
        give_up_if_abandoned()


class Fitted(NamedTuple):
    estimator: Any
    #: After a search, with the winner's parameters.
    method: MethodChoice
    tuning: list[dict[str, Any]]


def fitting(method: MethodChoice, table: ProjectTable) -> Work:
    """The work of a fit, which gives a `Fitted`. What is plainly wrong is refused at once."""
    estimator, rows = maker(method.name)(**keywords(method, table)), table.rows("training")
    if method.name == "regression":
        rows = rows._replace(row_costs=None)
    elif len(table.classes) > 1:
        table.training_costs  # noqa: B018  (it checks the costs)
    if method.mode == "tuned" and not method.grid:
        raise SkewtreeError("Give some values to try for at least one setting.")

    @rows_counted_in(table.parts["training"].positions)
    def fit(progress: Callable[[float], None]) -> Fitted:
        if method.mode != "tuned":
            if hasattr(estimator, "progress"):
                estimator.set_params(progress=progress)
            return Fitted(estimator.fit(rows.X, rows.y, **rows.roles), method, [])
        found = skewtree.tune(
            estimator, method.grid, rows.X, rows.y, **rows.roles, outer=None, progress=progress
        )
        return Fitted(
            found.best_estimator,
            msgspec.structs.replace(method, parameters=method.parameters | found.best_params),
            found.table.head(_MOST_TUNING_ROWS).to_dict("records"),
        )

    return fit


def sizing(model: Model, table: ProjectTable) -> Work:
    """The work of cross-validating each size on the training part. It gives the lines."""
    rows = table.rows("training")
    return lambda _: model.tradeoff(rows.X, rows.y, **rows.roles).to_dict("records")
